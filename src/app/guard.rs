//! Keeping out other users of this machine, and web pages.
//!
//! The token travels in a header and never in a cookie, since browsers send a cookie to every port of its host.

use std::sync::Arc;

use anyhow::Result;
use axum::{
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{
    store::id,
    system::{
        files::{self, Lock},
        home::Home,
        http::credentials,
        sha256,
    },
};

/// Made on first use and kept, so that a bookmark or an MCP client's setting goes on working.
pub fn token(home: &Home) -> Result<String> {
    let _alone = Lock::wait(&home.lock("app-token"))?;
    if let Some(token) =
        files::read_text(&home.app_token())?.map(|text| text.trim().to_owned()).filter(|token| token.len() >= 32)
    {
        return Ok(token);
    }
    let token = id::secret();
    files::write_atomically(&home.app_token(), token.as_bytes())?;
    Ok(token)
}

pub async fn require_token(State(token): State<Arc<String>>, request: Request, next: Next) -> Response {
    // Comparing digests tells an observer of the time nothing about the token.
    if credentials(request.headers(), "bearer").is_some_and(|given| sha256(given) == sha256(&*token)) {
        return next.run(request).await;
    }
    (
        StatusCode::UNAUTHORIZED,
        [(header::WWW_AUTHENTICATE, "Bearer")],
        "This needs the token from `remem app --print-url`, as a bearer token.\n",
    )
        .into_response()
}

/// A foreign Host is a name that was rebound to this machine; a foreign Origin is another site's script.
pub async fn require_loopback(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("");
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_own_origin =
        request.headers().get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"));
    let mut response = match ["127.0.0.1", "localhost"].contains(&name) && is_own_origin {
        true => next.run(request).await,
        false => {
            (StatusCode::FORBIDDEN, "remem answers only its own page, at 127.0.0.1 or localhost.\n").into_response()
        }
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
