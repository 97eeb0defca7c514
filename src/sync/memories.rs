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
        protocol::{BATCH_BYTES, MAX_BODY_BYTES, Pull, Push, Pushed, Refusal},
    },
    text::{one_line, redact::redact, time::Time},
};

const BATCH: i64 = 4000;

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub project: String,
    pub sent: usize,
    pub received: usize,
    pub forgotten: usize,
    /// Changes that stay here, because this sign-in may only read.
    pub waiting: usize,
    /// Why the server turned changes down.
    pub refused: Vec<String>,
}

/// Syncs every project that is shared with the present team. With `in_full`, all is sent and received again.
pub fn sync(store: &Store, in_full: bool) -> Result<Vec<Synced>> {
    let _alone = Lock::wait(&store.home().lock("sync"))?;
    let mut last = LastSync { tried_at: Time::now(), newest: outbox::newest(store)?, ..LastSync::load(store.home()) };
    let outcome = Client::connect(store.home()).and_then(|mut client| {
        last.save(store.home())?;
        let team = client.login.team();
        let shares = Share::all(store)?.into_iter().filter(|share| share.team == team);
        shares.map(|share| Exchange { store, client: &mut client, share }.run(in_full)).collect::<Result<Vec<_>>>()
    });
    last.problem = outcome.as_ref().err().map(|error| one_line(&redact(&format!("{error:#}")), 400));
    last.synced_at = outcome.is_ok().then(Time::now).or(last.synced_at);
    last.save(store.home()).and(outcome)
}

struct Exchange<'a> {
    store: &'a Store,
    client: &'a mut Client,
    share: Share,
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
        if identity.member.may_write() {
            if !identity.projects.contains(&self.share.name) {
                self.client.call(&Push { project: self.share.name.clone(), changes: Vec::new() })?;
            }
            while self.send(&mut synced)? {}
        }
        let received = std::iter::repeat_with(|| self.receive(&mut synced)).find(|more| !matches!(more, Ok(true)));
        self.store.scrub()?;
        received.transpose()?;
        Ok(Synced {
            waiting: if identity.member.may_write() { 0 } else { outbox::count(self.store, self.share.project)? },
            ..synced
        })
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
            for waiting in Waiting::first(self.store, Some(self.share.project), BATCH)? {
                let change = waiting.change(self.store)?;
                match serde_json::to_vec(&change)?.len() {
                    // It must not hold up all that is behind it.
                    size if size > MAX_BODY_BYTES - 2 * BATCH_BYTES => {
                        synced.refused.push(format!("#{} is too large with its history; save it anew", waiting.id))
                    }
                    size => {
                        bytes += size;
                        changes.push(Pushed { change, restated: waiting.restated });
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
        let (sent, refusals) = (changes.len(), self.client.call(&Push { project: self.share.name.clone(), changes })?);
        synced.sent += sent.saturating_sub(refusals.len());
        self.write(|writer, share| {
            taken.iter().try_for_each(|waiting| waiting.clear(writer))?;
            for Refusal { id, reason, kept } in refusals
                .into_iter()
                .filter(|refusal| taken.iter().any(|sent| sent.id.eq_ignore_ascii_case(&refusal.id)))
            {
                if kept.is_some() {
                    writer.run("DELETE FROM tombstones WHERE id = ?", [&id])?;
                }
                change::apply(writer, share.project, kept.map(checked).transpose()?)?;
                synced.refused.push(one_line(&format!("#{id} was not taken: {reason}"), 400));
            }
            Ok(true)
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
            match checked(
                serde_json::from_str(change.get())
                    .context("the team server is newer than this remem; upgrade the plugin")?,
            ) {
                Ok(Change::Workstream(_)) => {}
                Ok(change) => changes.push(change),
                Err(error) => synced.refused.push(format!("a teammate's memory was skipped: {error}")),
            }
        }
        let applied = self.write(|writer, share| {
            share.cursor = page.cursor;
            change::apply(writer, share.project, changes)
        })?;
        (synced.received, synced.forgotten) = (synced.received + applied.changed, synced.forgotten + applied.forgotten);
        Ok(!page.changes.is_empty())
    }
}

fn checked(change: Change) -> Result<Change> {
    match change {
        Change::Memory(state) => Ok(Change::Memory(change::checked(*state)?.into())),
        other => Ok(other),
    }
}
