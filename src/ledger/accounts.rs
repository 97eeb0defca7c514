//! Passwords, and limits on guessing them.

use anyhow::{Result, anyhow};
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};

use super::{
    db::{Db, Row, values},
    hash_of,
};
use crate::{refuse, text::time::Time};

pub const SHORTEST_PASSWORD: usize = 10;
pub const ATTEMPT_MINUTES: i64 = 15;

pub fn hash_password(password: &str) -> Result<String> {
    if password.chars().count() < SHORTEST_PASSWORD {
        refuse!("The password is too short. Use at least {SHORTEST_PASSWORD} characters.");
    }
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(|error| anyhow!("{error}"))?.to_string())
}

/// Takes as long without a hash as with one, so that the time does not tell who has an account.
pub fn is_password(password: &str, hash: Option<&str>) -> bool {
    match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
            false
        }
    }
}

impl Db {
    /// `None` if there is no such account, and empty if it is a CI token's.
    pub fn password_of(&mut self, account: &str) -> Result<Option<String>> {
        self.one("SELECT password FROM accounts WHERE name = $1", values![account], Row::text)
    }

    /// False if the name is taken.
    pub fn create_account(&mut self, name: &str, hash: &str) -> Result<bool> {
        let sql = "INSERT INTO accounts VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING name";
        Ok(self.one(sql, values![name, hash], Row::text)?.is_some())
    }

    /// Also ends all that the old password led to.
    pub fn change_password(&mut self, account: &str, hash: &str) -> Result<()> {
        self.run("UPDATE accounts SET password = $2 WHERE name = $1", values![account, hash])?;
        self.run("DELETE FROM grants WHERE account = $1", values![account])?;
        self.drop_tickets(account, |purpose| !matches!(purpose, super::tickets::Purpose::Join { .. }))?;
        self.forget_attempts(account)
    }

    /// Counts an attempt, and returns how many there were in this period.
    pub fn attempt(&mut self, subject: &str) -> Result<i64> {
        let sql = "INSERT INTO attempts VALUES ($1, 1, $3) ON CONFLICT (subject) DO UPDATE SET \
            made = CASE WHEN attempts.expires_at > $2 THEN attempts.made + 1 ELSE 1 END, \
            expires_at = CASE WHEN attempts.expires_at > $2 THEN attempts.expires_at ELSE $3 END RETURNING made";
        let now = Time::now();
        Ok(self.one(sql, values![hash_of(subject), now, now.0 + ATTEMPT_MINUTES * 60_000], Row::number)?.unwrap_or(1))
    }

    pub fn forget_attempts(&mut self, subject: &str) -> Result<()> {
        self.run("DELETE FROM attempts WHERE subject = $1", values![hash_of(subject)])
    }
}
