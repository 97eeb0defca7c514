//! claude-mem's database, or its JSON export.

use std::{collections::HashMap, fs, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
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

const PAGE: i64 = 500;

enum Data {
    Database(Connection),
    Export(Map<String, Value>),
}

pub fn read(path: &Path, importer: &mut Importer) -> Result<()> {
    let path = &if path.is_dir() { path.join("claude-mem.db") } else { path.to_owned() };
    // SQLite's own error codes would be taken for faults of our store.
    let unreadable = |error| anyhow!("{} is not readable as claude-mem's data: {error:#}", path.display());
    let data = Data::open(path).map_err(unreadable)?;
    let rows = |table, exported| data.rows(table, exported).map(|row| row.map_err(unreadable));

    for row in rows("observations", "observations") {
        let (row, parts) = (row?, ["subtitle", "narrative", "text", "facts"].map(|field| (field, "")));
        importer.add(|| format!("observation {}", row["id"]), entry(&row, "observation", parts))?;
    }
    for row in rows("session_summaries", "summaries") {
        let (row, parts) = (
            row?,
            [
                ("request", "Request: "),
                ("investigated", "Investigated: "),
                ("learned", "Learned: "),
                ("completed", "Completed: "),
                ("next_steps", "Next steps: "),
                ("notes", "Notes: "),
            ],
        );
        importer.add(|| format!("summary {}", row["id"]), entry(&row, "summary", parts))?;
    }
    let mut projects = HashMap::new();
    for row in rows("sdk_sessions", "sessions") {
        let row = row?;
        projects.extend(session_of(&row).map(str::to_owned).zip(project_of(&row).map(str::to_owned)));
    }
    for row in rows("user_prompts", "prompts") {
        let row = row?;
        let Some(text) = row["prompt_text"].as_str().and_then(transcript::message) else { continue };
        let session = session_of(&row).unwrap_or("unknown");
        let entry = entry(&row, "prompt", [("prompt_text", "")]).map(|entry| Entry {
            project: entry.project.or(projects.get(session).cloned()),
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

impl Data {
    fn open(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        fs::File::open(path)?.take(6).read_to_end(&mut start)?;
        if start != b"SQLite" {
            let export: Map<String, Value> = serde_json::from_str(&markdown::read_file(path)?)?;
            ensure!(export.contains_key("observations"), "it has no observations");
            return Ok(Self::Export(export));
        }
        // Even a read-only connection writes beside a database in WAL mode, so one at rest is opened as immutable.
        let mut address = url::Url::from_file_path(path.canonicalize()?).ok().context("its path is not absolute")?;
        address.set_query((!Path::new(&format!("{}-wal", path.display())).exists()).then_some("immutable=1"));
        let db = Connection::open_with_flags(
            address.as_str(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        ensure!(db.table_exists(None, "observations")?, "it has no observations");
        Ok(Self::Database(db))
    }

    /// The rows of a table, which has another name in an export. One that is missing has none.
    fn rows<'a>(&'a self, table: &'a str, exported: &str) -> Box<dyn Iterator<Item = Result<Value>> + 'a> {
        match self {
            Self::Export(export) => {
                Box::new(export.get(exported).and_then(Value::as_array).into_iter().flatten().cloned().map(Ok))
            }
            Self::Database(db) => {
                let (mut page, mut after) = (Vec::new().into_iter(), i64::MIN);
                let mut next = move || {
                    if page.len() == 0 {
                        page = page_of(db, table, after)?.into_iter();
                    }
                    Ok(page.next().inspect(|(number, _)| after = *number).map(|(_, row)| row))
                };
                Box::new(std::iter::from_fn(move || next().transpose()))
            }
        }
    }
}

fn page_of(db: &Connection, table: &str, after: i64) -> Result<Vec<(i64, Value)>> {
    if !db.table_exists(None, table)? {
        return Ok(Vec::new());
    }
    db.all(&format!("SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {PAGE}"), [after], |row| {
        let value = |at| match row.get_ref(at) {
            Ok(ValueRef::Integer(number)) => Value::from(number),
            Ok(ValueRef::Text(text)) => String::from_utf8_lossy(text).into(),
            _ => Value::Null,
        };
        Ok((row.get(0)?, row.as_ref().column_names().enumerate().map(|(at, name)| (name, value(at))).collect()))
    })
}
