//! Records: memories, session messages and session summaries.

use anyhow::Result;
use rusqlite::{
    Connection, Params, Row,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef},
};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::{
    Sql, id,
    index::{Doc, Scope},
};
use crate::{
    refuse,
    text::{
        clip,
        terms::{Term, Terms, exact_term},
        time::Time,
    },
};

/// The project of memories that show everywhere.
pub const GLOBAL: Scope = 0;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Kind {
    Decision,
    Fix,
    Lesson,
    Preference,
    Procedure,
    #[default]
    Note,
    Message,
    Summary,
}

impl Kind {
    pub const MEMORIES: &[&str] = Self::VARIANTS.split_at(6).0;

    pub fn is_memory(self) -> bool {
        !matches!(self, Self::Message | Self::Summary)
    }

    pub fn parse(name: &str) -> Result<Self, String> {
        name.trim().parse().map_err(|_| {
            format!(
                "unknown kind {:?}; use one of {}, or in a search message or summary",
                clip(name, 40),
                Self::MEMORIES.join(", ")
            )
        })
    }
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::parse(&name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Current,
    Superseded,
    Retired,
}

/// Stores an enum by its name.
macro_rules! stored_by_name {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                <&str>::from(self).to_sql(slot)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
            }
        }
    )*};
}
stored_by_name!(Kind, Status);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    #[serde(skip)]
    pub key: Doc,
    #[serde(skip)]
    pub project: Scope,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The importer's own label.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    pub kind: Kind,
    pub status: Status,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    pub created_at: Time,
    pub updated_at: Time,
    /// When its status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restated_at: Option<Time>,
    /// The memory that is current in its place, however many came between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workstream: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The member who brought it to a team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The member who wrote what it says now, if that is someone else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub editor: Option<String>,
    /// What `sessions` knows about a message beyond its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<serde_json::Value>,
    pub text: String,
}

const COLUMNS: &str = "key, project, id, ref, kind, status, pinned, created_at, updated_at, superseded_by, title, topic, \
                       workstream, speaker, turn, host, branch, git_commit, detail, text, author, editor, restated_at";

impl Record {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get(0)?,
            project: row.get(1)?,
            id: row.get(2)?,
            reference: row.get(3)?,
            kind: row.get(4)?,
            status: row.get(5)?,
            pinned: row.get(6)?,
            created_at: row.get(7)?,
            updated_at: row.get(8)?,
            superseded_by: row.get(9)?,
            title: row.get(10)?,
            topic: row.get(11)?,
            workstream: row.get(12)?,
            speaker: row.get(13)?,
            turn: row.get(14)?,
            host: row.get(15)?,
            branch: row.get(16)?,
            commit: row.get(17)?,
            detail: row.get(18)?,
            text: row.get(19)?,
            author: row.get(20)?,
            editor: row.get(21)?,
            restated_at: row.get(22)?,
        })
    }

    /// The records that match `condition`, which is SQL from `WHERE` on.
    pub fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(&format!("SELECT {COLUMNS} FROM records WHERE {condition}"), params, Self::from_row)
    }

    pub fn at(db: &Connection, key: Doc) -> Result<Option<Self>> {
        Ok(Self::select(db, "key = ?", [key])?.pop())
    }

    pub fn with_id(db: &Connection, id: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, "id = ?", [id])?.pop())
    }

    /// The record that a user means by an id or the start of one, with or without its `#`.
    pub fn named(db: &Connection, typed: &str) -> Result<Self> {
        let prefix = typed.trim().trim_start_matches('#');
        if !id::is_valid(prefix) {
            refuse!("{:?} is not an id; ids are the letters and digits after # in search results", clip(typed, 70));
        }
        let mut found = Self::select(db, "id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 4", [prefix])?;
        match found.as_slice() {
            [] if is_forgotten(db, prefix)? => anyhow::bail!("#{prefix} was forgotten"),
            [] => anyhow::bail!("no record has the id #{prefix}; search to find the right one"),
            [first, _, ..] if !first.id.eq_ignore_ascii_case(prefix) => {
                let ids: Vec<String> = found.iter().map(|record| format!("#{}", record.id)).collect();
                refuse!("{prefix} is the start of several ids ({}); give more of it", ids.join(", "))
            }
            _ => Ok(found.swap_remove(0)),
        }
    }

    pub fn has_the_status_of(&self, other: &Self) -> bool {
        (self.status, &self.superseded_by) == (other.status, &other.superseded_by)
    }

    /// When its words or its status last changed.
    pub fn changed_at(&self) -> Time {
        self.updated_at.max(self.restated_at.unwrap_or_default())
    }

    /// The title, or else the text.
    pub fn headline(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.text)
    }

    /// The speaker, if that is a person's name and not a role.
    pub fn named_speaker(&self) -> Option<&str> {
        self.speaker.as_deref().filter(|speaker| !["user", "assistant", "actions", "agent"].contains(speaker))
    }

    /// All that it says, for a model to read.
    pub fn prose(&self) -> String {
        self.title
            .as_deref()
            .or(self.named_speaker())
            .map_or_else(|| self.text.clone(), |lead| format!("{lead}: {}", self.text))
    }

    pub fn terms(&self) -> Terms {
        let mut terms = Terms::of(&self.text);
        for (label, weight) in [(self.title.as_deref(), 2), (self.topic.as_deref(), 1), (self.named_speaker(), 1)] {
            terms.add_text(label.unwrap_or(""), weight);
        }
        terms
    }

    /// Equal for memories that differ only in spacing or a final full stop.
    pub fn fingerprint(&self) -> Option<Term> {
        self.kind
            .is_memory()
            .then(|| exact_term(&self.text.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")))
    }
}

pub fn is_forgotten(db: &Connection, id: &str) -> Result<bool> {
    Ok(db.value::<bool>("SELECT 1 FROM tombstones WHERE id = ?", [id])?.is_some())
}

/// Whether this id is stored, or was and must not come back.
pub fn is_known(db: &Connection, id: &str) -> Result<bool> {
    Ok(db
        .value::<bool>("SELECT 1 FROM records WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE id = ?1", [id])?
        .is_some())
}
