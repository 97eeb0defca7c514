//! Clients, what members have allowed them, and the tokens that stand for that. A token counts only while its grant exists.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    db::{Db, Row, values},
    hash_of, new_secret,
    workspaces::{self, Workspace},
};
use crate::{
    store::id,
    team::{Member, Role},
    text::time::Time,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    /// As the client gave it. Nobody has checked it.
    pub name: String,
    pub redirect_uris: Vec<String>,
    pub secret_hash: Option<String>,
    /// Whether it registered for refresh tokens.
    pub refreshes: bool,
}

impl Client {
    pub fn find(db: &mut Db, id: &str) -> Result<Option<Self>> {
        let found = db.one("SELECT registration FROM clients WHERE id = $1", values![id], Row::text)?;
        Ok(found.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn save(&self, db: &mut Db) -> Result<()> {
        db.run("INSERT INTO clients VALUES ($1, $2, $3)", values![&self.id, serde_json::to_string(self)?, Time::now()])
    }
}

/// An authorization request that has passed its checks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub client: String,
    pub client_name: String,
    pub redirect_uri: String,
    pub state: Option<String>,
    pub challenge: String,
    pub writes: bool,
    pub lasts: bool,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Code,
    Access,
    Refresh,
}

pub struct Grant {
    pub id: String,
    pub account: String,
    pub workspace: String,
    pub client: String,
    pub server: String,
    pub writes: bool,
    /// Whether it gets refresh tokens.
    pub lasts: bool,
}

/// Who a request is from.
#[derive(Clone, Debug)]
pub struct Access {
    pub workspace: Workspace,
    pub member: Member,
    /// Whether only the token keeps this member from writing.
    pub lacks_scope: bool,
}

/// The detail of an access token that may write.
const WRITES: &str = "writes";

impl Grant {
    /// For a client that never signs in. Returns its token.
    pub fn for_ci(db: &mut Db, workspace: &Workspace, account: &str, writes: bool, days: i64) -> Result<String> {
        let (account, workspace) = (account.to_owned(), workspace.id.clone());
        let grant = Self {
            id: id::random(),
            account,
            workspace,
            client: String::new(),
            server: String::new(),
            writes,
            lasts: false,
        };
        grant.save(db)?;
        grant.issue_access(db, writes, days * Time::DAY)
    }

    pub fn save(&self, db: &mut Db) -> Result<()> {
        let Self { id, account, workspace, client, server, writes, lasts } = self;
        db.insert("grants", &[values![id, account, workspace, client, server, *writes, *lasts].to_vec()], "")
    }

    pub fn issue(&self, db: &mut Db, kind: Kind, detail: &str, lifetime: i64) -> Result<String> {
        let secret = new_secret();
        let token = values![hash_of(&secret), kind.to_string(), &self.id, detail, 0, Time::now().0 + lifetime];
        db.insert("tokens", &[token.to_vec()], "")?;
        Ok(secret)
    }

    pub fn issue_access(&self, db: &mut Db, writes: bool, lifetime: i64) -> Result<String> {
        self.issue(db, Kind::Access, if writes { WRITES } else { "" }, lifetime)
    }

    /// The grant of a token of any kind or age.
    pub fn of(db: &mut Db, secret: &str) -> Result<Option<Self>> {
        let sql = "SELECT id, account, workspace, client, server, writes, lasts FROM grants JOIN tokens ON grant_id = id WHERE hash = $1";
        db.one(sql, values![hash_of(secret)], |row| Self {
            id: row.text(),
            account: row.text(),
            workspace: row.text(),
            client: row.text(),
            server: row.text(),
            writes: row.flag(),
            lasts: row.flag(),
        })
    }

    /// Returns the detail of a code or refresh token, once. A second use means that it was stolen, and ends the grant.
    pub fn spend(&self, db: &mut Db, kind: Kind, secret: &str) -> Result<Option<String>> {
        let sql = "UPDATE tokens SET uses = uses + 1 WHERE hash = $1 AND kind = $2 AND expires_at > $3 RETURNING uses, detail";
        match db.one(sql, values![hash_of(secret), kind.to_string(), Time::now()], |row| (row.number(), row.text()))? {
            Some((1, detail)) => Ok(Some(detail)),
            Some(_) => self.revoke(db).map(|()| None),
            None => Ok(None),
        }
    }

    pub fn revoke(&self, db: &mut Db) -> Result<()> {
        db.run("DELETE FROM grants WHERE id = $1", values![&self.id])
    }
}

impl Access {
    /// One query, which also tells the replica how current it must be.
    pub fn of(db: &mut Db, server: &str, token: &str) -> Result<Option<Self>> {
        let sql = "SELECT w.id, w.name, w.head, w.edition, m.account, m.role, t.detail FROM tokens t JOIN grants g ON g.id = t.grant_id \
            JOIN members m ON m.account = g.account AND m.workspace = g.workspace JOIN workspaces w ON w.id = g.workspace \
            WHERE t.hash = $1 AND t.kind = 'access' AND t.expires_at > $2 AND g.server IN ($3, '')";
        db.one(sql, values![hash_of(token), Time::now(), server], |row| {
            let (workspace, name, role) = (Workspace::from_row(row), row.text(), workspaces::role(row));
            let lacks_scope = row.text() != WRITES && role > Role::Reader;
            Self {
                workspace,
                member: Member { name, role: if lacks_scope { Role::Reader } else { role } },
                lacks_scope,
            }
        })
    }
}
