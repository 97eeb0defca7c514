//! Drives the built binaries as users and hosts do, each test in a home of its own.

mod activation;
mod backfill;
mod code;
mod downloads;
mod exchange;
mod faults;
mod hooks;
mod hosts;
mod identity;
mod launcher;
mod meaning;
mod memory;
mod moving;
mod privacy;
mod protocol;
mod questions;
mod releasing;
mod search;
mod shim;
mod support;
mod team;
mod updates;
