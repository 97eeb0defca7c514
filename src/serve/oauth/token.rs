//! Issuing and revoking tokens.

use anyhow::Result;
use axum::{
    Form, Json,
    extract::{State, rejection::FormRejection},
    http::{HeaderMap, StatusCode},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ledger::{
        Db,
        grants::{Client, Grant, Kind, Request},
        hash_of,
    },
    serve::{Failure, Shared},
    system::http::credentials,
    team::protocol::{Issued, OFFLINE, READ, WRITE, challenge_of},
    text::time::Time,
};

const ACCESS_LIFETIME: i64 = 3_600_000;
/// A sign-in ends after this long without use.
const REFRESH_LIFETIME: i64 = 60 * Time::DAY;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    client_id: String,
    client_secret: Option<String>,
    grant_type: String,
    code: String,
    code_verifier: String,
    redirect_uri: Option<String>,
    refresh_token: String,
    scope: Option<String>,
    resource: Option<String>,
    /// The one to revoke.
    token: String,
}

impl Asked {
    fn read(headers: &HeaderMap, form: Result<Form<Self>, FormRejection>) -> Result<Self, Failure> {
        let Form(mut asked) = form?;
        let basic =
            credentials(headers, "basic").and_then(|pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok());
        if let Some((id, secret)) = basic.as_ref().and_then(|pair| pair.split_once(':')) {
            (asked.client_id, asked.client_secret) = (id.to_owned(), Some(secret.to_owned()));
        }
        Ok(asked)
    }

    /// A token's grant, if that is this client's.
    fn grant(&self, db: &mut Db, token: &str) -> Result<Option<Grant>> {
        let is_proven = |client: &Client| {
            client.secret_hash.is_none() || client.secret_hash == self.client_secret.as_deref().map(hash_of)
        };
        // Claude takes this answer as the sign to register again.
        let unknown = || {
            Failure::new(StatusCode::UNAUTHORIZED, "invalid_client", "the client is unknown, or its secret is wrong")
        };
        let client = Client::find(db, &self.client_id)?.filter(is_proven).ok_or_else(unknown)?;
        Ok(Grant::of(db, token)?.filter(|grant| grant.client == client.id))
    }

    /// A failure is no error here, since the transaction must keep that the secret was spent.
    fn exchange(&self, db: &mut Db, server: &str, kind: Kind, secret: &str) -> Result<Option<Issued>> {
        let Some(grant) = self.grant(db, secret)?.filter(|grant| grant.server == server) else { return Ok(None) };
        let Some(detail) = grant.spend(db, kind, secret)? else { return Ok(None) };
        if kind == Kind::Code {
            let request: Request = serde_json::from_str(&detail)?;
            if challenge_of(&self.code_verifier) != request.challenge
                || self.redirect_uri.as_ref().is_some_and(|uri| *uri != request.redirect_uri)
            {
                return Ok(None);
            }
        }
        let has = |name| self.scope.as_ref().is_some_and(|asked| asked.split(' ').any(|scope| scope == name));
        let writes = grant.writes && (has(WRITE) || !has(READ));
        let scopes = [Some(READ), writes.then_some(WRITE), grant.lasts.then_some(OFFLINE)];
        Ok(Some(Issued {
            access_token: grant.issue_access(db, writes, ACCESS_LIFETIME)?,
            token_type: "Bearer".to_owned(),
            expires_in: ACCESS_LIFETIME / 1000,
            refresh_token: grant.lasts.then(|| grant.issue(db, Kind::Refresh, "", REFRESH_LIFETIME)).transpose()?,
            scope: scopes.into_iter().flatten().collect::<Vec<_>>().join(" "),
        }))
    }
}

pub async fn issue(
    State(server): State<Shared>,
    headers: HeaderMap,
    form: Result<Form<Asked>, FormRejection>,
) -> Result<Json<Issued>, Failure> {
    let asked = Asked::read(&headers, form)?;
    let (kind, secret) = match asked.grant_type.as_str() {
        "authorization_code" if !asked.code.is_empty() && !asked.code_verifier.is_empty() => {
            (Kind::Code, asked.code.clone())
        }
        "refresh_token" if !asked.refresh_token.is_empty() => (Kind::Refresh, asked.refresh_token.clone()),
        "authorization_code" | "refresh_token" | "" => {
            return Err(Failure::bad(
                "invalid_request",
                "give a grant_type, with a code and code_verifier or with a refresh_token",
            ));
        }
        _ => {
            return Err(Failure::bad(
                "unsupported_grant_type",
                "grant_type must be authorization_code or refresh_token",
            ));
        }
    };
    server.check_resource(asked.resource.as_deref())?;
    let issued =
        server.work(move |server| server.ledger.write(|db| asked.exchange(db, &server.url, kind, &secret))).await?;
    issued
        .map(Json)
        .ok_or_else(|| Failure::bad("invalid_grant", "it is wrong, expired, used or revoked; sign in again"))
}

/// RFC 7009. Revoking any token of a sign-in ends all of it.
pub async fn revoke(
    State(server): State<Shared>,
    headers: HeaderMap,
    form: Result<Form<Asked>, FormRejection>,
) -> Result<Json<Value>, Failure> {
    let asked = Asked::read(&headers, form)?;
    server
        .work(move |server| {
            server.ledger.write(|db| asked.grant(db, &asked.token)?.map_or(Ok(()), |grant| grant.revoke(db)))
        })
        .await?;
    Ok(Json(json!({})))
}
