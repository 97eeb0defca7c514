//! The skills, for hosts that do not get them through the plugin. A file that the user edited is never touched.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use crate::system::{files, host::Host, sha256};

pub const SKILLS: &[(&str, &str)] = &[
    ("remem-memory", include_str!("../../skills/remem-memory/SKILL.md")),
    ("remem-code", include_str!("../../skills/remem-code/SKILL.md")),
];

/// Beside each skill: the checksum of what we wrote, which tells an older version of ours from the user's edit.
const RECEIPT: &str = ".remem-installed";

pub struct Skill {
    pub path: PathBuf,
    content: &'static str,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Missing,
    Outdated,
    Current,
    Edited,
}

pub fn survey(host: Host, project: Option<&Path>) -> Result<Vec<Skill>> {
    if let Some(project) = project {
        ensure!(project.is_dir(), "{} is not a directory", project.display());
    }
    let folder = host.skills(project)?;
    let look_at = |&(name, content): &(&str, &'static str)| {
        let path = folder.join(name).join("SKILL.md");
        let state = match fs::read(&path) {
            Err(_) if !path.exists() => State::Missing,
            Ok(found) if found == content.as_bytes() => State::Current,
            Ok(found) if files::read_text(&path.with_file_name(RECEIPT))? == Some(sha256(&found)) => State::Outdated,
            _ => State::Edited,
        };
        Ok(Skill { path, content, state })
    };
    SKILLS.iter().map(look_at).collect()
}

impl Skill {
    /// Whether we wrote it, and nobody has edited it.
    pub fn is_ours(&self) -> bool {
        matches!(self.state, State::Current | State::Outdated) && self.path.with_file_name(RECEIPT).exists()
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove_file(&self.path)?;
        fs::remove_file(self.path.with_file_name(RECEIPT))?;
        // The folder stays if the user keeps anything else in it.
        self.path.parent().into_iter().for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }

    pub fn install(&self) -> Result<()> {
        if matches!(self.state, State::Missing | State::Outdated) {
            files::write_atomically(&self.path, self.content.as_bytes())?;
            files::write_atomically(&self.path.with_file_name(RECEIPT), sha256(self.content).as_bytes())?;
        }
        Ok(())
    }
}

pub fn install(host: Host, project: Option<&Path>) -> Result<String> {
    let install = |skill: Skill| {
        let verdict = match skill.state {
            State::Missing | State::Outdated => "installed",
            State::Current => "up to date",
            State::Edited => "kept, since you edited it; delete it and run this again to get ours",
        };
        skill.install().map(|()| format!("{}: {verdict}", skill.path.display()))
    };
    Ok(survey(host, project)?.into_iter().map(install).collect::<Result<Vec<_>>>()?.join("\n"))
}
