//! Logs, metrics and health. They name routes, tools and members, but never a path, an argument, a text or a token.

use std::{io::Write, sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::{EncodeLabelSet, text::encode},
    metrics::{
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use serde_json::{Value, json};

use super::{Failure, Shared, guard::Visit};
use crate::{ledger::PUBLIC_URL, text::time::Time};

/// One line of JSON on standard error.
pub fn log(event: &str, mut fields: Value) {
    (fields["time"], fields["event"]) = (json!(Time::now()), json!(event));
    let _ = std::io::stderr().write_all(format!("{fields}\n").as_bytes());
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Labels {
    route: String,
    tool: &'static str,
    status: u16,
}

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let requests: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 15)));
        let mut registry = Registry::with_prefix("remem");
        registry.register_with_unit("request_duration", "How long requests took", Unit::Seconds, requests.clone());
        Self { registry, requests }
    }
}

pub async fn record(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let (began, route) =
        (Instant::now(), request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned());
    let response = next.run(request).await;
    let (visit, status) = (response.extensions().get::<Arc<Visit>>(), response.status().as_u16());
    let (tool, seconds) = (visit.and_then(|visit| visit.tool.get().copied()), began.elapsed().as_secs_f64());
    let (workspace, member) = visit.map(|visit| (&visit.access.workspace.name, &visit.access.member.name)).unzip();
    if status != 200 || !["/health", "/metrics"].contains(&route.as_str()) {
        let ms = (seconds * 1e4).round() / 10.0;
        log(
            "request",
            json!({ "route": route, "tool": tool, "status": status, "ms": ms, "workspace": workspace, "member": member }),
        );
    }
    server.metrics.requests.get_or_create(&Labels { route, tool: tool.unwrap_or(""), status }).observe(seconds);
    response
}

pub async fn metrics(State(server): State<Shared>) -> impl IntoResponse {
    let mut text = String::new();
    encode(&mut text, &server.metrics.registry).expect("a string takes any text");
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

/// 503 while the ledger cannot be read.
pub async fn health(State(server): State<Shared>) -> Result<&'static str, Failure> {
    server.work(|server| server.ledger.read(|db| db.setting(PUBLIC_URL))).await.map(|_| "ok\n")
}
