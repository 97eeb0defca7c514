//! Turning either host's events into turns of messages that are ready to store.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Cursor, clean};
use crate::{
    sessions::{Action, Speaker},
    store::{
        id,
        record::{Kind, Record},
    },
    text::{one_line, redact::redact, terms::Terms},
};

/// A longer turn keeps its first and last actions.
const MAX_ACTIONS: usize = 200;

pub struct Message {
    pub record: Record,
    pub terms: Terms,
    /// The id that it has if it was first read from a source without the host's ids.
    pub alias: Option<String>,
}

#[derive(Default)]
pub struct ReadTurn {
    pub messages: Vec<Message>,
    pub changed_files: Vec<String>,
    /// Whether a capture came back with a receipt.
    pub has_receipt: bool,
    /// How many turns the user withdrew, counting back from this one.
    pub withdrawn: u32,
    /// Where it worked, if not where the session started.
    pub visited: Vec<PathBuf>,
}

struct Call {
    id: String,
    /// `None` for a capture.
    action: Option<Action>,
    has_ended: bool,
}

#[derive(Default)]
pub struct Builder {
    pub cursor: Cursor,
    /// The cursor from before the open turn.
    pub checkpoint: Cursor,
    pub finished: Vec<ReadTurn>,
    turn: ReadTurn,
    calls: Vec<Call>,
    /// Where among the messages the actions go.
    actions_at: Option<(usize, Record)>,
    /// A slash command and its id. It becomes a request once the agent acts on it; the host answers the others itself.
    command: Option<(Option<String>, String)>,
    /// Whether the last thing in the turn ended it.
    is_at_rest: bool,
}

impl Builder {
    pub fn new(cursor: Cursor) -> Self {
        Self { checkpoint: cursor.clone(), cursor, is_at_rest: true, ..Self::default() }
    }

    /// `host_id` is the host's id for this message or its turn.
    pub fn prompt(&mut self, host_id: Option<&str>, raw: &str) {
        self.cursor.is_machinery |= self.cursor.turn.is_none() && clean::briefs_a_summariser(raw);
        if let Some(command) = clean::slash_command(raw) {
            self.command = Some((host_id.map(str::to_owned), command));
        }
        let Some(text) = clean::message(raw) else { return };
        self.command = None;
        // Codex writes most messages twice.
        if matches!(&self.turn.messages[..], [only] if only.record.text == text && !Speaker::Assistant.said(&only.record))
            && self.calls.is_empty()
            && !self.is_at_rest
        {
            return;
        }
        self.close_turn();
        self.checkpoint = self.cursor.clone();
        self.cursor.chain = id::derived(&[&self.cursor.chain, gist(&text)]);
        let id = host_id.map_or_else(|| self.cursor.chain.clone(), |host_id| id::derived(&[host_id, gist(&text)]));
        self.cursor.turn = Some(id.clone());
        let speaker = if self.cursor.parent.is_some() { Speaker::Agent } else { Speaker::User };
        self.push(self.message(speaker, id, text), Some(self.cursor.chain.clone()));
        self.is_at_rest = false;
    }

    /// The host has woken the agent after its turn was over, as for a finished background task.
    pub fn resume(&mut self, host_id: &str) {
        if self.is_at_rest && self.cursor.turn.is_some() {
            self.close_turn();
            self.cursor.turn = Some(id::derived(&[host_id]));
        }
    }

    pub fn visit(&mut self, directory: PathBuf) {
        if self.cursor.directory.as_ref() != Some(&directory) && self.turn.visited.last() != Some(&directory) {
            self.turn.visited.push(directory);
        }
    }

    fn act_on_command(&mut self) {
        if let Some((host_id, command)) = self.command.take() {
            self.prompt(host_id.as_deref(), &command);
        }
    }

    pub fn reply(&mut self, host_id: Option<&str>, speaker: Speaker, raw: &str) {
        let Some(text) = clean::message(raw) else { return };
        self.act_on_command();
        self.is_at_rest = true;
        if self.turn.messages.iter().rev().take(8).all(|said| said.record.text != text || !speaker.said(&said.record)) {
            let [by_turn, by_chain] = self.ids_in_turn(&text);
            let (id, alias) =
                host_id.map_or((by_turn.clone(), by_chain), |host_id| (id::derived(&[host_id, gist(&text)]), by_turn));
            self.push(self.message(speaker, id, text), Some(alias));
        }
    }

    pub fn command(&mut self, call: &str, command: &str) {
        self.start(call, Some(Action::Command { command: one_line(&redact(command), 300), exit: None, error: None }));
    }

    pub fn change(&mut self, call: &str, file: &str) {
        let path = Path::new(self.cursor.directory.as_deref().unwrap_or(Path::new(""))).join(file);
        self.start(call, Some(Action::Change { file: one_line(&redact(&path.to_string_lossy()), 500) }));
    }

    pub fn capture(&mut self, call: &str) {
        self.start(call, None);
    }

    fn start(&mut self, id: &str, action: Option<Action>) {
        self.act_on_command();
        let is_same =
            |call: &Call| call.id == id && (call.action == action || !matches!(action, Some(Action::Change { .. })));
        if self.calls.iter().rev().take(MAX_ACTIONS).any(is_same) {
            return;
        } else if action.is_some() && self.actions_at.is_none() {
            self.actions_at =
                Some((self.turn.messages.len(), self.message(Speaker::Actions, String::new(), String::new())));
        }
        self.calls.push(Call { id: id.to_owned(), action, has_ended: false });
        self.is_at_rest = false;
    }

