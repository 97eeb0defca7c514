//! claude-mem's database, or its JSON export.

use std::{collections::HashMap, fs, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, types::ValueRef};
use serde_json::{Map, Value};

use super::{Entry, Importer, kind_from, markdown};
use crate::{
    memory::{MAX_LABEL_BYTES, anchor::Anchor},
    sessions::transcript,
    store::{
        Sql,
        record::{Kind, Record},
    },
    text::{clip, time::Time},
};

/// Each table, with its name in an export.
const TABLES: [(&str, &str); 4] = [
    ("sdk_sessions", "sessions"),
    ("observations", "observations"),
    ("session_summaries", "summaries"),
    ("user_prompts", "prompts"),
];

pub fn read(path: &Path, importer: &mut Importer) -> Result<()> {
    let path = &if path.is_dir() { path.join("claude-mem.db") } else { path.to_owned() };
    let mut start = Vec::new();
    fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?.take(6).read_to_end(&mut start)?;
    // SQLite's own error codes would be taken for faults of our store.
    let tables = if start == b"SQLite" { from_database(path) } else { from_export(path) }
        .map_err(|error| anyhow::anyhow!("{} is not readable as claude-mem's data: {error:#}", path.display()))?;
    let [sessions, observations, summaries, prompts] = &tables;
    let projects: HashMap<&str, Option<&str>> =
        sessions.iter().filter_map(|session| Some((session_of(session)?, project_of(session)))).collect();
    for row in observations {
        let entry = entry(row, "observation", ["subtitle", "narrative", "text", "facts"].map(|field| (field, "")));
        importer.add(|| format!("observation {}", row["id"]), entry)?;
    }
    for row in summaries {
        let parts = [
            ("request", "Request: "),
            ("investigated", "Investigated: "),
            ("learned", "Learned: "),
            ("completed", "Completed: "),
            ("next_steps", "Next steps: "),
            ("notes", "Notes: "),
        ];
        importer.add(|| format!("summary {}", row["id"]), entry(row, "summary", parts))?;
    }
    for (row, text) in prompts.iter().filter_map(|row| Some((row, transcript::message(row["prompt_text"].as_str()?)?)))
    {
        let session = session_of(row).unwrap_or("unknown");
        let entry = entry(row, "prompt", [("prompt_text", "")]).map(|entry| Entry {
            project: entry.project.or(projects.get(session).copied().flatten().map(str::to_owned)),
            session: Some(session.to_owned()),
            record: Record { text, speaker: Some("user".to_owned()), ..entry.record },
            ..entry
        });
        importer.add(|| format!("prompt {}", row["id"]), entry)?;
    }
    Ok(())
}

fn session_of(row: &Value) -> Option<&str> {
    row["content_session_id"].as_str().or(row["claude_session_id"].as_str())
}

/// A folder's name, or `parent/worktree`.
fn project_of(row: &Value) -> Option<&str> {
    row["merged_into_project"]
        .as_str()
        .filter(|name| !name.is_empty())
        .or(row["project"].as_str())?
        .split('/')
        .find(|name| !name.is_empty())
}

/// Lists are JSON inside strings.
fn list(value: &Value) -> Option<Vec<String>> {
    value.as_str().map_or_else(|| serde_json::from_value(value.clone()), serde_json::from_str).ok()
}

fn entry<const N: usize>(row: &Value, sort: &str, parts: [(&str, &str); N]) -> Result<Entry> {
    ensure!(row["type"] != "sensitive", "it is marked sensitive, so it was left out");
    let part = |(field, label): (&str, &str)| {
        let listed =
            list(&row[field]).map(|items| items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n"));
        listed
            .or(row[field].as_str().map(str::to_owned))
            .filter(|text| !text.trim().is_empty())
            .map(|text| format!("{label}{text}"))
    };
    let (text, title) = (parts.into_iter().filter_map(part).collect::<Vec<_>>().join("\n"), row["title"].as_str());
    let record = Record {
        reference: Some(format!("claude-mem/{sort}/{}", row["id"])),
        kind: row["type"].as_str().map_or(Kind::Note, kind_from),
        title: title.map(|title| clip(title, MAX_LABEL_BYTES)),
        created_at: row["created_at_epoch"]
            .as_i64()
            .map(Time::from_epoch)
            .or_else(|| Time::parse(row["created_at"].as_str()?).ok())
            .unwrap_or_default(),
        text: if text.is_empty() { title.unwrap_or("").to_owned() } else { text },
        ..Record::default()
    };
    let files =
        list(&row["files_modified"]).unwrap_or_default().into_iter().map(|path| Anchor { path, blob: None }).collect();
    Ok(Entry { record, files, project: project_of(row).map(str::to_owned), ..Entry::default() })
}

fn from_export(path: &Path) -> Result<[Vec<Value>; 4]> {
    let mut export: Map<String, Value> = serde_json::from_str(&markdown::read_file(path)?)?;
    ensure!(export.contains_key("observations"), "it has no observations");
    Ok(TABLES
        .map(|(_, name)| export.remove(name).and_then(|rows| serde_json::from_value(rows).ok()).unwrap_or_default()))
}

fn from_database(path: &Path) -> Result<[Vec<Value>; 4]> {
    // Even a read-only connection writes beside a database in WAL mode, so one at rest is opened as immutable.
    let mut address = url::Url::from_file_path(path.canonicalize()?).ok().context("its path is not absolute")?;
    address.set_query((!Path::new(&format!("{}-wal", path.display())).exists()).then_some("immutable=1"));
    let db =
        Connection::open_with_flags(address.as_str(), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    let present: Vec<String> = db.column("SELECT name FROM sqlite_schema", [])?;
    ensure!(present.iter().any(|name| name == "observations"), "it has no observations");
    let mut tables = [const { Vec::new() }; 4];
    for ((table, _), rows) in
        TABLES.iter().zip(&mut tables).filter(|((table, _), _)| present.iter().any(|name| name == table))
    {
        *rows = db.all(&format!("SELECT * FROM {table}"), [], |row| {
            let value = |at| match row.get_ref(at) {
                Ok(ValueRef::Integer(number)) => Value::from(number),
                Ok(ValueRef::Text(text)) => String::from_utf8_lossy(text).into(),
                _ => Value::Null,
            };
            Ok(row.as_ref().column_names().enumerate().map(|(at, name)| (name, value(at))).collect())
        })?;
    }
    Ok(tables)
}
