//! The authorization server, as the MCP specification has it: OAuth 2.1 with discovery, dynamic registration and PKCE.

mod authorize;
mod password;
mod register;
mod token;

use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use serde_json::{Value, json};

pub use self::password::Credentials;
use super::{Failure, Server, Shared};
use crate::team::protocol::{OFFLINE, READ, WRITE};

const CLIENT_AUTHENTICATION: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/.well-known/oauth-protected-resource", get(resource_metadata))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        .route("/oauth/register", post(register::register))
        .route("/oauth/authorize", get(authorize::ask).post(authorize::sign_in))
        .route("/oauth/consent", post(authorize::decide))
        .route("/oauth/token", post(token::issue))
        .route("/oauth/revoke", post(token::revoke))
}

/// RFC 9728.
async fn resource_metadata(State(server): State<Shared>) -> Json<Value> {
    Json(json!({
        "resource": format!("{}/mcp", server.url),
        "resource_name": "remem",
        "authorization_servers": [server.url],
        "scopes_supported": [READ, WRITE],
        "bearer_methods_supported": ["header"],
    }))
}

/// RFC 8414.
async fn server_metadata(State(server): State<Shared>) -> Json<Value> {
    let endpoint = |name: &str| format!("{}/oauth/{name}", server.url);
    Json(json!({
        "issuer": server.url,
        "authorization_endpoint": endpoint("authorize"),
        "token_endpoint": endpoint("token"),
        "registration_endpoint": endpoint("register"),
        "revocation_endpoint": endpoint("revoke"),
        "scopes_supported": [READ, WRITE, OFFLINE],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": CLIENT_AUTHENTICATION,
        "revocation_endpoint_auth_methods_supported": CLIENT_AUTHENTICATION,
        "authorization_response_iss_parameter_supported": true,
    }))
}

impl Server {
    /// RFC 8707: a token that is asked for any other server must not be issued.
    fn check_resource(&self, resource: Option<&str>) -> Result<(), Failure> {
        let is_ours = |asked: &str| {
            [self.url.clone(), format!("{}/mcp", self.url)]
                .iter()
                .any(|ours| ours.eq_ignore_ascii_case(asked.trim_end_matches('/')))
        };
        match resource {
            Some(asked) if !is_ours(asked) => {
                Err(Failure::bad("invalid_target", format!("this server's resource is {}/mcp", self.url)))
            }
            _ => Ok(()),
        }
    }
}
