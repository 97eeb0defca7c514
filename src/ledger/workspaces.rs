//! Workspaces, their members, and the log of who did what.

use anyhow::Result;
use serde::Serialize;

use super::db::{Db, Row, values};
use crate::{
    refuse,
    store::id,
    team::{Member, Role, checked_name},
    text::time::Time,
};

/// Who `remem team` acts as in the log. No member can have this name.
pub const OPERATOR: &str = "(operator)";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Workspace {
    pub id: String,
    pub name: String,
    /// The number of its last change, when this was read.
    #[serde(skip)]
    pub head: i64,
    /// A replica of another edition holds what has been removed, and is built anew.
    #[serde(skip)]
    pub edition: i64,
}

#[derive(Debug, Serialize)]
pub struct Event {
    pub at: Time,
    pub member: String,
    pub action: String,
    pub subject: String,
}

impl Workspace {
    pub(super) fn from_row(row: &mut Row) -> Self {
        Self { id: row.text(), name: row.text(), head: row.number(), edition: row.number() }
    }

    pub fn all(db: &mut Db) -> Result<Vec<Self>> {
        db.all("SELECT id, name, head, edition FROM workspaces ORDER BY name", &[], Self::from_row)
    }

    pub fn named(db: &mut Db, name: &str) -> Result<Self> {
        let all = Self::all(db)?;
        match all.iter().find(|workspace| workspace.name == name.trim().to_lowercase()) {
            Some(found) => Ok(found.clone()),
            None if all.is_empty() => refuse!("there is no workspace yet; `remem team create NAME` makes one"),
            None => refuse!(
                "there is no workspace {name:?}. Workspaces: {}",
                all.into_iter().map(|workspace| workspace.name).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    pub fn create(db: &mut Db, name: &str) -> Result<Self> {
        let sql =
            "INSERT INTO workspaces VALUES ($1, $2, 0, 0) ON CONFLICT DO NOTHING RETURNING id, name, head, edition";
        match db.one(sql, values![id::random(), checked_name("workspace", name)?], Self::from_row)? {
            Some(workspace) => Ok(workspace),
            None => refuse!("there is a workspace {name} already"),
        }
    }

    /// The workspaces of an account, with its role in each.
    pub fn of(db: &mut Db, account: &str) -> Result<Vec<(Self, Role)>> {
        let sql = "SELECT id, name, head, edition, role FROM workspaces JOIN members ON workspace = id WHERE account = $1 ORDER BY name";
        db.all(sql, values![account], |row| (Self::from_row(row), role(row)))
    }

    /// Holds off every other writer of this workspace until the transaction ends. Returns the head as it is now.
    pub fn lock(&self, db: &mut Db) -> Result<i64> {
        Ok(db
            .one("UPDATE workspaces SET head = head WHERE id = $1 RETURNING head", values![&self.id], Row::number)?
            .unwrap_or(0))
    }

    /// Ends a removal that the changes do not show.
    pub fn begin_edition(&self, db: &mut Db) -> Result<()> {
        let sql = "UPDATE workspaces SET edition = edition + 1, \
            head = (SELECT coalesce(max(number), 0) FROM changes WHERE workspace = $1) WHERE id = $1";
        db.run(sql, values![&self.id])
    }

    pub fn members(&self, db: &mut Db) -> Result<Vec<Member>> {
        let sql = "SELECT account, role FROM members WHERE workspace = $1 ORDER BY account";
        db.all(sql, values![&self.id], |row| Member { name: row.text(), role: role(row) })
    }

    pub fn member(&self, db: &mut Db, name: &str) -> Result<Member> {
        match self.members(db)?.into_iter().find(|member| member.name == name.trim().to_lowercase()) {
            Some(member) => Ok(member),
            None => refuse!("{} has no member {name:?}; `remem team list` shows who it has", self.name),
        }
    }

    /// Adds a member or changes their role, which counts from their next request.
    pub fn admit(&self, db: &mut Db, member: &Member) -> Result<()> {
        let sql = "INSERT INTO members VALUES ($1, $2, $3) ON CONFLICT (account, workspace) DO UPDATE SET role = $3";
        db.run(sql, values![&self.id, &member.name, member.role.to_string()])?;
        self.log(db, OPERATOR, [(format!("make {}", member.role).as_str(), &member.name[..])])
    }

    /// Ends every sign-in and token of a member here.
    pub fn sign_out(&self, db: &mut Db, name: &str) -> Result<()> {
        db.run("DELETE FROM grants WHERE workspace = $1 AND account = $2", values![&self.id, name])?;
        self.log(db, OPERATOR, [("sign out", name)])
    }

    /// Their memories stay, with their name.
    pub fn remove(&self, db: &mut Db, name: &str) -> Result<()> {
        self.sign_out(db, name)?;
        db.run("DELETE FROM members WHERE workspace = $1 AND account = $2", values![&self.id, name])?;
        self.log(db, OPERATOR, [("remove", name)])
    }

    /// Each event is an action and its subject.
    pub fn log<'a>(
        &self,
        db: &mut Db,
        member: &str,
        events: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        let row = |(action, subject)| values![&self.id, Time::now(), member, action, subject].to_vec();
        db.insert("events", &events.into_iter().map(row).collect::<Vec<_>>(), "")
    }

    /// The latest, oldest first.
    pub fn events(&self, db: &mut Db, most: i64) -> Result<Vec<Event>> {
        let sql = "SELECT at, account, action, subject FROM events WHERE workspace = $1 ORDER BY at DESC LIMIT $2";
        let event = |row: &mut Row| Event {
            at: Time(row.number()),
            member: row.text(),
            action: row.text(),
            subject: row.text(),
        };
        Ok(db.all(sql, values![&self.id, most], event)?.into_iter().rev().collect())
    }
}

pub(super) fn role(row: &mut Row) -> Role {
    row.text().parse().unwrap_or_default()
}
