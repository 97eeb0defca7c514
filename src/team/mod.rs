//! What a team's server and its members' machines have in common.
//!
//! Each keeps an ordinary store. A write to a shared project leaves a note in the [`outbox`]; the note becomes a
//! [`Change`], which holds a memory's whole state; and [`merge`] makes two states one without losing any text.

pub mod accept;
pub mod change;
mod merge;
pub mod outbox;
pub mod protocol;
mod share;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::{change::Change, share::Share};
use crate::{refuse, store::record::Record, text::clip};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    PartialOrd,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Searches and reads
    #[default]
    Reader,
    /// Also saves, edits and retires, and forgets their own memories
    Member,
    /// Also forgets anyone's
    Admin,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    /// What they may do through this sign-in, which a read-only grant lowers.
    pub role: Role,
}

impl Member {
    pub fn may_write(&self) -> bool {
        self.role > Role::Reader
    }

    /// A memory without an author has not left this machine yet.
    pub fn check_may_forget(&self, memory: &Record) -> Result<()> {
        match &memory.author {
            Some(author) if *author != self.name && self.role != Role::Admin => {
                refuse!(
                    "#{} is {author}'s, and only its author or an admin can forget it; retire it instead",
                    memory.id
                )
            }
            _ => Ok(()),
        }
    }
}

/// The name of a workspace, member or project. Names are in lower case, so that no two differ only by case.
pub fn checked_name(what: &str, typed: &str) -> Result<String> {
    let name = typed.trim().to_lowercase();
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-@+".contains(c));
    if !is_plain || name.len() > 100 || !name.starts_with(char::is_alphanumeric) {
        refuse!(
            "{:?} cannot name a {what}; use up to 100 letters, digits and . _ - @ +, starting with a letter or digit",
            clip(typed, 60)
        );
    }
    Ok(name)
}
