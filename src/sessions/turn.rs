//! A turn: what was asked, how the agent took it, what it did, and how that ended.

use std::fmt;

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::{
    store::{index::Doc, record::Record},
    text::time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Speaker {
    User,
    /// The agent that briefs a subagent.
    Agent,
    Assistant,
    /// One message stands for all of a turn's commands and edits.
    Actions,
}

impl Speaker {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn said(self, message: &Record) -> bool {
        message.speaker.as_deref() == Some(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Action {
    Command {
        command: String,
        exit: Option<i64>,
        /// The end of its output, if it failed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    Change {
        file: String,
    },
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Change { file } => write!(out, "changed {file}"),
            Self::Command { command, exit: None, .. } => write!(out, "$ {command}"),
            Self::Command { command, exit: Some(exit), error: None } => write!(out, "$ {command} (exit {exit})"),
            Self::Command { command, exit: Some(exit), error: Some(error) } => {
                write!(out, "$ {command} (exit {exit}: {error})")
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Completed,
    /// Its last command failed.
    Failed,
    Interrupted,
    /// It has no closing reply.
    Unfinished,
}

#[derive(Debug, Serialize)]
pub struct Turn {
    pub at: Time,
    pub request: Option<Record>,
    /// What the agent said before it first acted.
    pub understanding: Option<Record>,
    pub actions: Vec<Action>,
    pub result: Option<Record>,
    pub outcome: Outcome,
}

impl Turn {
    /// The turns within a session's last `messages` messages, in order.
    pub fn latest(db: &Connection, session: i64, messages: u32) -> Result<Vec<Self>> {
        let (summary, last) = Doc::span(session);
        let mut records = Record::select(
            db,
            "key > ? AND key <= ? AND status = 'current' ORDER BY key DESC LIMIT ?",
            (summary, last, messages),
        )?;
        records.reverse();
        Ok(records.chunk_by(in_one_turn).map(Self::of).collect())
    }

    /// The turns in about `messages` messages after the key `after`, and the key to go on after if there are more.
    pub fn page(db: &Connection, after: Doc, messages: u32) -> Result<(Vec<Self>, Option<Doc>)> {
        let records = Record::select(
            db,
            "key > ? AND key <= ? AND status = 'current' ORDER BY key LIMIT ?",
            (after, Doc::span(after.group()).1, messages),
        )?;
        let (mut turns, is_full): (Vec<&[Record]>, _) =
            (records.chunk_by(in_one_turn).collect(), records.len() == messages as usize);
        // The last turn may be cut short, so it opens the next page.
        turns.truncate(turns.len() - usize::from(is_full && turns.len() > 1));
        let next = turns.last().and_then(|turn| turn.last()).filter(|_| is_full).map(|last| last.key);
        Ok((turns.into_iter().map(Self::of).collect(), next))
    }

    fn of(messages: &[Record]) -> Self {
        let request =
            messages.iter().find(|message| !Speaker::Assistant.said(message) && !Speaker::Actions.said(message));
        let first_action = messages.iter().position(|message| Speaker::Actions.said(message));
        let understanding =
            messages[..first_action.unwrap_or(0)].iter().find(|message| Speaker::Assistant.said(message));
        let result = messages.last().filter(|message| Speaker::Assistant.said(message));
        let details = || messages.iter().filter_map(|message| message.detail.as_ref());
        let actions: Vec<Action> =
            details().filter_map(|detail| Vec::deserialize(detail.get("actions")?).ok()).flatten().collect();
        let last_exit = actions
            .iter()
            .rev()
            .find_map(|action| if let Action::Command { exit, .. } = action { *exit } else { None });
        let outcome = match (details().any(|detail| detail["interrupted"] == true), result, last_exit) {
            (true, ..) => Outcome::Interrupted,
            (_, None, _) => Outcome::Unfinished,
            (.., None | Some(0)) => Outcome::Completed,
            _ => Outcome::Failed,
        };
        Self {
            at: messages[0].created_at,
            request: request.cloned(),
            understanding: understanding.cloned(),
            actions,
            result: result.cloned(),
            outcome,
        }
    }
}

/// Imported messages have no turn numbers. There, a turn is a message and the assistant's reply.
fn in_one_turn(earlier: &Record, later: &Record) -> bool {
    earlier.turn == later.turn
        && (later.turn.is_some() || (Speaker::Assistant.said(later) && !Speaker::Assistant.said(earlier)))
}
