//! Past agent sessions, taken from the hosts' transcripts with no model call.
//!
//! [`transcript`] reads a file into turns, [`ingest`] stores them as messages, and [`summary`] and [`Turn`] read
//! them back. A message's id comes from the transcript's content, never from its path, so a file that was renamed,
//! compressed, resumed or forked adds nothing twice, and what was forgotten stays out.

pub mod discover;
pub mod ingest;
mod session;
pub mod summary;
pub mod transcript;
mod turn;

pub use self::{
    session::Session,
    turn::{Action, Outcome, Speaker, Turn},
};
