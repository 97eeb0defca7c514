//! The hosts' side: editing their configuration, and the traces that their hook calls leave.
//!
//! A change is planned as whole new file texts first, so `--dry-run` shows exactly what would be written, and one file
//! that will not parse stops them all. Ours is only ever appended to the user's, and Codex's trust is never written.

pub mod activity;
mod change;
pub mod git_hooks;
pub mod hooks;
mod json;
pub mod plan;
pub mod pulse;
pub mod rule;
pub mod server;

pub use change::Change;
