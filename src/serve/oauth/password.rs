//! Checking a password, a limited number of times.

use anyhow::Result;
use axum::http::StatusCode;
use serde::Deserialize;

use crate::{
    ledger::accounts::is_password,
    serve::{Failure, Server, guard::Sender},
};

/// The tight limit is for one name from one address, so that a stranger cannot lock a member out with a few guesses.
const FOR_PAIR: i64 = 10;
const FOR_ACCOUNT: i64 = 100;
const FOR_SENDER: i64 = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    pub name: String,
    pub password: String,
}

impl Server {
    pub fn check_password(&self, account: &str, password: &str, Sender(sender): &Sender) -> Result<()> {
        let pair = format!("{sender} as {account}");
        // An attempt counts before it is checked, or many at once would all get through.
        let hash = self.ledger.write(|db| {
            let is_allowed = db.attempt(&format!("from {sender}"))? <= FOR_SENDER
                && db.attempt(&pair)? <= FOR_PAIR
                && db.attempt(account)? <= FOR_ACCOUNT;
            is_allowed.then(|| db.password_of(account)).transpose()
        })?;
        if !is_password(password, hash.ok_or_else(Failure::too_many)?.as_deref()) {
            return Err(
                Failure::new(StatusCode::FORBIDDEN, "access_denied", "The name or the password is wrong.").into()
            );
        }
        self.ledger.write(|db| db.forget_attempts(&pair).and_then(|()| db.forget_attempts(account)))
    }
}
