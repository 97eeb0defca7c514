//! Secrets that let one person do one thing once.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    db::{Db, Row, values},
    grants::Request,
    hash_of, new_secret,
};
use crate::{team::Role, text::time::Time};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Join {
        workspace: String,
        role: Role,
    },
    ResetPassword,
    /// The password was right, and the consent page is showing.
    Consent(Request),
}

pub struct Ticket {
    pub account: String,
    pub purpose: Purpose,
}

impl Ticket {
    pub fn issue(&self, db: &mut Db) -> Result<String> {
        let lifetime = match self.purpose {
            Purpose::Join { .. } => 7 * Time::DAY,
            Purpose::ResetPassword => Time::DAY,
            Purpose::Consent(_) => 10 * 60_000,
        };
        let (secret, purpose) = (new_secret(), serde_json::to_string(&self.purpose)?);
        db.run(
            "INSERT INTO tickets VALUES ($1, $2, $3, $4)",
            values![hash_of(&secret), &self.account, purpose, Time::now().0 + lifetime],
        )?;
        Ok(secret)
    }

    pub fn look_at(db: &mut Db, secret: &str) -> Result<Option<Self>> {
        Self::find(db, "SELECT account, purpose FROM tickets WHERE hash = $1 AND expires_at > $2", secret)
    }

    pub fn spend(db: &mut Db, secret: &str) -> Result<Option<Self>> {
        Self::find(db, "DELETE FROM tickets WHERE hash = $1 AND expires_at > $2 RETURNING account, purpose", secret)
    }

    fn find(db: &mut Db, sql: &str, secret: &str) -> Result<Option<Self>> {
        let read = |row: &mut Row| Ok(Self { account: row.text(), purpose: serde_json::from_str(&row.text())? });
        db.one(sql, values![hash_of(secret), Time::now()], read)?.transpose()
    }
}

impl Db {
    /// Returns how many there were.
    pub fn drop_tickets(&mut self, account: &str, is_dropped: impl Fn(&Purpose) -> bool) -> Result<usize> {
        let mut tickets =
            self.all("SELECT hash, purpose FROM tickets WHERE account = $1", values![account], |row| {
                (row.text(), row.text())
            })?;
        tickets.retain(|(_, purpose)| serde_json::from_str(purpose).is_ok_and(|purpose| is_dropped(&purpose)));
        tickets.iter().try_for_each(|(hash, _)| self.run("DELETE FROM tickets WHERE hash = $1", values![hash]))?;
        Ok(tickets.len())
    }
}
