//! Past agent sessions, as runs of messages.

mod session;

pub use session::Session;
