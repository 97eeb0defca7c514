//! A bare MCP client, which can also send what no library would.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

pub struct Mcp {
    pub process: Child,
    output: BufReader<ChildStdout>,
    /// The result of `initialize`.
    pub info: Value,
}

impl Mcp {
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process, info: Value::Null }
    }

    pub fn start(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        client.info = client.request("initialize", hello)["result"].take();
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the server sent {line:?}"))
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }));
        self.receive()
    }

    pub fn tools(&mut self) -> Vec<String> {
        let reply = self.request("tools/list", json!({}));
        reply["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn attempt(&mut self, params: Value) -> Result<String, String> {
        let reply = self.request("tools/call", params);
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.attempt(json!({ "name": tool, "arguments": arguments })).unwrap()
    }

    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.attempt(json!({ "name": tool, "arguments": arguments })).unwrap_err()
    }

    /// What the stand-in tells the agent.
    #[track_caller]
    pub fn excuse(&mut self) -> String {
        assert_eq!(self.tools(), ["remem_status"]);
        self.call("remem_status", json!({}))
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
