//! Transcripts and hook calls.

use std::{io::Write, path::PathBuf};

use serde_json::{Value, json};

use super::{REMEM, Run, SOURCE, Sandbox, read, write};

/// A Claude Code transcript, written line by line.
pub struct Log {
    pub path: PathBuf,
    name: String,
    cwd: PathBuf,
}

impl Log {
    pub fn raw(&self, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::OpenOptions::new().append(true).open(&self.path).unwrap().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn line(&self, kind: &str, content: Value) -> String {
        let (uuid, now) = (remem::store::id::random(), remem::text::time::Time::now());
        json!({ "type": kind, "uuid": uuid, "sessionId": self.name, "cwd": self.cwd, "gitBranch": "main", "timestamp": now, "message": { "content": content } }).to_string() + "\n"
    }

    pub fn user(&self, text: &str) -> &Self {
        self.raw(self.line("user", json!(text)))
    }

    pub fn reply(&self, text: &str) -> &Self {
        self.raw(self.line("assistant", json!([{ "type": "text", "text": text }])))
    }

    pub fn tool(&self, name: &str, input: Value, result: Result<&str, &str>) -> &Self {
        let id = remem::store::id::random();
        self.raw(self.line("assistant", json!([{ "type": "tool_use", "id": id, "name": name, "input": input }])));
        self.raw(self.line("user", json!([{ "type": "tool_result", "tool_use_id": id, "content": result.unwrap_or_else(|error| error), "is_error": result.is_err() }])))
    }
}

impl Sandbox {
    pub fn log(&self, name: &str) -> Log {
        let path = self.home.join(format!(".claude/projects/shop/{name}.jsonl"));
        write(&path, "");
        Log { path, name: name.to_owned(), cwd: self.shop.clone() }
    }

    /// A transcript that a real host wrote, moved to the shop.
    pub fn recorded(&self, name: &str) -> String {
        read(format!("{SOURCE}/tests/transcripts/{name}.jsonl")).replace("/home/dev/shop", self.shop.to_str().unwrap())
    }

    /// What a hook prints.
    pub fn hook(&self, event: &str, mut payload: Value) -> String {
        payload["cwd"] = json!(self.shop);
        self.command(REMEM).args(["on", event, "--host", "claude"]).feed(payload.to_string()).ok()
    }

    /// What a hook injects.
    pub fn context(&self, event: &str, payload: Value) -> String {
        let output: Value = serde_json::from_str(&self.hook(event, payload)).unwrap_or_default();
        output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or("").to_owned()
    }

    pub fn stop(&self, log: &Log) -> String {
        self.hook("stop", json!({ "session_id": log.name, "transcript_path": log.path, "stop_hook_active": false }))
    }

    /// Each stored message as `speaker: text`.
    pub fn messages(&self) -> Vec<String> {
        let messages = self.export().into_iter().filter(|line| line["kind"] == "message");
        messages
            .map(|line| format!("{}: {}", line["speaker"].as_str().unwrap(), line["text"].as_str().unwrap()))
            .collect()
    }
}
