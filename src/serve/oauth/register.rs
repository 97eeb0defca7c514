//! Dynamic client registration (RFC 7591). Anyone may register, since a client gets nothing until a member allows it.

use axum::{
    Json,
    extract::{State, rejection::JsonRejection},
    http::StatusCode,
};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::CLIENT_AUTHENTICATION;
use crate::{
    ledger::{grants::Client, hash_of, new_secret},
    serve::{Failure, Shared, guard::Sender},
    store::id,
    system::http,
    text::{one_line, time::Time},
};

const FOR_SENDER: i64 = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Registration {
    client_name: Option<String>,
    redirect_uris: Vec<String>,
    grant_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
}

pub async fn register(
    State(server): State<Shared>,
    Sender(sender): Sender,
    body: Result<Json<Registration>, JsonRejection>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    let Json(asked) = body.map_err(|rejection| Failure { code: "invalid_client_metadata", ..rejection.into() })?;
    let is_safe = |uri: &String| {
        uri.len() <= 2000 && Url::parse(uri).is_ok_and(|url| http::is_private(&url) && url.fragment().is_none())
    };
    if !(1..=20).contains(&asked.redirect_uris.len()) || !asked.redirect_uris.iter().all(is_safe) {
        return Err(Failure::bad(
            "invalid_redirect_uri",
            "give 1 to 20 redirect_uris, each HTTPS or loopback, and without a fragment",
        ));
    }
    let method = asked.token_endpoint_auth_method.unwrap_or("none".to_owned());
    if !CLIENT_AUTHENTICATION.contains(&method.as_str()) {
        return Err(Failure::bad(
            "invalid_client_metadata",
            format!("token_endpoint_auth_method must be one of {}", CLIENT_AUTHENTICATION.join(", ")),
        ));
    }
    let secret = (method != "none").then(new_secret);
    let client = Client {
        id: id::secret(),
        name: asked
            .client_name
            .map(|name| one_line(&name, 80))
            .filter(|name| !name.is_empty())
            .unwrap_or("An unnamed program".to_owned()),
        redirect_uris: asked.redirect_uris,
        secret_hash: secret.as_deref().map(hash_of),
        refreshes: asked.grant_types.is_some_and(|types| types.iter().any(|name| name == "refresh_token")),
    };
    let mut answer = json!({
        "client_id": client.id,
        "client_id_issued_at": Time::now().0 / 1000,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if let Some(secret) = secret {
        (answer["client_secret"], answer["client_secret_expires_at"]) = (json!(secret), json!(0));
    }
    let save = move |server: &Shared| {
        server.ledger.write(|db| {
            (db.attempt(&format!("registration from {sender}"))? <= FOR_SENDER).then(|| client.save(db)).transpose()
        })
    };
    server.work(save).await?.ok_or_else(Failure::too_many)?;
    Ok((StatusCode::CREATED, Json(answer)))
}

/// A native client takes whatever port is free, so that alone may differ (RFC 8252).
pub fn is_registered(client: &Client, uri: &str) -> bool {
    let without_port = |uri: &str| {
        let mut url = Url::parse(uri).ok().filter(http::is_plain_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    client
        .redirect_uris
        .iter()
        .any(|known| known == uri || without_port(known).is_some_and(|known| Some(known) == without_port(uri)))
}
