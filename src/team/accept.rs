//! The server's side of a push: what a member may change, and what follows from it.

use anyhow::Result;

use super::{
    Change, Member, Role, Share,
    change::{self, checked, shared_state},
    merge::merge,
    protocol::Refusal,
};
use crate::{
    memory::{capture::settle_topic, govern::Action, revision::Revision},
    refuse,
    store::{
        Writer,
        index::Scope,
        record::{Record, Status, is_forgotten},
    },
    system::error::Refused,
    transfer::Entry,
};

/// One member's push to one project.
pub struct Acceptance<'a> {
    pub project: Scope,
    pub member: &'a Member,
    /// Everyone in the workspace.
    pub members: &'a [Member],
}

impl Acceptance<'_> {
    /// A change that is turned down holds up no other. Pushing the same twice changes nothing more.
    pub fn accept(&self, writer: &mut Writer, change: Change) -> Result<Option<Refusal>> {
        let id = change.key("");
        match self.take(writer, &id, change) {
            Err(error) if error.is::<Refused>() => Ok(Some(Refusal { id, reason: error.to_string() })),
            outcome => outcome.map(|()| None),
        }
    }

    fn take(&self, writer: &mut Writer, id: &str, change: Change) -> Result<()> {
        match (change, Record::with_id(writer, id)?) {
            (Change::Forgotten(_), None) => Ok(()),
            (Change::Forgotten(_), Some(stored)) => {
                self.member.check_may_forget(&stored).and_then(|()| Action::Forget.apply(writer, &stored).map(drop))
            }
            (Change::Memory(_), None) if is_forgotten(writer, id)? => Ok(()),
            (Change::Memory(state), None) => self.add(writer, checked(*state)?),
            (Change::Memory(_), Some(stored)) if stored.project != self.project => {
                let name = Share::of(writer, stored.project)?.unwrap_or_default().name;
                refuse!(
                    "the team has it in {name}. Share under that name, or forget it, which erases it there. If the whole of {name} is a mistake, the server's operator can drop {name}"
                )
            }
            (Change::Memory(state), Some(stored)) => revise(writer, self.member, &stored, checked(*state)?),
            _ => refuse!("only memories are shared"),
        }
    }

    fn add(&self, writer: &mut Writer, mut state: Entry) -> Result<()> {
        let (memory, Member { name, role }) = (&mut state.record, self.member);
        // After a restore, members bring back each other's memories. Only an admin is believed on who wrote the words.
        if !self.members.iter().any(|other| other.name != *name && memory.author.as_ref() == Some(&other.name)) {
            (memory.author, memory.editor) = (Some(name.clone()), None);
        } else if *role != Role::Admin {
            memory.editor = Some(name.clone());
        }
        memory.project = self.project;
        settle_topic(writer, memory)?;
        change::insert(writer, self.project, state)
    }
}

fn revise(writer: &mut Writer, member: &Member, stored: &Record, mut state: Entry) -> Result<()> {
    let is_edited = !Revision::of(&state.record).says_the_same(&Revision::of(stored));
    state.record.editor = if is_edited {
        Some(member.name.clone()).filter(|name| stored.author.as_ref() != Some(name))
    } else {
        stored.editor.clone()
    };
    let before = shared_state(writer, stored)?;
    let merged = merge(before.clone(), &state);
    change::update(writer, stored, &before, merged)?;
    settle(writer, stored, Record::named(writer, &stored.id)?)
}

/// Two members may each have replaced the other's choice. Then the later one holds, whichever arrives first.
fn settle(writer: &mut Writer, before: &Record, memory: Record) -> Result<()> {
    let successor = memory.superseded_by.as_ref().map(|id| Record::with_id(writer, id)).transpose()?.flatten();
    let (old, restated_at) = match successor.filter(|other| other.superseded_by.as_ref() == Some(&memory.id)) {
        Some(other) if memory.restated_at < other.restated_at => (memory, other.restated_at),
        Some(other) => (other, memory.restated_at),
        None if memory.status == Status::Current
            && (before.status, &before.topic) != (memory.status, &memory.topic) =>
        {
            (memory.clone(), memory.restated_at)
        }
        None => return Ok(()),
    };
    let mut new = Record { status: Status::Current, superseded_by: None, restated_at, ..old.clone() };
    settle_topic(writer, &mut new)?;
    writer.update(&old, &new)
}