    pub fn is_waiting_for(&self, id: &str) -> bool {
        self.calls.iter().rev().take(MAX_ACTIONS).any(|call| call.id == id && !call.has_ended)
    }

    /// A call's result. `status` is `None` for a command that is still running.
    pub fn end(&mut self, id: &str, status: Option<i64>, output: &str) {
        let has_failed = status.is_some_and(|status| status != 0);
        for call in self.calls.iter_mut().rev().take(MAX_ACTIONS).filter(|call| call.id == id && !call.has_ended) {
            call.has_ended = status.is_some();
            match &mut call.action {
                Some(Action::Command { exit, error, .. }) => {
                    (*exit, *error) = (status, has_failed.then(|| last_words(output)).flatten())
                }
                Some(Action::Change { .. }) if has_failed => call.action = None,
                Some(Action::Change { .. }) => {}
                None => self.turn.has_receipt |= !has_failed && output.lines().any(|line| line.starts_with('#')),
            }
        }
    }

    pub fn interrupt(&mut self) {
        self.turn
            .messages
            .first_mut()
            .into_iter()
            .for_each(|first| first.record.detail = Some(json!({ "interrupted": true })));
        self.is_at_rest = true;
    }

    pub fn withdraw(&mut self, turns: u32) {
        self.turn.withdrawn += turns;
    }

    pub fn finish(&mut self, final_reply: Option<&str>) -> Vec<ReadTurn> {
        // The transcript can lag behind the hook. If it does, the turn is read again next time.
        let is_over = self.is_at_rest && self.command.is_none();
        if let Some(reply) = final_reply.filter(|_| !self.turn.messages.is_empty()) {
            self.reply(None, Speaker::Assistant, reply);
        }
        self.close_turn();
        if is_over {
            self.checkpoint = self.cursor.clone();
        }
        if self.cursor.is_machinery { Vec::new() } else { std::mem::take(&mut self.finished) }
    }

    fn close_turn(&mut self) {
        let mut actions: Vec<Action> = Vec::new();
        for action in std::mem::take(&mut self.calls).into_iter().filter_map(|call| call.action) {
            match &action {
                Action::Change { file }
                    if self.turn.changed_files.len() == MAX_ACTIONS || self.turn.changed_files.contains(file) =>
                {
                    continue;
                }
                Action::Change { file } => self.turn.changed_files.push(file.clone()),
                Action::Command { .. } => {}
            }
            actions.push(action);
        }
        if actions.len() > MAX_ACTIONS {
            actions.drain(MAX_ACTIONS / 2..actions.len() - MAX_ACTIONS / 2);
        }
        if let Some(((at, record), first)) = self.actions_at.take().zip(actions.first()) {
            let (Action::Command { command: name, .. } | Action::Change { file: name }) = first;
            let [id, alias] = self.ids_in_turn(&format!("actions {name}"));
            let here = self
                .cursor
                .directory
                .as_deref()
                .map(|directory| format!("{}/", directory.display()))
                .unwrap_or_default();
            for action in &mut actions {
                if let Action::Change { file } = action {
                    *file = file.strip_prefix(&here).unwrap_or(file).to_owned();
                }
            }
            let text = actions.iter().map(Action::to_string).collect::<Vec<_>>().join("\n");
            self.push(Record { id, text, detail: Some(json!({ "actions": actions })), ..record }, Some(alias));
            self.turn.messages[at..].rotate_right(1);
        }
        let turn = std::mem::take(&mut self.turn);
        self.finished.extend((!turn.messages.is_empty() || turn.withdrawn > 0).then_some(turn));
    }

    fn ids_in_turn(&self, text: &str) -> [String; 2] {
        [self.cursor.turn.as_ref().unwrap_or(&self.cursor.chain), &self.cursor.chain]
            .map(|turn| id::derived(&[turn, "in turn", gist(text)]))
    }

    fn message(&self, speaker: Speaker, id: String, text: String) -> Record {
        let Cursor { time, branch, .. } = &self.cursor;
        let speaker = Some(speaker.name().to_owned());
        Record {
            id,
            kind: Kind::Message,
            speaker,
            text,
            branch: branch.clone(),
            created_at: *time,
            updated_at: *time,
            ..Record::default()
        }
    }

    fn push(&mut self, record: Record, alias: Option<String>) {
        self.turn.messages.push(Message {
            terms: record.terms(),
            alias: alias.filter(|alias| *alias != record.id),
            record,
        });
    }
}

/// Enough of a text to tell it from the others of its turn.
fn gist(text: &str) -> &str {
    &text[..text.floor_char_boundary(1000)]
}

/// The end of a failed command's output, where the error usually is.
fn last_words(output: &str) -> Option<String> {
    let output = redact(output);
    let end = &output[output.ceil_char_boundary(output.trim_end().len().saturating_sub(240))..];
    let whole_lines =
        end.split_once('\n').map(|(_, rest)| rest).filter(|rest| end.len() < output.len() && !rest.trim().is_empty());
    Some(one_line(whole_lines.unwrap_or(end), 240)).filter(|words| !words.is_empty())
}
