//! Moving records in and out. Every source is read into [`Entry`] values, and one [`Importer`] stores them.
//! A source is never written to.

mod built_in;
mod claude_mem;
mod entry;
pub mod export;
mod importer;
mod jsonl;
pub mod markdown;
mod remem_ai;

use std::{
    fs::File,
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

pub use self::{
    entry::Entry,
    importer::{ImportReport, Importer, Projects},
};
use crate::{
    refuse,
    store::record::Kind,
    system::{home::user_home, host::Host, variable},
};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Source {
    Jsonl,
    Markdown,
    ClaudeMem,
    RememAi,
    ClaudeMemory,
    CodexMemory,
}

/// Without a `source`, a folder or a `.md` file is Markdown and anything else is JSON Lines.
pub fn read(source: Option<Source>, path: Option<&Path>, importer: &mut Importer) -> Result<()> {
    let path: PathBuf = match (path, source) {
        (Some(path), None | Some(Source::Jsonl)) if path == Path::new("-") => {
            return jsonl::read(io::stdin().lock(), importer);
        }
        (Some(path), _) => path.to_owned(),
        (None, Some(Source::ClaudeMem)) => variable("CLAUDE_MEM_DATA_DIR")
            .map_or_else(|| anyhow::Ok(user_home()?.join(".claude-mem")), |folder| Ok(folder.into()))?,
        (None, Some(Source::ClaudeMemory)) => Host::Claude.folder()?.join("projects"),
        (None, Some(Source::CodexMemory)) => Host::Codex.folder()?,
        (None, _) => refuse!("name the file or folder to import"),
    };
    let is_folder = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir();
    match source.unwrap_or(if is_folder || markdown::is_markdown(&path) { Source::Markdown } else { Source::Jsonl }) {
        Source::Jsonl if path.extension().is_some_and(|extension| extension == "db") => refuse!(
            "{} is a database. A backup is restored by copying it over memory.db; for claude-mem's, add --from claude-mem",
            path.display()
        ),
        Source::Jsonl => jsonl::read(
            BufReader::with_capacity(
                1 << 16,
                File::open(&path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
            importer,
        ),
        Source::Markdown => markdown::read(&path, importer),
        Source::ClaudeMem => claude_mem::read(&path, importer),
        Source::RememAi => remem_ai::read(&path, importer),
        Source::ClaudeMemory => built_in::read_claude(&path, importer),
        Source::CodexMemory => built_in::read_codex(&path, importer),
    }
}

/// The nearest of our kinds to another tool's.
fn kind_from(name: &str) -> Kind {
    match name.to_lowercase().as_str() {
        "bugfix" => Kind::Fix,
        "architecture" | "adr" => Kind::Decision,
        "discovery" | "security_alert" | "security_note" => Kind::Lesson,
        "feedback" | "user" => Kind::Preference,
        name => Kind::parse(name).ok().filter(|kind| kind.is_memory()).unwrap_or_default(),
    }
}
