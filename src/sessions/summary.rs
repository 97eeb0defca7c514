//! A session's summary. It is made only from the messages that are stored, so it never outlives one that is forgotten.

use anyhow::Result;

use super::{Outcome, Session, Speaker, Turn};
use crate::{
    store::{
        Sql, Writer,
        index::Doc,
        record::{Kind, Record, is_known},
    },
    text::one_line,
};

/// Reads a bounded number of rows, however long the session is.
pub fn refresh(writer: &mut Writer, key: i64) -> Result<()> {
    let Some(session) = Session::at(writer, key)? else { return Ok(()) };
    let (first, last) = Doc::span(key);
    let request = |order: &str| {
        let condition = format!(
            "key > ? AND key <= ? AND speaker IN ('user', 'agent') AND status = 'current' ORDER BY key {order} LIMIT 1"
        );
        anyhow::Ok(Record::select(writer, &condition, (first, last))?.pop())
    };
    let (opening, closing, turn) = (request("ASC")?, request("DESC")?, Turn::latest(writer, key, 6)?.pop());
    let mut files: Vec<String> = Vec::new();
    for file in writer.column(
        "SELECT path FROM anchors WHERE record > ? AND record <= ? ORDER BY record DESC LIMIT 60",
        (first, last),
    )? {
        files.extend(Some(file).filter(|file| files.len() < 12 && !files.contains(file)));
    }
    let reply = turn.as_ref().and_then(|turn| turn.result.as_ref().or(turn.understanding.as_ref()));
    let lines = [
        ("Asked", opening.as_ref().map(|request| one_line(&request.text, 240))),
        (
            "Last asked",
            closing
                .filter(|request| Some(request.key) != opening.as_ref().map(|first| first.key))
                .map(|request| one_line(&request.text, 240)),
        ),
        ("Ended with", reply.filter(|reply| Speaker::Assistant.said(reply)).map(|reply| one_line(&reply.text, 400))),
        ("Changed", (!files.is_empty()).then(|| one_line(&files.join(", "), 300))),
        (
            "Outcome",
            turn.as_ref().filter(|turn| turn.outcome != Outcome::Completed).map(|turn| turn.outcome.to_string()),
        ),
    ];
    let text =
        lines.into_iter().filter_map(|(name, line)| Some(format!("{name}: {}", line?))).collect::<Vec<_>>().join("\n");
    let Session { project, started_at: created_at, ended_at: updated_at, branch, .. } = session.clone();
    match Record::at(writer, first)? {
        Some(old) if text.is_empty() => writer.delete(&old),
        Some(old) => writer.update(&old, &Record { text, branch, updated_at, ..old.clone() }),
        None if text.is_empty() || is_known(writer, &session.summary_id())? => Ok(()),
        None => {
            let (id, host) = (session.summary_id(), Some(session.host));
            writer.insert(&Record {
                key: first,
                id,
                project,
                kind: Kind::Summary,
                text,
                host,
                branch,
                created_at,
                updated_at,
                ..Record::default()
            })
        }
    }
}
