//! `remem app`: one page, its API and MCP over HTTP, on loopback.
//!
//! The page holds no data and is served to anyone. Everything else needs the token, which [`guard`] checks.

mod api;
mod guard;
mod page;
mod view;

use std::{io, net::TcpListener, sync::Arc};

use anyhow::{Context, Result, bail};
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    http::{StatusCode, header},
    middleware,
    response::{Html, IntoResponse},
    routing::{get, post},
};
use serde_json::{Map, Value, json};

pub use self::guard::token;
use crate::{
    mcp,
    ops::{Caller, overview::Browse},
};

struct App {
    server: mcp::Server,
    caller: Caller,
}

impl App {
    fn call(&self, operation: &str, arguments: Map<String, Value>) -> Result<Value, String> {
        self.server.with_remem(|remem| api::call(remem, &self.caller, operation, arguments))
    }
}

pub fn listen(port: u16) -> Result<TcpListener> {
    match TcpListener::bind(("127.0.0.1", port)) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            bail!(
                "port {port} is in use. If that is remem, `remem app --port {port} --print-url` gives its link; otherwise choose another with --port"
            )
        }
        listener => listener.with_context(|| format!("cannot listen on port {port}; choose another with --port")),
    }
}

/// Serves until the process is stopped. `ready` runs once the first view will be quick.
pub fn serve(listener: TcpListener, token: String, caller: Caller, ready: impl FnOnce() -> Result<()>) -> Result<()> {
    let app = Arc::new(App { server: mcp::Server::start(), caller: Caller { host: "app".to_owned(), ..caller } });
    let _ =
        app.server.with_remem(|remem| remem.overview(&app.caller, &Browse { all_projects: true, ..Browse::default() }));
    let tools = mcp::service(view::WithView(app.clone()));
    let routes = Router::new()
        .route("/api/{operation}", post(call))
        .route_service("/mcp", tools)
        .layer(middleware::from_fn_with_state(Arc::new(token), guard::require_token))
        .fallback(get(async || ([(header::CONTENT_SECURITY_POLICY, page::POLICY.as_str())], Html(page::HTML.as_str()))))
        .layer(middleware::from_fn(guard::require_loopback))
        .layer(DefaultBodyLimit::max(4 << 20))
        .with_state(app);
    listener.set_nonblocking(true)?;
    ready()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })?)
}

async fn call(
    State(app): State<Arc<App>>,
    Path(operation): Path<String>,
    Json(arguments): Json<Map<String, Value>>,
) -> impl IntoResponse {
    match app.call(&operation, arguments) {
        Ok(result) => (StatusCode::OK, Json(result)),
        Err(message) => (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({ "error": message }))),
    }
}
