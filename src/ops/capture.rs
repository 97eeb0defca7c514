//! Saving and editing memories.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Remem, one_or_many};
use crate::{
    memory::{
        anchor::{self, Anchor},
        capture::{Captured, Outcome, capture},
        clean_label, clean_text,
        revision::revise,
        workstream::Workstream,
    },
    refuse, search,
    store::{
        id,
        index::Reader,
        record::{GLOBAL, Kind, Record},
    },
    text::{redact::redact, time::Time},
};

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    /// What to remember and why, in full sentences
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    #[arg(long, value_parser = Kind::parse, help = "decision, fix, lesson, preference, procedure or note (the default)")]
    #[schemars(with = "Option<String>", extend("enum" = Kind::MEMORIES))]
    pub kind: Option<Kind>,
    #[arg(long, help = "A short headline")]
    pub title: Option<String>,
    /// A stable key; replaces the memory that has it
    #[arg(long)]
    pub topic: Option<String>,
    /// Paths it is about
    #[arg(long = "file", value_name = "PATH", num_args = 1..)]
    #[serde(default, deserialize_with = "one_or_many")]
    pub files: Vec<String>,
    /// Ids it replaces
    #[arg(long, value_name = "ID")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub supersedes: Vec<String>,
    /// For every project
    #[arg(long)]
    #[serde(default)]
    pub global: bool,
    #[arg(long, value_name = "NAME", help = "The workstream that it belongs to")]
    pub workstream: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Receipt {
    #[serde(flatten)]
    pub captured: Captured,
    pub project: String,
    /// Whether secrets or private text were taken out.
    pub redacted: bool,
    /// A current memory that this one may be meant to replace.
    pub similar: Option<Record>,
}

#[derive(Debug, Default, Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The id, or its first characters
    pub id: String,
    /// The new text
    #[arg(long)]
    pub text: Option<String>,
    /// The new kind
    #[arg(long, value_parser = Kind::parse)]
    pub kind: Option<Kind>,
    /// The new title; "" removes it
    #[arg(long)]
    pub title: Option<String>,
    /// The new topic; "" removes it
    #[arg(long)]
    pub topic: Option<String>,
    /// The paths it is about, in place of the old ones
    #[arg(long = "file", value_name = "PATH", num_args = 1..)]
    pub files: Option<Vec<String>>,
}

fn memory_kind(kind: Kind) -> Result<Kind> {
    if !kind.is_memory() {
        refuse!("{kind} is a kind of session record; for a memory use one of {}", Kind::MEMORIES.join(", "));
    }
    Ok(kind)
}

impl Remem {
    pub fn capture(&self, caller: &Caller, request: &Capture) -> Result<Receipt> {
        if request.global && caller.member.is_some() {
            refuse!("global memories are personal and stay on your own machine; save this one in a project");
        }
        let now = Time::now();
        let mut memory = Record {
            id: id::random(),
            project: GLOBAL,
            text: clean_text(&request.text)?,
            kind: memory_kind(request.kind.unwrap_or_default())?,
            title: clean_label("title", request.title.as_deref())?,
            topic: clean_label("topic", request.topic.as_deref())?,
            workstream: clean_label("workstream", request.workstream.as_deref())?,
            host: clean_label("host", Some(&caller.host))?,
            author: caller.member.as_ref().map(|member| member.name.clone()),
            created_at: now,
            updated_at: now,
            ..Record::default()
        };
        let (project, anchors) = if request.global {
            ("global".to_owned(), anchor::collect(None, &request.files, "")?)
        } else {
            let mut place = self.place(caller)?;
            let project = self.settle_for_writing(&mut place)?;
            let head = place.workspace.as_ref().map(|workspace| workspace.head()).unwrap_or_default();
            (memory.project, memory.branch, memory.commit) = (project.key, head.branch, head.commit);
            (project.name, anchor::collect(place.workspace.as_ref(), &request.files, &memory.text)?)
        };
        let captured = self.store.write(|writer| {
            if let Some(name) = memory.workstream.as_ref().filter(|_| !request.global) {
                Workstream::touched(writer, memory.project, name)?.save(writer)?;
            }
            capture(writer, memory, &request.supersedes, &anchors)
        })?;
        // The memory is saved by now, so a failure to find its like must not read as a failure to save.
        let closest = || {
            search::closest_memory(
                &self.store,
                &Reader::new(&self.store, &[captured.memory.project])?,
                &captured.memory,
            )
        };
        let similar = (captured.outcome == Outcome::Saved).then(|| self.store.read(closest).ok()).flatten().flatten();
        Ok(Receipt {
            project,
            redacted: request
                .title
                .iter()
                .chain(&request.topic)
                .chain([&request.text])
                .any(|text| redact(text) != *text),
            similar: similar.map(|(record, _)| record),
            captured,
        })
    }

    /// An edit also vouches for the memory: its files are anchored as they are now.
    pub fn edit(&self, caller: &Caller, request: &Edit) -> Result<Captured> {
        let found = Record::named(&self.store, &request.id)?;
        if !found.kind.is_memory() {
            refuse!("#{} is a session {}, and only memories can be edited", found.id, found.kind);
        }
        let text = request.text.as_deref().map(clean_text).transpose()?;
        let place = self.place_if_known(caller)?;
        let workspace = place.workspace.filter(|_| place.project.is_some_and(|project| project.key == found.project));
        let mut anchors = anchor::collect(
            workspace.as_ref(),
            request.files.as_deref().unwrap_or_default(),
            text.as_ref().unwrap_or(&found.text),
        )?;
        if request.files.is_none() {
            let kept = Anchor::all(&self.store, found.key)?.into_iter();
            anchors.extend(
                kept.map(|old| {
                    workspace.as_ref().map_or(old.clone(), |workspace| Anchor::now(&workspace.root, old.path))
                }),
            );
        }
        self.store.write(|writer| {
            let old = Record::named(writer, &found.id)?;
            let label = |field, new: &Option<String>, old: &Option<String>| {
                clean_label(field, new.as_deref().or(old.as_deref()))
            };
            let mut memory = Record {
                text: text.unwrap_or(old.text.clone()),
                kind: memory_kind(request.kind.unwrap_or(old.kind))?,
                title: label("title", &request.title, &old.title)?,
                topic: label("topic", &request.topic, &old.topic)?,
                updated_at: old.updated_at.next(),
                ..old.clone()
            };
            let replaced = revise(writer, &old, &mut memory)?;
            anchor::replace(writer, memory.key, &anchors)?;
            Ok(Captured { memory, outcome: Outcome::Saved, replaced })
        })
    }
}
