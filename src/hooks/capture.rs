//! Stop, and catching up on what an earlier hook had to skip.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::Hook;
use crate::{
    hosts::{
        activity::{Injection, Pending},
        pulse::{CAPTURE, Pulse},
    },
    ops::{
        Remem,
        ingest::{Ingested, Source},
    },
    sessions::discover,
    store,
    system::{
        files::Lock,
        process::{leave_running, own_job},
    },
    text::time::Time,
};

/// How long a hook reads before it leaves the rest to a job in the background.
const INLINE: Duration = Duration::from_millis(250);
const IN_BACKGROUND: Duration = Duration::from_secs(300);

const ASK_FOR_CAPTURE: &str = "This turn changed files and saved nothing. If it settled a decision, fix or lesson that a later session needs, \
    save it with agent_capture. If not, just finish.";

impl Hook {
    pub(super) fn stop(&self) -> Result<Option<Value>> {
        let pending = self.leave_pending()?;
        let Some((remem, place)) = self.open()? else {
            pending.into_iter().for_each(|(pending, _)| pending.clear());
            return Ok(None);
        };
        place
            .workspace
            .iter()
            .filter(|workspace| remem.has_index(workspace))
            .for_each(|workspace| remem.index_in_background(workspace, None));
        let Some((pending, source)) = pending else { return Ok(None) };
        let ingested =
            read(&remem, pending, &source, self.payload.last_assistant_message.as_deref(), Instant::now() + INLINE)?;
        self.catch_up(&remem)?;
        let may_ask =
            self.settings.ask_for_capture && self.payload.stop_hook_active != Some(true) && ingested.is_complete;
        let Some((turn, mut log)) =
            ingested.unsaved_turn.filter(|_| may_ask).and_then(|turn| Some((turn, self.injections()?)))
        else {
            return Ok(None);
        };
        if log.past.iter().any(|injection| injection.digest == turn) {
            return Ok(None);
        }
        log.add(&Injection { at: Time::now(), digest: turn, ..Injection::default() })?;
        Ok(Some(json!({ "decision": "block", "reason": ASK_FOR_CAPTURE })))
    }

    pub(super) fn leave_pending(&self) -> Result<Option<(Pending, Source)>> {
        let Some(path) = &self.payload.transcript_path else { return Ok(None) };
        let source = Source { host: self.host, path: std::path::absolute(path)?, directory: self.payload.cwd.clone() };
        Ok(Some((Pending::leave(&self.home, &source.path, &source)?, source)))
    }

    /// Returns how many messages were new.
    pub(super) fn catch_up(&self, remem: &Remem) -> Result<usize> {
        let deadline = Instant::now() + INLINE;
        let messages = read_pending(remem, deadline)?;
        if Instant::now() >= deadline {
            leave_running(&mut own_job("catch-up")?)?;
        }
        Ok(messages)
    }
}

/// The background job.
pub fn catch_up(remem: &Remem) -> Result<()> {
    read_pending(remem, Instant::now() + IN_BACKGROUND).map(drop)
}

fn read_pending(remem: &Remem, deadline: Instant) -> Result<usize> {
    let mut waiting = Pending::all::<Source>(remem.home()).peekable();
    let Some(_alone) = waiting.peek().map(|_| Lock::attempt(&remem.home().lock("catch-up"))).transpose()?.flatten()
    else {
        return Ok(0);
    };
    let mut messages = 0;
    for (pending, source) in waiting.take_while(|_| Instant::now() < deadline) {
        match read(remem, pending, &source, None, deadline) {
            Ok(ingested) => messages += ingested.messages,
            Err(error) if store::error_code(&error).is_some() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(messages)
}

/// The note stays if the store failed or time ran out. A transcript that cannot be read would fail again, so its note goes.
fn read(
    remem: &Remem,
    pending: Pending,
    source: &Source,
    final_reply: Option<&str>,
    deadline: Instant,
) -> Result<Ingested> {
    let outcome = remem.ingest(source, final_reply, Some(deadline)).and_then(|mut ingested| {
        for path in discover::subagents_of(&source.path) {
            ingested.is_complete &= Instant::now() < deadline
                && remem.ingest(&Source { path, ..source.clone() }, None, Some(deadline))?.is_complete;
        }
        Ok(ingested)
    });
    if outcome.as_ref().map_or_else(|error| store::error_code(error).is_none(), |ingested| ingested.is_complete) {
        pending.clear();
    }
    if outcome.as_ref().is_ok_and(|ingested| ingested.messages > 0) {
        Pulse::of(remem.home(), source.host, CAPTURE).beat()?;
    }
    outcome
}
