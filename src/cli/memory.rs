//! Commands that save, find and govern memories.

use std::{
    fs,
    io::{self, Read as _},
    process,
};

use anyhow::{Context as _, Result, ensure};

use super::{Context, output};
use crate::{
    meaning::model::Model,
    memory::{MAX_TEXT_BYTES, govern::Action},
    ops::{
        Remem,
        capture::{Capture, Edit},
        govern::Govern,
        read::Read,
        search::Search,
        timeline::Timeline,
        workstream::Track,
    },
    refuse,
    store::record::Record,
    system::{
        files,
        process::{leave_running, own_job},
        variable,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a memory; a TEXT of - is read from standard input
    #[group(skip)]
    Save {
        #[command(flatten)]
        request: Capture,
        /// Taken only to explain the mistake. Joined to the text, the rest of an option's value would end up in it.
        #[arg(hide = true)]
        words: Vec<String>,
    },
    /// Search memories and past sessions
    #[group(skip)]
    Search {
        /// A question, identifier or error text
        #[arg(required = true, value_name = "QUERY")]
        words: Vec<String>,
        #[command(flatten)]
        request: Search,
        /// Show the signals behind each hit's rank
        #[arg(long)]
        explain: bool,
    },
    /// Show records in full, with source and history
    Show(Read),
    /// Change a memory, keeping its id and its history; with no changes given, opens $EDITOR
    #[group(skip)]
    Edit {
        #[command(flatten)]
        request: Edit,
        /// The new text, as with --text
        #[arg(conflicts_with = "text")]
        new_text: Option<String>,
    },
    /// Show what happened, in order
    #[group(skip)]
    Timeline(Timeline),
    /// Track work that spans sessions
    Workstream(Track),
    /// Take records out of recall, keeping them
    Retire(Read),
    /// Make retired or superseded records current again
    Restore(Read),
    /// Have memories open every session
    Pin(Read),
    /// Stop memories from opening every session
    Unpin(Read),
    /// Erase records for good; a session's id, as `show` gives it, erases the whole session
    Forget {
        #[command(flatten)]
        records: Read,
        /// Only show what would be erased
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, .. }, remem) = (context, context.open()?);
        let govern = |action, records: &Read, confirm| {
            out.show(&remem.govern(caller, &Govern { action, ids: records.ids.clone(), confirm })?)
        };
        match self {
            Self::Save { words, .. } if !words.is_empty() => {
                refuse!(
                    "unexpected {:?}; put the text in quotes, and repeat an option for each of its values",
                    words[0]
                )
            }
            Self::Save { request, .. } => {
                out.show(&remem.capture(caller, &Capture { text: typed_or_piped(request.text)?, ..request })?)
            }
            Self::Search { words, mut request, explain } => {
                request.query = words.join(" ");
                let results = remem.search(caller, &request)?;
                if request.thorough && results.fallback.is_some() && Model::Reranker.is_due(remem.home()) {
                    leave_running(&mut own_job("fetch-models")?)?;
                }
                out.show_as(&results, if explain { format!("{results:#}") } else { results.to_string() })
            }
            Self::Show(request) => out.list(&remem.read(caller, &request)?, ""),
            Self::Edit { mut request, new_text } => {
                request.text = new_text.or(request.text).map(typed_or_piped).transpose()?;
                if let Edit { text: None, kind: None, title: None, topic: None, files: None, .. } = request {
                    request.text = Some(text_from_editor(remem, &request.id)?);
                }
                out.show(&remem.edit(caller, &request)?)
            }
            Self::Timeline(request) => out.show(&remem.timeline(caller, &request)?),
            Self::Workstream(request) => out.show(&remem.workstream(caller, &request)?),
            Self::Retire(records) => govern(Action::Retire, &records, true),
            Self::Restore(records) => govern(Action::Restore, &records, true),
            Self::Pin(records) => govern(Action::Pin, &records, true),
            Self::Unpin(records) => govern(Action::Unpin, &records, true),
            Self::Forget { records, dry_run, yes } if dry_run || yes => govern(Action::Forget, &records, !dry_run),
            Self::Forget { records, .. } => {
                govern(Action::Forget, &records, false)?;
                if !output::agrees("Erase them for good?")? {
                    refuse!("nothing was forgotten; add --yes to go ahead");
                }
                govern(Action::Forget, &records, true)
            }
        }
    }
}

fn typed_or_piped(text: String) -> Result<String> {
    if text == "-" { read_text(io::stdin()) } else { Ok(text) }
}

fn read_text(input: impl io::Read) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_TEXT_BYTES {
        refuse!("the text is too long: the limit is {MAX_TEXT_BYTES} bytes. Save the conclusion, or split it");
    }
    String::from_utf8(bytes).context("the text is not UTF-8")
}

pub fn text_from_editor(remem: &Remem, id: &str) -> Result<String> {
    let memory = Record::named(&remem.store, id)?;
    let Some(editor) =
        variable("VISUAL").or_else(|| variable("EDITOR")).or_else(|| output::is_interactive().then(|| "vi".into()))
    else {
        refuse!("nothing to change; give --text, --title, --kind, --topic or --file, or set EDITOR");
    };
    let draft = files::stage_beside(&remem.home().store())?;
    fs::write(&draft, memory.text + "\n")?;
    // EDITOR may hold arguments, so the shell reads it, as it does for git.
    let script = format!("{} \"$1\"", editor.to_string_lossy());
    let status = process::Command::new("/bin/sh").args(["-c", &script, "editor"]).arg(draft.path()).status()?;
    ensure!(status.success(), "the editor failed ({status}), so nothing was changed");
    read_text(fs::File::open(&draft)?)
}
