//! Sending the outbox and receiving teammates' changes. Either can be cut off anywhere and repeated.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Client, LastSync};
use crate::{
    store::{Sql, Store, Writer},
    system::files::Lock,
    team::{
        Change, Share, change,
        outbox::{self, Waiting},
        protocol::{BATCH_BYTES, BATCH_CHANGES, MAX_BODY_BYTES, Pull, Push, Refusal},
    },
    text::{one_line, redact::redact, time::Time},
};

const MOST_NOTICES: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Nobody is watching, so notices are kept for later.
    Quiet,
    /// What was turned down is tried again.
    Asked,
    /// Asked, and all is sent and received again.
    InFull,
}

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub project: String,
    pub sent: usize,
    pub received: usize,
    pub forgotten: usize,
    /// Changes that stay here, because they were turned down or this sign-in may only read.
    pub waiting: usize,
    pub may_write: bool,
}

/// Syncs every project that is shared with the present team. Also returns what the user must be told.
pub fn sync(store: &Store, manner: Manner) -> Result<(Vec<Synced>, Vec<String>)> {
    let _alone = Lock::wait(&store.home().lock("sync"))?;
    store.widen_cache()?;
    let mut last = LastSync { tried_at: Time::now(), newest: outbox::newest(store)?, ..LastSync::load(store.home()) };
    let outcome = Client::connect(store.home()).and_then(|mut client| {
        last.save(store.home())?;
        if manner != Manner::Quiet {
            store.write(|writer| outbox::retry(writer))?;
        }
        let team = client.login.team();
        let shares = Share::all(store)?.into_iter().filter(|share| share.team == team);
        let exchange = |share| {
            Exchange { store, client: &mut client, share, notices: &mut last.notices }.run(manner == Manner::InFull)
        };
        shares.map(exchange).filter_map(Result::transpose).collect::<Result<Vec<_>>>()
    });
    last.problem = outcome.as_ref().err().map(|error| one_line(&redact(&format!("{error:#}")), 400));
    last.synced_at = outcome.is_ok().then(Time::now).or(last.synced_at);
    last.notices.truncate(MOST_NOTICES);
    let is_seen = manner != Manner::Quiet && outcome.is_ok();
    let notices = if is_seen { std::mem::take(&mut last.notices) } else { Vec::new() };
    last.save(store.home())?;
    Ok((outcome?, [notices, outbox::refusals(store, MOST_NOTICES)?].concat()))
}

struct Exchange<'a> {
    store: &'a Store,
    client: &'a mut Client,
    share: Share,
    notices: &'a mut Vec<String>,
}

