//! remem: memory for coding agents.
//!
//! The modules are listed from the faces down to the machine. Each imports only those below it; `docs/architecture.md` says why.

pub mod cli;

pub mod app;
pub mod serve;

pub mod hooks;
pub mod mcp;

pub mod render;

pub mod ops;

pub mod hosts;
pub mod ledger;
pub mod sync;

pub mod team;

pub mod launcher;

pub mod transfer;

pub mod search;

pub mod code;
pub mod meaning;
pub mod memory;
pub mod sessions;

pub mod project;

pub mod store;

pub mod text;

pub mod system;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
