//! One record in the exchange format.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    memory::{
        anchor::{Anchor, MAX_FILES},
        clean_label, clean_text,
        revision::Revision,
        workstream::Workstream,
    },
    project::Whereabouts,
    store::record::{Kind, Record, Status},
    text::redact::redact,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// Its times are zero and its id is empty if the source gave none.
    #[serde(flatten)]
    pub record: Record,
    /// A name or a directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_at: Option<Whereabouts>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub global: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Anchor>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Revision>,
    /// Whether it is the present state of a file, which replaces whatever was imported from that file before.
    #[serde(skip)]
    pub is_file: bool,
    /// Makes the line a workstream and not a record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workstream_state: Option<Workstream>,
}

impl Entry {
    /// Reads fields as people and spreadsheets write them: names in any case, blanks for nothing, and numbers for labels.
    pub fn from_fields(fields: Map<String, Value>) -> Result<Self> {
        let tidy = |(name, value): (String, Value)| {
            let name = name.trim().to_lowercase().replace([' ', '-'], "_");
            let value = match (name.as_str(), value) {
                (_, Value::Null) => return None,
                (name, Value::String(text)) if text.trim().is_empty() && name != "text" => return None,
                ("id" | "ref" | "session" | "project" | "title" | "topic" | "text", Value::Number(number)) => {
                    number.to_string().into()
                }
                ("files", Value::Array(files)) => files
                    .into_iter()
                    .map(|file| if file.is_string() { serde_json::json!({ "path": file }) } else { file })
                    .collect(),
                (_, value) => value,
            };
            Some((name, value))
        };
        let fields: Map<String, Value> = fields.into_iter().filter_map(tidy).collect();
        if !fields.get("text").is_some_and(Value::is_string) {
            bail!("it has no \"text\" string");
        }
        Ok(serde_json::from_value(fields.into())?)
    }

    /// Removes secrets from every field, and enforces the limits that a capture has.
    pub fn clean(&mut self) -> Result<()> {
        let Self { record, session, parent_session, files, history, .. } = self;
        record.text = clean_text(&record.text)?;
        let Record { title, topic, speaker, workstream, host, branch, commit, author, editor, .. } = record;
        let labels = [
            ("title", title),
            ("topic", topic),
            ("speaker", speaker),
            ("workstream", workstream),
            ("host", host),
            ("branch", branch),
            ("author", author),
            ("editor", editor),
        ];
        for (field, label) in
            labels.into_iter().chain([("commit", commit), ("session", session), ("parent session", parent_session)])
        {
            *label = clean_label(field, label.as_deref())?;
        }
        record.reference = record.reference.as_deref().map(|label| redact(label).into_owned());
        record.superseded_by.take_if(|id| !crate::store::id::is_valid(id));
        record.detail.iter_mut().for_each(redact_strings);
        if let Some(workstream) = &mut self.workstream_state {
            workstream.name = clean_label("name", Some(&record.text))?.unwrap_or_default();
            workstream.next_step = clean_label("next step", workstream.next_step.as_deref())?;
            workstream.blockers = clean_label("blockers", workstream.blockers.as_deref())?;
        }
        files.truncate(MAX_FILES);
        for file in files {
            file.path = clean_label("file name", Some(&file.path))?.unwrap_or_default();
            file.blob.take_if(|blob| !blob.bytes().all(|digit| digit.is_ascii_hexdigit()));
        }
        for revision in history {
            revision.text = clean_text(&revision.text)?;
            revision.title = clean_label("title", revision.title.as_deref())?;
            revision.topic = clean_label("topic", revision.topic.as_deref())?;
        }
        match (session.is_some(), record.kind) {
            (true, kind) if kind.is_memory() => record.kind = Kind::Message,
            (false, kind) if !kind.is_memory() => bail!("a {kind} needs a \"session\""),
            _ => {}
        }
        record.pinned &= record.kind.is_memory() && record.status == Status::Current;
        Ok(())
    }
}

fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(fields) => fields.values_mut().for_each(redact_strings),
        _ => {}
    }
}
