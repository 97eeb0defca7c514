//! The two hosts, and where each keeps its files.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{home::user_home, variable};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Codex,
    Claude,
}

impl Host {
    pub const ALL: [Self; 2] = [Self::Codex, Self::Claude];

    pub fn title(self) -> &'static str {
        match self {
            Self::Codex => "Codex",
            Self::Claude => "Claude Code",
        }
    }

    /// The file of a project's standing instructions.
    pub fn instructions(self) -> &'static str {
        match self {
            Self::Codex => "AGENTS.md",
            Self::Claude => "CLAUDE.md",
        }
    }

    pub fn folder(self) -> Result<PathBuf> {
        let (setting, default) = match self {
            Self::Codex => ("CODEX_HOME", ".codex"),
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
        };
        variable(setting).map_or_else(|| Ok(user_home()?.join(default)), |folder| Ok(folder.into()))
    }

    /// The skills of one project, or of the user.
    pub fn skills(self, project: Option<&Path>) -> Result<PathBuf> {
        Ok(match (self, project) {
            (Self::Codex, Some(project)) => project.join(".agents/skills"),
            (Self::Codex, None) => user_home()?.join(".agents/skills"),
            (Self::Claude, Some(project)) => project.join(".claude/skills"),
            (Self::Claude, None) => self.folder()?.join("skills"),
        })
    }
}
