//! Sending the outbox and receiving teammates' changes. Either can be cut off anywhere and repeated.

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

const MOST_REFUSALS: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Nobody is watching, so refusals are kept for later.
    Quiet,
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
    /// Changes that stay here, because this sign-in may only read.
    pub waiting: usize,
}

/// Syncs every project that is shared with the present team. Also returns the refusals that the user has yet to see.
pub fn sync(store: &Store, manner: Manner) -> Result<(Vec<Synced>, Vec<String>)> {
    let _alone = Lock::wait(&store.home().lock("sync"))?;
    let mut last = LastSync { tried_at: Time::now(), newest: outbox::newest(store)?, ..LastSync::load(store.home()) };
    let outcome = Client::connect(store.home()).and_then(|mut client| {
        last.save(store.home())?;
        let team = client.login.team();
        let shares = Share::all(store)?.into_iter().filter(|share| share.team == team);
        let exchange = |share| {
            Exchange { store, client: &mut client, share, refused: &mut last.refused }.run(manner == Manner::InFull)
        };
        shares.map(exchange).collect::<Result<Vec<_>>>()
    });
    last.problem = outcome.as_ref().err().map(|error| one_line(&redact(&format!("{error:#}")), 400));
    last.synced_at = outcome.is_ok().then(Time::now).or(last.synced_at);
    last.refused.truncate(MOST_REFUSALS);
    let refused =
        if manner != Manner::Quiet && outcome.is_ok() { std::mem::take(&mut last.refused) } else { Vec::new() };
    last.save(store.home())?;
    Ok((outcome?, refused))
}

struct Exchange<'a> {
    store: &'a Store,
    client: &'a mut Client,
    share: Share,
    refused: &'a mut Vec<String>,
}

impl Exchange<'_> {
    fn run(mut self, in_full: bool) -> Result<Synced> {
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
        if may_write && !identity.projects.contains(&self.share.name) {
            self.client.call(&Push { project: self.share.name.clone(), changes: Vec::new() })?;
        }
        let mut exchange = || {
            while may_write && self.send(&mut synced)? {}
            while self.receive(&mut synced)? {}
            // What was received may show that the team has missed a forget.
            while may_write && self.send(&mut synced)? {}
            anyhow::Ok(())
        };
        let outcome = exchange();
        self.store.scrub().and(outcome)?;
        Ok(Synced { waiting: if may_write { 0 } else { outbox::count(self.store, self.share.project)? }, ..synced })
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
        let (mut taken, mut changes, mut bytes) = (Vec::new(), Vec::new(), 0);
        self.store.read(|| {
            for waiting in Waiting::first(self.store, Some(self.share.project), BATCH_CHANGES)? {
                let change = waiting.change(self.store)?;
                match serde_json::to_vec(&change)?.len() {
                    // It must not hold up all that is behind it.
                    size if size > MAX_BODY_BYTES - 2 * BATCH_BYTES => {
                        self.refused.push(format!("#{} is too large with its history; save it anew", waiting.id))
                    }
                    size => {
                        bytes += size;
                        changes.push(change);
                    }
                }
                taken.push(waiting);
                if bytes > BATCH_BYTES {
                    break;
                }
            }
            Ok(())
        })?;
        if taken.is_empty() {
            return Ok(false);
        }
        let forgets: Vec<_> = changes
            .iter()
            .filter(|change| matches!(change, Change::Forgotten(_)))
            .map(|change| change.key(""))
            .collect();
        let (sent, refusals) = (changes.len(), self.client.call(&Push { project: self.share.name.clone(), changes })?);
        synced.sent += sent.saturating_sub(refusals.len());
        self.refused.extend(
            refusals.iter().map(|Refusal { id, reason }| one_line(&format!("#{id} was not taken: {reason}"), 400)),
        );
        self.write(|writer, share| {
            // The team's copy stands, and is received again.
            for refusal in refusals.iter().filter(|refusal| forgets.contains(&refusal.id)) {
                writer.run("DELETE FROM tombstones WHERE id = ?", [&refusal.id])?;
                share.cursor = 0;
            }
            taken.iter().try_for_each(|waiting| waiting.clear(writer)).map(|()| true)
        })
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
                    Err(error) => self.refused.push(format!("a teammate's memory was skipped: {error}")),
                },
                change => changes.push(change),
            }
        }
        let applied = self.write(|writer, share| {
            share.cursor = page.cursor;
            change::apply(writer, share, changes)
        })?;
        (synced.received, synced.forgotten) = (synced.received + applied.changed, synced.forgotten + applied.forgotten);
        Ok(!page.changes.is_empty())
    }
}
