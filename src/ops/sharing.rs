//! Choosing what a team gets, and publishing code.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::{Caller, Remem};
use crate::{
    code::Survey,
    refuse,
    store::{index::Doc, record::Record},
    sync::{
        self, Client, Login,
        code::{Publication, Publish},
    },
    system::{
        error::SignedOut,
        process::{detach_and_watch, own_job},
    },
    team::{Share, change::shared_state, checked_name, outbox},
    transfer::Entry,
};

/// How long a hook waits for the server before it leaves the rest to a job.
const BRIEFLY: Duration = Duration::from_secs(1);

/// What sharing a project would upload.
#[derive(Serialize)]
pub struct Proposal {
    /// The workspace, its server, and who the user is there.
    pub team: String,
    /// The project's name there.
    pub name: String,
    /// The team's projects, if this would be a new one.
    pub others: Option<Vec<String>>,
    pub may_write: bool,
    /// Exactly as they are sent. `None` if they are shared already.
    pub memories: Option<Vec<Entry>>,
    /// `None` unless code is to be shared.
    pub code: Option<Survey>,
    #[serde(skip)]
    share: Share,
}

impl Remem {
    /// Changes nothing.
    pub fn propose_share(&self, caller: &Caller, name: Option<&str>, code: bool) -> Result<Proposal> {
        let (place, login) = (self.place(caller)?, Client::connect(self.home())?.login);
        if self.is_excluded(&place)? {
            refuse!("{} is excluded from remem; `remem project include` reverses that", place.name());
        }
        let existing = Share::of(&self.store, place.key())?;
        let own_name = existing.as_ref().map_or_else(|| place.name().replace(' ', "-"), |share| share.name.clone());
        let (name, team, identity) =
            (checked_name("project", name.unwrap_or(&own_name))?, login.team(), &login.identity);
        let is_new = !identity.projects.contains(&name);
        if existing.as_ref().is_some_and(|share| (&share.team, &share.name) != (&team, &name)) {
            refuse!("{} is shared under another name or with another team; run `remem unshare` first", place.name());
        } else if Share::named(&self.store, &team, &name)?.is_some_and(|other| other.project != place.key()) {
            refuse!("another project on this machine is shared as {name}; give a different name, or merge the two");
        } else if !identity.member.may_write() && (is_new || code) {
            refuse!(
                "you may only read, so you can follow a project but not add one or publish code. Projects: {}",
                identity.projects.join(", ")
            );
        }
        let memories = || {
            let memories = Record::select(&self.store, "key < ? AND +project = ?", (Doc::POSITIONS, place.key()))?;
            memories.iter().map(|memory| shared_state(&self.store, memory)).collect()
        };
        Ok(Proposal {
            team: login.to_string(),
            others: is_new.then(|| identity.projects.clone()),
            may_write: identity.member.may_write(),
            memories: existing.is_none().then(|| self.store.read(memories)).transpose()?,
            code: code.then(|| self.survey(caller, true)).transpose()?,
            share: Share { team, name: name.clone(), code, member: identity.member.clone(), ..Share::default() },
            name,
        })
    }

    pub fn share(&self, caller: &Caller, proposal: Proposal) -> Result<()> {
        let share = Share { project: self.settle_for_writing(&mut self.place(caller)?)?.key, ..proposal.share };
        self.store.write(|writer| match Share::of(writer, share.project)? {
            Some(existing) => Share { code: existing.code || share.code, ..existing }.save(writer),
            None => share.start_over(writer),
        })
    }

    /// Returns the project's name on the server, and how many changes will now not be sent.
    pub fn unshare(&self, caller: &Caller, only_code: bool) -> Result<(String, usize)> {
        let place = self.place(caller)?;
        self.store.write(|writer| {
            let Some(share) = Share::of(writer, place.key())? else { refuse!("{} is not shared", place.name()) };
            if only_code {
                return Share { code: false, ..share.clone() }.save(writer).map(|()| (share.name, 0));
            }
            let unsent = outbox::count(writer, share.project)?;
            share.end(writer).map(|()| (share.name, unsent))
        })
    }

    /// The project's share, if its code is shared. Fails at once if that needs a sign-in.
    fn code_share(&self, caller: &Caller) -> Result<Option<Share>> {
        if !self.home().login().exists() {
            return Ok(None);
        }
        let Some(share) = Share::of(&self.store, self.place(caller)?.key())?.filter(|share| share.code) else {
            return Ok(None);
        };
        if Login::current(self.home())?.team() != share.team {
            let cause = "this project's code is shared with another team than the one you are signed in to";
            return Err(SignedOut(format!("{cause}; sign in there, or run `remem unshare`")).into());
        }
        Ok(Some(share))
    }

    pub fn check_sign_in(&self, caller: &Caller) -> Result<()> {
        self.code_share(caller).map(drop)
    }

    /// `None` if code is not shared, or there is no commit.
    pub fn publish(&self, caller: &Caller, options: Publish) -> Result<Option<Publication>> {
        let Some(share) = self.code_share(caller)? else { return Ok(None) };
        let (workspace, mut target) = self.indexable(caller, false)?;
        target.is_working_tree = false;
        let publish = |_| {
            sync::code::publish(
                &mut Client::connect(self.home())?,
                &share.name,
                &workspace,
                &target,
                &self.index_of(&workspace),
                options,
            )
        };
        target.head.commit.as_ref().map(publish).transpose()
    }

    /// For hooks: a job publishes, and we wait only long enough to hear a quick refusal.
    pub fn publish_briefly(&self, caller: &Caller, allow_removals: bool) -> Result<()> {
        if self.code_share(caller)?.is_none() {
            return Ok(());
        }
        let mut job = own_job("finish-index")?;
        job.args(allow_removals.then_some("--allow-removals")).current_dir(self.indexable(caller, false)?.0.root);
        match detach_and_watch(&mut job, BRIEFLY)? {
            Some((3, words)) => Err(SignedOut(words).into()),
            Some((1 | 2, words)) => Err(anyhow!(words)),
            _ => Ok(()),
        }
    }
}
