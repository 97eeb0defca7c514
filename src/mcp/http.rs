//! MCP over HTTP, without sessions, so that any process can answer any request.

use std::sync::Arc;

use rmcp::{
    ServerHandler,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The caller checks Host and Origin, as it must for its other routes too.
pub fn service<S: ServerHandler + Clone>(handler: S) -> StreamableHttpService<S, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}

/// For messages that read best as their spec shows them, or that rmcp has no builder for.
pub fn typed<T: DeserializeOwned>(message: Value) -> T {
    serde_json::from_value(message).expect("a message of the protocol's shape")
}
