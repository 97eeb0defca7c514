//! `config.toml`.

use anyhow::{Result, anyhow};
use serde::Deserialize;

use super::{files, home::Home};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How much the SessionStart hook may inject, in bytes.
    pub session_context_bytes: usize,
    /// Whether the prompt hook offers related notes.
    pub prompt_recall: bool,
    /// Whether Stop asks for a capture after a turn that changed files and saved nothing.
    pub ask_for_capture: bool,
    /// Whether search fetches and uses the local models.
    pub semantic_search: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { session_context_bytes: 2000, prompt_recall: true, ask_for_capture: false, semantic_search: true }
    }
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.settings();
        let Some(text) = files::read_text(&path)? else { return Ok(Self::default()) };
        toml_edit::de::from_str(&text)
            .map_err(|error| anyhow!("cannot use {}; correct it or delete it: {error}", path.display()))
    }
}
