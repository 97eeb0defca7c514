//! Who may reach what. There are no cookies, so another site can make a browser do nothing in a member's name.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
};

use axum::{
    extract::{ConnectInfo, FromRequestParts, Request, State},
    http::{HeaderValue, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use url::Url;

use super::{Failure, Server, Shared};
use crate::{
    ledger::grants::Access,
    system::http::{self, credentials},
    team::protocol::{READ, WRITE},
};

/// What the guard knows of a request, and what its handler adds for the guard and the log.
pub struct Visit {
    pub access: Access,
    pub tool: OnceLock<&'static str>,
    needs_scope: OnceLock<()>,
}

impl Visit {
    pub fn check_may_write(&self) -> Result<(), Failure> {
        if self.access.member.may_write() {
            return Ok(());
        }
        let problem = if self.access.lacks_scope {
            self.needs_scope.get_or_init(|| ());
            "this sign-in or token may only read; sign in again and allow saving, or ask for a token with --scope write"
        } else {
            "you may only read in this workspace; its operator can change your role, or give a token with --scope write"
        };
        Err(Failure::new(StatusCode::FORBIDDEN, "access_denied", problem))
    }
}

pub async fn require_token(
    State(server): State<Shared>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let Some(token) = credentials(request.headers(), "bearer").map(str::to_owned) else {
        return Ok(server.challenge(Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", "sign in first")));
    };
    let Some(access) = server.work(move |server| server.ledger.read(|db| Access::of(db, &server.url, &token))).await?
    else {
        return Ok(server.challenge(Failure::new(
            StatusCode::UNAUTHORIZED,
            "invalid_token",
            "the token is wrong, expired or revoked",
        )));
    };
    let visit = Arc::new(Visit { access, tool: OnceLock::new(), needs_scope: OnceLock::new() });
    request.extensions_mut().insert(visit.clone());
    let mut response = next.run(request).await;
    if visit.needs_scope.get().is_some() {
        response =
            server.challenge(Failure::new(StatusCode::FORBIDDEN, "insufficient_scope", "this sign-in may only read"));
    }
    response.extensions_mut().insert(visit);
    Ok(response)
}

impl Server {
    /// Tells an MCP client where and for what to sign in. RFC 6750 gives no error code to a request without a token.
    fn challenge(&self, failure: Failure) -> Response {
        let Failure { code, description, .. } = &failure;
        let error = if *code == "unauthorized" {
            String::new()
        } else {
            format!(r#", error="{code}", error_description="{description}""#)
        };
        let challenge = format!(
            r#"Bearer resource_metadata="{}/.well-known/oauth-protected-resource/mcp", scope="{READ} {WRITE}"{error}"#,
            self.url
        );
        ([(header::WWW_AUTHENTICATE, challenge)], failure).into_response()
    }
}

/// Refuses other sites' scripts and forms, and names that were rebound to a server on loopback.
pub async fn require_own_site(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let (headers, is_loopback) =
        (request.headers(), |url: &str| Url::parse(url).is_ok_and(|url| http::is_loopback(&url)));
    let host = format!("http://{}", headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or(""));
    let is_local = is_loopback(&server.url);
    let is_own =
        headers.get_all(header::ORIGIN).iter().all(|origin| *origin == server.url || (is_local && *origin == host));
    let mut response = match is_own && (!is_local || is_loopback(&host)) {
        true => next.run(request).await,
        false => Failure::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            format!("this server is {}; behind a proxy, it needs --public-url", server.url),
        )
        .into_response(),
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'",
        ),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Where a request comes from, for rate limits. Only a proxy on this machine or a private network is believed about that.
pub struct Sender(pub String);

impl FromRequestParts<Shared> for Sender {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self, Self::Rejection> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
        let is_proxy = peer.is_some_and(|peer| match peer {
            IpAddr::V4(address) => address.is_loopback() || address.is_private(),
            IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
        });
        let forwarded = || {
            parts
                .headers
                .get_all("x-forwarded-for")
                .iter()
                .next_back()?
                .to_str()
                .ok()?
                .rsplit(',')
                .next()?
                .trim()
                .parse()
                .ok()
        };
        Ok(Self(format!("{:?}", is_proxy.then(forwarded).flatten().or(peer))))
    }
}