impl Exchange<'_> {
    /// `None` if the team has dropped the project.
    fn run(mut self, in_full: bool) -> Result<Option<Synced>> {
        let (identity, mut synced) =
            (self.client.login.identity.clone(), Synced { project: self.share.name.clone(), ..Synced::default() });
        if in_full {
            self.write(|writer, share| share.start_over(writer).map(|()| share.cursor = 0))?;
        }
        if self.share.member != identity.member {
            self.write(|_, share| {
                share.member = identity.member.clone();
                Ok(())
            })?;
        }
        let may_write = identity.member.may_write();
        let is_missing = !identity.projects.contains(&self.share.name);
        // What an operator has erased must not come back by itself.
        if is_missing && self.share.cursor > 0 {
            self.store.write(|writer| self.share.end(writer))?;
            let name = &self.share.name;
            self.notices.push(format!(
                "the team no longer has {name}, so sharing it has stopped; `remem share` uploads it anew"
            ));
            return Ok(None);
        } else if is_missing && may_write {
            self.client.call(&Push { project: self.share.name.clone(), changes: Vec::new() })?;
        }
        let mut exchange = || {
            while may_write && self.send(&mut synced)? {}
            while self.receive(&mut synced)? {}
            // What was received may show that the team lacks something.
            while may_write && self.send(&mut synced)? {}
            anyhow::Ok(())
        };
        let outcome = exchange();
        self.store.scrub().and(outcome)?;
        Ok(Some(Synced { waiting: outbox::count(self.store, self.share.project)?, may_write, ..synced }))
    }

    /// Changes the store and the share together, unless the user has just stopped sharing.
    fn write<T>(&mut self, work: impl FnOnce(&mut Writer, &mut Share) -> Result<T>) -> Result<T> {
        self.store.write(|writer| {
            let stored = Share::of(writer, self.share.project)?
                .filter(|now| (&now.team, &now.name) == (&self.share.team, &self.share.name));
            self.share = stored.with_context(|| format!("{} is no longer shared", self.share.name))?;
            let outcome = work(writer, &mut self.share)?;
            self.share.save(writer).map(|()| outcome)
        })
    }

    /// One batch. False if there was none.
    fn send(&mut self, synced: &mut Synced) -> Result<bool> {
        let (mut taken, mut changes, mut bytes, mut reasons) = (Vec::new(), Vec::new(), 0, HashMap::new());
        self.store.read(|| {
            for waiting in Waiting::first(self.store, Some(self.share.project), BATCH_CHANGES)? {
                let change = waiting.change(self.store)?;
                let (size, is_forget) = (serde_json::to_vec(&change)?.len(), matches!(change, Change::Forgotten(_)));
                // It must not hold up all that is behind it.
                if size > MAX_BODY_BYTES - 2 * BATCH_BYTES {
                    reasons.insert(
                        waiting.id.clone(),
                        "it is too large with its history; save it anew, and forget this one".into(),
                    );
                } else {
                    bytes += size;
                    changes.push(change);
                }
                taken.push((waiting, is_forget));
                if bytes > BATCH_BYTES {
                    break;
                }
            }
            Ok(())
        })?;
        if taken.is_empty() {
            return Ok(false);
        }
        let refusals = self.client.call(&Push { project: self.share.name.clone(), changes })?;
        reasons.extend(refusals.into_iter().map(|Refusal { id, reason }| (id, reason)));
        let notices = self.write(|writer, share| {
            let mut notices = Vec::new();
            for (waiting, is_forget) in &taken {
                let refusal = reasons.get(&waiting.id).map(|reason| format!("#{} was not taken: {reason}", waiting.id));
                match refusal.map(|refusal| one_line(&refusal, 400)) {
                    None => waiting.clear(writer).map(|()| synced.sent += 1)?,
                    // The team's copy stands, and is received again.
                    Some(refusal) if *is_forget => {
                        writer.run("DELETE FROM tombstones WHERE id = ?", [&waiting.id])?;
                        share.cursor = 0;
                        notices.push(refusal);
                        waiting.clear(writer)?;
                    }
                    Some(refusal) => waiting.hold(writer, &refusal)?,
                }
            }
            Ok(notices)
        })?;
        self.notices.extend(notices);
        Ok(true)
    }

    /// One page. False if there was none.
    fn receive(&mut self, synced: &mut Synced) -> Result<bool> {
        let page = self.client.call(&Pull { project: self.share.name.clone(), after: self.share.cursor })?;
        if page.cursor <= self.share.cursor {
            return Ok(false);
        }
        let mut changes = Vec::new();
        for change in &page.changes {
            match serde_json::from_str(change.get())
                .context("the team server is newer than this remem; upgrade the plugin")?
            {
                Change::Workstream(_) => {}
                Change::Memory(state) => match change::checked(*state) {
                    Ok(state) => changes.push(Change::Memory(state.into())),
                    Err(error) => self.notices.push(format!("a teammate's memory was skipped: {error}")),
                },
                change => changes.push(change),
            }
        }
        let applied = self.write(|writer, share| {
            // The project was dropped and begun anew since the last sync, so the team lacks what is only here.
            if share.cursor > 0 && changes.iter().any(|change| matches!(change, Change::Project)) {
                share.start_over(writer)?;
            }
            share.cursor = page.cursor;
            change::apply(writer, share, changes)
        })?;
        (synced.received, synced.forgotten) = (synced.received + applied.changed, synced.forgotten + applied.forgotten);
        Ok(!page.changes.is_empty())
    }
}
