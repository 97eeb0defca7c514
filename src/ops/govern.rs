//! Changing what is recalled, after a preview.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Remem, one_or_many};
use crate::{
    memory::govern::Action,
    refuse, search,
    sessions::{Session, summary},
    store::{index::Doc, record::Record},
    team::Share,
};

const MAX_IDS: usize = 10_000;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Govern {
    pub action: Action,
    #[serde(deserialize_with = "one_or_many")]
    pub ids: Vec<String>,
    #[serde(default)]
    pub confirm: bool,
}

#[derive(Debug, Serialize)]
pub struct Governed {
    pub action: Action,
    /// False for a preview.
    pub done: bool,
    pub records: Vec<Record>,
    /// Memories that a restored one replaced.
    pub replaced: Vec<Record>,
    /// Other records that repeat a forgotten one, and stay unless they are named too.
    pub echoes: Vec<Record>,
    /// Whether a team has a copy that forgetting does not reach, since the project is no longer shared.
    pub stays_with_team: bool,
}

impl Remem {
    /// All or nothing: one bad id changes no record.
    pub fn govern(&self, caller: &Caller, request: &Govern) -> Result<Governed> {
        let Govern { action, ref ids, confirm } = *request;
        if ids.is_empty() || ids.len() > MAX_IDS {
            refuse!("give between 1 and {MAX_IDS} ids");
        }
        let (mut records, mut sessions) = (Vec::new(), Vec::new());
        for id in ids {
            let named = Session::select(&self.store, "name = ?1 OR parent = ?1", [id.trim()])?;
            if named.is_empty() || Record::with_id(&self.store, id)?.is_some() {
                records.push(Record::named(&self.store, id)?);
                continue;
            }
            for session in named {
                records.extend(Record::select(&self.store, "key BETWEEN ? AND ?", Doc::span(session.key))?);
                sessions.push(session);
            }
        }
        let mut seen = std::collections::HashSet::new();
        records.retain(|record| seen.insert(record.key));
        records
            .iter()
            .try_for_each(|record| action.check(record).and_then(|()| self.check_with_team(caller, action, record)))?;
        let echoes = if action == Action::Forget { search::echoes(&self.store, &records)? } else { Vec::new() };
        let shares = Share::all(&self.store)?;
        let is_left =
            |record: &Record| record.author.is_some() && shares.iter().all(|share| share.project != record.project);
        let stays_with_team = action == Action::Forget && records.iter().any(is_left);
        let mut replaced = Vec::new();
        if confirm {
            self.store.write(|writer| {
                for record in &records {
                    // Read again under the lock, and after each change: restoring one may supersede the next.
                    replaced.extend(action.apply(writer, &Record::named(writer, &record.id)?)?);
                }
                for session in sessions.iter().filter(|_| action == Action::Forget) {
                    session.forget(writer)?;
                }
                let touched: std::collections::BTreeSet<i64> =
                    records.iter().filter(|record| record.turn.is_some()).map(|record| record.key.group()).collect();
                touched.into_iter().try_for_each(|session| summary::refresh(writer, session))
            })?;
        }
        if confirm && action == Action::Forget {
            self.store.scrub().context(
                "the records are forgotten, but their bytes are still on disk; remem tries again whenever it is used",
            )?;
        }
        Ok(Governed { action, done: confirm, records, replaced, echoes, stays_with_team })
    }

    fn check_with_team(&self, caller: &Caller, action: Action, record: &Record) -> Result<()> {
        match (action, &caller.member) {
            (Action::Pin | Action::Unpin, Some(_)) => {
                refuse!("pins are personal; pin it with the remem on your own machine")
            }
            (Action::Forget, Some(member)) => member.check_may_forget(record),
            (Action::Forget, None) => {
                Share::of(&self.store, record.project)?.map_or(Ok(()), |share| share.member.check_may_forget(record))
            }
            _ => Ok(()),
        }
    }
}
