//! Retiring, restoring, pinning and forgetting.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::capture::make_current;
use crate::{
    refuse,
    store::{
        Writer,
        record::{Record, Status},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Retire,
    Restore,
    Forget,
    Pin,
    Unpin,
}

impl Action {
    /// Refuses what the action cannot do to this record.
    pub fn check(self, record: &Record) -> Result<()> {
        match self {
            Self::Pin if !record.kind.is_memory() => {
                refuse!("#{} is a session {}; save what it says as a memory and pin that", record.id, record.kind)
            }
            Self::Pin if record.status != Status::Current => {
                refuse!("#{} is {}; restore it first", record.id, record.status)
            }
            _ => Ok(()),
        }
    }

    /// Returns the memories that a restored one replaced. After forgetting, the caller scrubs the store.
    pub fn apply(self, writer: &mut Writer, old: &Record) -> Result<Vec<Record>> {
        let mut new = old.clone();
        let mut replaced = Vec::new();
        match self {
            Self::Forget => {
                writer.delete(old)?;
                writer.bury(&old.id)?;
                return writer.ask_for_scrub().map(|()| replaced);
            }
            Self::Retire => (new.status, new.pinned) = (Status::Retired, false),
            Self::Restore => replaced = make_current(writer, &mut new, Vec::new())?,
            Self::Pin | Self::Unpin => new.pinned = self == Self::Pin,
        }
        writer.update(old, &new)?;
        Ok(replaced)
    }
}
