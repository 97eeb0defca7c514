//! The server's side of a push: what a member may change, and what follows from it.

use anyhow::Result;

use super::{
    Change, Member,
    change::{self, checked, shared_state},
    merge::merge,
    protocol::{Pushed, Refusal},
};
use crate::{
    memory::{
        capture::{make_current, settle_topic},
        govern::Action,
        revision::Revision,
    },
    store::{
        Writer,
        index::Scope,
        record::{Record, Status, is_forgotten},
    },
    system::error::Refused,
    transfer::Entry,
};

/// A change that is turned down holds up no other. Pushing the same twice changes nothing more.
pub fn accept(writer: &mut Writer, project: Scope, member: &Member, pushed: Pushed) -> Result<Option<Refusal>> {
    let id = pushed.change.key("");
    let stored = Record::with_id(writer, &id)?;
    let outcome = match (pushed.change, &stored) {
        (_, Some(stored)) if stored.project != project => {
            Err(Refused("the team has it in another project".into()).into())
        }
        (Change::Forgotten(_), None) => Ok(()),
        (Change::Forgotten(_), Some(stored)) => {
            member.check_may_forget(stored).and_then(|()| Action::Forget.apply(writer, stored).map(drop))
        }
        (Change::Memory(_), None) if is_forgotten(writer, &id)? => Ok(()),
        (Change::Memory(state), None) => checked(*state).and_then(|state| add(writer, project, member, state)),
        (Change::Memory(state), Some(stored)) => {
            checked(*state).and_then(|state| revise(writer, member, stored, state, pushed.restated))
        }
        _ => Err(Refused("only memories are shared".into()).into()),
    };
    match outcome {
        Err(error) if error.is::<Refused>() => {
            let kept = stored.filter(|stored| stored.project == project).map(|stored| shared_state(writer, &stored));
            Ok(Some(Refusal {
                id,
                reason: error.to_string(),
                kept: kept.transpose()?.map(|kept| Change::Memory(kept.into())),
            }))
        }
        outcome => outcome.map(|()| None),
    }
}

fn add(writer: &mut Writer, project: Scope, member: &Member, mut state: Entry) -> Result<()> {
    let memory = &mut state.record;
    (memory.project, memory.author, memory.editor) = (project, Some(member.name.clone()), None);
    settle_topic(writer, memory)?;
    change::insert(writer, project, state)
}

fn revise(writer: &mut Writer, member: &Member, stored: &Record, mut state: Entry, restated: bool) -> Result<()> {
    let is_edited = !Revision::of(&state.record).says_the_same(&Revision::of(stored));
    state.record.editor = if is_edited {
        Some(member.name.clone()).filter(|name| stored.author.as_ref() != Some(name))
    } else {
        stored.editor.clone()
    };
    let before = shared_state(writer, stored)?;
    let merged = merge(before.clone(), &state, restated);
    let Record { status, superseded_by, topic, id, .. } = merged.record.clone();
    change::update(writer, stored, &before, merged)?;
    // Two members may each have replaced the other's choice, and then the one who speaks last is right.
    let successor = superseded_by.map(|successor| Record::with_id(writer, &successor)).transpose()?.flatten();
    let rising = match successor {
        _ if status == Status::Current && (stored.status != status || stored.topic != topic) => {
            Record::with_id(writer, &id)?
        }
        successor => successor.filter(|successor| successor.superseded_by.as_ref() == Some(&id)),
    };
    let Some(old) = rising else { return Ok(()) };
    let mut new = old.clone();
    make_current(writer, &mut new, Vec::new())?;
    writer.update(&old, &new)
}
