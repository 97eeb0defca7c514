//! Each operation that spans features, once. The CLI, the MCP server, the hooks and the app all call these.
//!
//! A request type is also the operation's CLI arguments and its tool schema, so its doc comments are read by users and agents.

pub mod capture;
pub mod code;
pub mod context;
pub mod doctor;
pub mod embed;
pub mod govern;
pub mod index;
pub mod ingest;
mod models;
pub mod overview;
mod place;
pub mod projects;
pub mod read;
pub mod review;
pub mod search;
pub mod sharing;
mod shown;
pub mod status;
pub mod timeline;
pub mod transfer;
pub mod why;
pub mod workstream;

use std::{
    cell::RefCell,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer};

pub use self::{
    place::{Caller, Place},
    shown::Shown,
};
use crate::{
    meaning::Vectors,
    memory::MAX_TEXT_BYTES,
    store::{PATIENCE, Store, index::Doc},
    sync,
    system::home::Home,
};

pub struct Remem {
    pub store: Store,
    vectors: Arc<Mutex<Vectors>>,
    tallies: RefCell<overview::Tallies>,
    /// Memories, by key and time of last edit, that review has found to repeat no older one.
    unique: RefCell<FxHashSet<(Doc, i64)>>,
}

impl Remem {
    pub fn open(home: &Home) -> Result<Self> {
        Self::open_within(home, PATIENCE)
    }

    /// `patience` is how long to wait for another writer.
    pub fn open_within(home: &Home, patience: Duration) -> Result<Self> {
        Ok(Self {
            store: Store::open(home, patience)?,
            vectors: Arc::default(),
            tallies: RefCell::default(),
            unique: RefCell::default(),
        })
    }

    /// For a server with several connections to one store, so that it holds the vectors once.
    pub fn open_with(home: &Home, vectors: Arc<Mutex<Vectors>>) -> Result<Self> {
        Ok(Self { vectors, ..Self::open(home)? })
    }

    /// Starts the background jobs that are due. Every face calls it, since there is no daemon to.
    pub fn nudge(&self) {
        sync::nudge(&self.store);
        let _ = self.store.resume_scrub();
    }

    pub fn home(&self) -> &Home {
        self.store.home()
    }
}

/// Agents often pass one string where a list is asked for.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(one) => Ok(Some(one).filter(|one| !one.trim().is_empty()).into_iter().collect()),
        many => serde_json::from_value(many).map_err(serde::de::Error::custom),
    }
}

/// The most hits that one answer lists.
pub const MAX_LIMIT: usize = 100;

fn checked_limit(limit: Option<usize>, default: usize) -> Result<usize> {
    match limit.unwrap_or(default) {
        0 => crate::refuse!("limit must be between 1 and {MAX_LIMIT}"),
        limit => Ok(limit.min(MAX_LIMIT)),
    }
}

fn checked_query(query: &str) -> Result<&str> {
    if query.trim().is_empty() {
        crate::refuse!("the query is empty; ask a question, or give an identifier or error text");
    } else if query.len() > MAX_TEXT_BYTES {
        crate::refuse!(
            "the query is too long: {} bytes, and the limit is {MAX_TEXT_BYTES}. Keep its most telling lines",
            query.len()
        );
    }
    Ok(query)
}
