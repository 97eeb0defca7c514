//! Reading records in full.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, MAX_LIMIT, Remem, Shown, one_or_many};
use crate::{
    memory::{anchor::Anchor, revision::Revision},
    refuse,
    sessions::{Session, Turn},
    store::{
        index::Doc,
        record::{Kind, Record},
    },
};

/// How many messages are shown on each side of one that is read.
const NEIGHBOURS: i64 = 2;

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Read {
    #[arg(required = true, value_name = "ID", help = "Ids, or their first characters")]
    #[serde(deserialize_with = "one_or_many")]
    pub ids: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub shown: Shown,
    pub files: Vec<Anchor>,
    /// What it said before each edit, oldest first.
    pub history: Vec<Revision>,
    /// The memories that it replaced, newest first.
    pub replaced: Vec<Record>,
    pub session: Option<Session>,
    /// For a summary, the latest turns of its session.
    pub turns: Vec<Turn>,
    pub before: Vec<Record>,
    pub after: Vec<Record>,
}

impl Remem {
    pub fn read(&self, caller: &Caller, request: &Read) -> Result<Vec<Detail>> {
        if request.ids.is_empty() || request.ids.len() > MAX_LIMIT {
            refuse!("give between 1 and {MAX_LIMIT} ids");
        }
        let place = self.place_if_known(caller)?;
        let details: Vec<Detail> = self.store.read(|| {
            let records = request.ids.iter().map(|id| Record::named(&self.store, id)).collect::<Result<_>>()?;
            self.show(&place, records)?.into_iter().map(|shown| self.detail(shown)).collect()
        })?;
        self.mark_used(details.iter().map(|detail| &detail.shown.record))?;
        Ok(details)
    }

    fn detail(&self, shown: Shown) -> Result<Detail> {
        let (db, Record { key, id, kind, .. }) = (&self.store, &shown.record);
        let (first, last) = Doc::span(key.group());
        let neighbours = |range: (Doc, Doc), order: &str| match kind {
            Kind::Message => Record::select(
                db,
                &format!("key > ? AND key < ? AND status = 'current' ORDER BY key {order} LIMIT {NEIGHBOURS}"),
                range,
            ),
            _ => Ok(Vec::new()),
        };
        Ok(Detail {
            files: Anchor::all(db, *key)?,
            history: Revision::all(db, *key)?,
            replaced: Record::select(db, "superseded_by = ? ORDER BY updated_at DESC LIMIT 20", [id])?,
            session: Session::at(db, key.group())?,
            turns: if *kind == Kind::Summary { Turn::latest(db, key.group(), 80)? } else { Vec::new() },
            before: neighbours((first, *key), "DESC")?.into_iter().rev().collect(),
            after: neighbours((*key, last), "ASC")?,
            shown,
        })
    }
}
