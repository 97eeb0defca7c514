//! `remem serve`: a team's memory as a remote MCP server, with its own OAuth sign-in and the API that laptops sync through.
//!
//! All durable state is in the [`Ledger`]. A process holds only [`replica`]s of it, so any number can serve side by side.

mod api;
mod code;
mod failure;
mod guard;
mod join;
mod oauth;
mod observe;
mod pages;
mod replica;
mod replicas;
mod toolkit;
mod tools;
mod upkeep;

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{Router, extract::DefaultBodyLimit, middleware, routing::get, serve::ListenerExt};
use serde_json::json;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use url::Url;

use self::{failure::Failure, observe::Metrics, replicas::Replicas};
use crate::{
    ledger::{Ledger, PUBLIC_URL},
    mcp, refuse,
    system::{home::Home, http},
};

/// How many requests are worked on at once, each with its own connection to the ledger.
const WORKERS: usize = 16;
/// How long requests in progress get to finish.
const GRACE: Duration = Duration::from_secs(10);

struct Server {
    /// As members reach it, without a final slash. It is the OAuth issuer.
    url: String,
    ledger: Ledger,
    replicas: Replicas,
    metrics: Metrics,
    /// Writers wait for one another, and must leave workers for those who read.
    writing: Arc<Semaphore>,
    /// A password's hash takes 19 MB and a core, so a flood of sign-ins must queue.
    hashing: Arc<Semaphore>,
}

type Shared = Arc<Server>;

impl Server {
    /// Runs work that waits for a database.
    async fn work<T: Send + 'static>(
        self: &Shared,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let server = self.clone();
        Ok(tokio::task::spawn_blocking(move || work(&server)).await.context("remem hit a bug; please report it")??)
    }

    /// The same, once `queue` has room. Until then it holds no worker.
    async fn work_in<T: Send + 'static>(
        self: &Shared,
        queue: Option<&Arc<Semaphore>>,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let turn = match queue {
            Some(queue) => queue.clone().acquire_owned().await.ok(),
            None => None,
        };
        // The turn goes with the work, which runs on if the caller hangs up.
        self.work(move |server| (work(server), drop(turn)).0).await
    }
}

/// The address as it is used in links and tokens.
fn public_url(typed: &str) -> Result<String> {
    match Url::parse(typed).ok().filter(|url| http::is_private(url) && url.path() == "/" && url.query().is_none()) {
        Some(url) => Ok(url.origin().ascii_serialization()),
        None => refuse!(
            "the public URL must be like https://memory.example.com, with no path. Plain HTTP is only for loopback"
        ),
    }
}

/// Serves until SIGTERM or SIGINT. `ready` hears the public URL and the address that is listened on.
pub fn serve(
    home: &Home,
    ledger: Ledger,
    listen: &str,
    url: Option<&str>,
    ready: impl FnOnce(&str, SocketAddr) -> Result<()>,
) -> Result<()> {
    let listener = TcpListener::bind(listen)
        .with_context(|| format!("cannot listen on {listen}; give a free HOST:PORT with --listen"))?;
    let address = listener.local_addr()?;
    if url.is_none() && !address.ip().is_loopback() {
        refuse!(
            "passwords and tokens need TLS beyond this machine; put a proxy in front, and give its https:// address with --public-url"
        );
    }
    let url = public_url(url.unwrap_or(&format!("http://{address}")))?;
    ledger.write(|db| db.set(PUBLIC_URL, &url))?;
    let server = Arc::new(Server {
        url,
        ledger,
        replicas: Replicas::claim(home)?,
        metrics: Metrics::new(),
        writing: Semaphore::new(WORKERS / 2).into(),
        hashing: Semaphore::new(1).into(),
    });
    upkeep::start(&server)?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().max_blocking_threads(WORKERS).enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (stop, stopping) = tokio::sync::oneshot::channel::<()>();
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        let service = routes(&server).into_make_service_with_connect_info::<SocketAddr>();
        let serving = tokio::spawn(
            axum::serve(listener, service).with_graceful_shutdown(async { drop(stopping.await) }).into_future(),
        );
        ready(&server.url, address)?;
        observe::log("started", json!({ "url": server.url, "listen": address }));
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        drop(stop);
        observe::log("stopped", json!({ "drained": tokio::time::timeout(GRACE, serving).await.is_ok() }));
        Ok(())
    });
    runtime.shutdown_background();
    outcome
}

fn routes(server: &Shared) -> Router {
    let for_members = api::routes()
        .route_service("/mcp", mcp::service(tools::Tools(server.clone())))
        .route_layer(middleware::from_fn_with_state(server.clone(), guard::require_token));
    oauth::routes()
        .route("/", get(pages::home))
        .route("/style.css", get(pages::style))
        .route("/join/{ticket}", get(join::ask).post(join::accept))
        .layer(DefaultBodyLimit::max(64 << 10))
        .merge(for_members)
        .layer(middleware::from_fn_with_state(server.clone(), guard::require_own_site))
        .route("/health", get(observe::health))
        .route("/metrics", get(observe::metrics))
        .layer(middleware::from_fn_with_state(server.clone(), observe::record))
        .with_state(server.clone())
}
