//! Results as the text that both people and agents read.
//!
//! Each record starts a line with its whole `#ID`, and no other line starts with `#`: stored text is kept on that
//! line or indented below it.

mod admin;
mod code;
pub mod context;
mod memory;
mod sessions;
mod team;

use crate::{
    ops::Shown,
    store::record::{Record, Status},
    text::{indent, one_line},
};

/// `#ID kind date`, and who spoke or wrote it.
fn label(record: &Record) -> String {
    let speaker = record.speaker.as_ref().map(|speaker| format!(" {speaker}")).unwrap_or_default();
    let author = record.author.as_ref().map(|author| format!(" by {author}")).unwrap_or_default();
    let editor = record.editor.as_ref().map(|editor| format!(", edited by {editor}")).unwrap_or_default();
    format!("#{} {} {}{speaker}{author}{editor}", record.id, record.kind, record.updated_at.date())
}

/// What a reader must know before relying on a record, as ` [a; b]` or nothing.
fn cautions(shown: &Shown) -> String {
    let Shown { record, stale, .. } = shown;
    let status = match (record.status, &record.superseded_by) {
        (Status::Superseded, Some(successor)) => Some(format!("superseded by #{successor}")),
        (status, _) => (status != Status::Current).then(|| status.to_string()),
    };
    let stale = stale.first().map(|file| {
        let more = if stale.len() > 1 { format!(", and {} more", stale.len() - 1) } else { String::new() };
        format!("may be stale: {} {} since{more}", one_line(&file.path, 80), file.drift)
    });
    let unmerged =
        record.branch.as_ref().filter(|_| shown.unmerged).map(|branch| format!("from unmerged branch {branch}"));
    let notes = [
        shown.is_elsewhere.then(|| shown.project.clone()),
        record.pinned.then(|| "pinned".to_owned()),
        status,
        unmerged,
        stale,
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    if notes.is_empty() { String::new() } else { format!(" [{}]", notes.join("; ")) }
}

/// A record on one line, with at most `bytes` of what it says.
pub fn brief(shown: &Shown, bytes: usize) -> String {
    format!("{}{}: {}", label(&shown.record), cautions(shown), gist(&shown.record, bytes))
}

fn gist(record: &Record, bytes: usize) -> String {
    match &record.title {
        Some(title) if !record.text.starts_with(title.as_str()) => {
            one_line(&format!("{title} - {}", one_line(&record.text, bytes)), bytes)
        }
        _ => one_line(&record.text, bytes),
    }
}

/// A record that is only mentioned in passing, indented so that it is not taken for a result.
fn mention(relation: &str, record: &Record, bytes: usize) -> String {
    indent(&format!("{relation} {}: {}", label(record), gist(record, bytes)))
}
