//! SessionStart and UserPromptSubmit.

use anyhow::Result;
use serde_json::{Value, json};

use super::Hook;
use crate::{
    hosts::{
        activity::{self, Injection, Injections},
        hooks::Event,
    },
    render::context,
    sessions::transcript::said,
    store::id,
    text::time::Time,
};

/// Two calls this close are one event, reaching a hook that is installed twice.
const SAME_EVENT_MS: i64 = 1000;

impl Hook {
    pub(super) fn session_start(&self) -> Result<Option<Value>> {
        let Some((remem, mut place)) = self.open()? else { return Ok(None) };
        let source = self.payload.source.as_deref().unwrap_or("startup");
        let is_compacted = source == "compact";
        if is_compacted {
            let _ = self.leave_pending();
        }
        // The briefing is worth giving even if the store is too busy to catch up.
        if self.catch_up(&remem).is_ok_and(|messages| messages > 0)
            && let Some(workspace) = &place.workspace
        {
            place = remem.place_at(&workspace.directory)?;
        }
        let text = context::briefing(
            &remem.briefing(&place, self.payload.session(), is_compacted)?,
            self.settings.session_context_bytes,
        );
        let injection = Injection { is_fresh: source != "resume", ..injection_of(&text, source) };
        if let Some(mut log) = self.injections() {
            if log.past.last().is_some_and(|last| {
                last.digest == injection.digest && (injection.at.0 - last.at.0).abs() < SAME_EVENT_MS
            }) {
                return Ok(None);
            }
            let _ = log.add(&injection);
        }
        // About one start in a hundred tidies up.
        if injection.at.0 % 100 == 0 {
            activity::prune(&self.home);
        }
        Ok(Some(output(Event::SessionStart, &text)))
    }

    pub(super) fn prompt(&self) -> Result<Option<Value>> {
        let Some((remem, place)) = self.open()? else { return Ok(None) };
        // An interrupted turn has no Stop.
        let _ = self.leave_pending();
        let prompt = self.payload.prompt.as_deref().filter(|_| self.settings.prompt_recall).map(said);
        let Some(prompt) = prompt else { return Ok(None) };
        let mut log = self.injections();
        let records = remem.recall(
            &place,
            self.payload.session(),
            &prompt,
            &log.as_ref().map(Injections::given).unwrap_or_default(),
        )?;
        if records.is_empty() {
            return Ok(None);
        }
        let text = context::recalled(&records);
        log.iter_mut().for_each(|log| drop(log.add(&injection_of(&text, "prompt"))));
        Ok(Some(output(Event::Prompt, &text)))
    }

    pub(super) fn injections(&self) -> Option<Injections> {
        Injections::open(&self.home, self.payload.session_id.as_deref()?).ok()
    }
}

fn injection_of(text: &str, occasion: &str) -> Injection {
    let ids = text.lines().filter_map(|line| Some(line.strip_prefix('#')?.split(' ').next()?.to_owned())).collect();
    Injection { at: Time::now(), digest: id::derived(&[occasion, text]), ids, is_fresh: false }
}

/// Codex drops the whole output if it has a key that it does not know.
fn output(event: Event, text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event.names().0, "additionalContext": text } })
}
