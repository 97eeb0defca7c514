//! The server that this machine is signed in to. The file outlives its tokens, so that messages can say where to sign in again.

use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    system::{error::SignedOut, files, home::Home, process::own_command},
    team::protocol::Identity,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub server: String,
    pub identity: Identity,
    pub tokens: Option<Tokens>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// Empty for a CI token.
    pub client: String,
    pub access: String,
    pub refresh: Option<String>,
}

impl Login {
    pub fn load(home: &Home) -> Result<Option<Self>> {
        let login = files::read_text(&home.login())?.as_deref().map(serde_json::from_str).transpose();
        login
            .ok()
            .with_context(|| format!("{} is damaged; sign in again with `remem login URL`", home.login().display()))
    }

    /// The login, if it has tokens.
    pub fn current(home: &Home) -> Result<Self> {
        match Self::load(home)? {
            Some(login) if login.tokens.is_some() => Ok(login),
            Some(login) => Err(login.signed_out()),
            None => Err(SignedOut(format!("not signed in to a team server; run `{} login URL`", own_command())).into()),
        }
    }

    pub(super) fn signed_out(&self) -> anyhow::Error {
        SignedOut(format!(
            "not signed in to {0}; run `{1} login {0}`, or `{1} unshare` if you have left the team",
            self.server,
            own_command()
        ))
        .into()
    }

    pub(super) fn save(&self, home: &Home) -> Result<()> {
        files::write_atomically(&home.login(), &serde_json::to_vec(self)?)
    }

    /// What a project is shared with. Signing in anywhere else sends nothing of it there.
    pub fn team(&self) -> String {
        format!("{} {}", self.server, self.identity.workspace_id)
    }
}

impl fmt::Display for Login {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Identity { workspace, member, .. } = &self.identity;
        write!(out, "{workspace} at {} as {} ({})", self.server, member.name, member.role)
    }
}
