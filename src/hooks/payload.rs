//! What a host sends on standard input. Fields that we do not use are ignored.

use std::{
    io::{self, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::sessions::transcript::without_lone_surrogates;

const MAX_BYTES: usize = 64 << 20;

#[derive(Default, Deserialize)]
pub struct Payload {
    pub session_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// Why a session starts: `startup`, `resume`, `clear` or `compact`.
    pub source: Option<String>,
    pub prompt: Option<String>,
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
}

impl Payload {
    /// Returns as soon as the object is whole, without waiting for the input to close.
    pub fn read() -> Result<Self> {
        let (mut bytes, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
        loop {
            let length = io::stdin().read(&mut chunk)?;
            bytes.extend(&chunk[..length]);
            ensure!(bytes.len() <= MAX_BYTES, "its input is over {} MB", MAX_BYTES >> 20);
            if length == 0 || bytes.trim_ascii_end().ends_with(b"}") {
                let parsed = serde_json::from_str(
                    without_lone_surrogates(&String::from_utf8_lossy(&bytes)).trim_start_matches('\u{feff}'),
                );
                if length == 0 || parsed.is_ok() {
                    return parsed.ok().context("its input was not the JSON object that a host sends");
                }
            }
        }
    }

    pub fn session(&self) -> &str {
        self.session_id.as_deref().unwrap_or("")
    }
}
