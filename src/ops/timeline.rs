//! What happened, in order.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Remem, Shown, checked_limit};
use crate::{
    store::{
        index::Doc,
        record::{Kind, Record},
    },
    text::{period::Period, time::Time},
};

/// A captured session shows as its summary. Imported ones have none, so they show as their messages.
const LANDMARKS: &str =
    "project = ? AND updated_at >= ? AND updated_at < ? AND status = 'current' AND (kind != 'message' OR turn IS NULL)";

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    /// An id or a date
    #[arg(long, value_name = "ID|DATE")]
    pub around: Option<String>,
    #[arg(long, value_name = "DATE", help = "The first day to include: 2026-03-01, or \"last week\"")]
    pub since: Option<String>,
    #[arg(long, value_name = "DATE", help = "The last day to include")]
    pub until: Option<String>,
    #[arg(long, help = "How many records: 20 by default, at most 100")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Events {
    /// Oldest first.
    pub records: Vec<Shown>,
}

impl Remem {
    pub fn timeline(&self, caller: &Caller, request: &Timeline) -> Result<Events> {
        let (place, limit) = (self.place(caller)?, checked_limit(request.limit, 20)?);
        let period = Period::between(request.since.as_deref(), request.until.as_deref())?;
        let (db, here) = (&self.store, place.key());
        let both_sides = |condition: &str, order: &str, project: i64, [start, middle, end]: [i64; 3]| {
            let side = |from: i64, to: i64, direction: &str| {
                Record::select(
                    db,
                    &format!("{condition} ORDER BY {order} {direction}, key {direction} LIMIT {limit}"),
                    (project, from, to),
                )
            };
            let (mut before, mut after) = (side(start, middle, "DESC")?, side(middle, end, "ASC")?);
            before.truncate((limit / 2).max(limit - after.len()));
            after.truncate(limit - before.len());
            anyhow::Ok(before.into_iter().rev().chain(after).collect())
        };
        let at_time = |project, time: Time| {
            both_sides(
                LANDMARKS,
                "updated_at",
                project,
                [period.start.0, time.clamp(period.start, period.end).0, period.end.0],
            )
        };
        let records = match request.around.as_deref().map(|around| (Record::named(db, around), Time::parse(around))) {
            None => at_time(here, period.end)?,
            Some((Ok(message), _)) if message.kind == Kind::Message => {
                let (summary, last) = Doc::span(message.key.group());
                both_sides(
                    "+project = ? AND key >= ? AND key < ? AND status = 'current'",
                    "key",
                    message.project,
                    [summary.0 + 1, message.key.0, last.0],
                )?
            }
            Some((Ok(record), _)) => at_time(record.project, record.updated_at)?,
            Some((_, Ok(time))) => at_time(here, time)?,
            Some((Err(unknown), _)) => {
                return Err(unknown.context("`around` takes an id, or a date such as 2026-03-01"));
            }
        };
        Ok(Events { records: self.show(&place, records)? })
    }
}
