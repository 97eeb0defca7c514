//! MCP over standard input and output, one request at a time.
//!
//! rmcp's own transport drops malformed lines without an answer and runs requests in any order. This one answers
//! them, keeps a search behind the capture that was sent before it, and needs no thread.

use std::{
    io::{self, Write},
    sync::LazyLock,
};

use anyhow::Result;
use regex::bytes::Regex;
use rmcp::{
    RoleServer, ServiceExt,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    service::ServerInitializeError,
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Server;
use crate::system::lines::Line;

const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// Serves until standard input closes.
pub fn serve() -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        match Server::start().serve(Stdio { answered: watch::Sender::new(true), line: Line::default() }).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    })
}

struct Stdio {
    /// Reading blocks the only thread, so it waits until the last request has its answer.
    answered: watch::Sender<bool>,
    line: Line,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) {
            self.answered.send_replace(true);
        }
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.answered.subscribe().wait_for(|&answered| answered).await.ok()?;
        while self.line.read(&mut io::stdin().lock(), MAX_MESSAGE_BYTES).ok()? {
            match parse(&self.line) {
                Ok(Some(request @ JsonRpcMessage::Request(_))) => {
                    self.answered.send_replace(false);
                    return Some(request);
                }
                // We ask the client nothing, and a request is over before its cancellation is read.
                Ok(_) => {}
                Err(error) => write(&error).ok()?,
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// The message on a line, or the error to answer it with.
fn parse(line: &Line) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let failure = |code: i32, message: String| json!({ "jsonrpc": "2.0", "id": id_in(line), "error": { "code": code, "message": message } });
    if line.tail.is_some() {
        return Err(failure(
            -32600,
            format!("the message is too long: the limit is {} MB. Send less text", MAX_MESSAGE_BYTES >> 20),
        ));
    }
    let text = line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line.bytes).trim_ascii();
    if text.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(text)
        .map_err(|error| failure(-32700, format!("the message is not valid JSON: {error}")))?;
    match (value.get("id"), value.get("method")) {
        (None, Some(Value::String(_))) => Ok(None),
        (_, None) if value.get("result").or(value.get("error")).is_some() => Ok(None),
        _ => match serde_json::from_value(value) {
            Ok(request @ JsonRpcMessage::Request(_)) => Ok(Some(request)),
            _ => Err(failure(
                -32600,
                "the message is not a JSON-RPC 2.0 request with an id, a method and an object of params".to_owned(),
            )),
        },
    }
}

/// The id of a message that cannot be parsed, so that its sender is not left waiting. Hosts put it first or last.
fn id_in(line: &Line) -> Value {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)"id"\s*:\s*(-?\d+|"[^"\\]*")\s*[,}]"#).expect("a valid pattern"));
    let found = [&line.bytes].into_iter().chain(&line.tail).find_map(|part| ID.captures(part));
    found.and_then(|found| serde_json::from_slice(&found[1]).ok()).unwrap_or(Value::Null)
}
