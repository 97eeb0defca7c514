//! Drives the built binaries as users and hosts do, each test in a home of its own.

mod activation;
mod backfill;
mod code;
mod downloads;
mod exchange;
mod faults;
mod fuzzing;
mod hooks;
mod hosts;
mod identity;
mod launcher;
mod limits;
mod manual;
mod meaning;
mod memory;
mod moving;
mod privacy;
mod protocol;
mod questions;
mod releasing;
mod search;
mod shim;
#[cfg(target_os = "linux")]
mod soak;
mod stores;
mod support;
mod team;
mod updates;
