//! The MCP server as a protocol peer.

use serde_json::json;

use crate::support::*;

#[test]
fn the_tool_list_is_small_and_fully_annotated() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    let (list, instructions) = (
        server.request("tools/list", json!({}))["result"].take(),
        server.info["instructions"].as_str().unwrap().to_owned(),
    );
    assert!(list.to_string().len() + instructions.len() <= 5000, "{} + {}", list.to_string().len(), instructions.len());
    assert_has(&instructions[..240], &["agent_search", "agent_capture", "receipt"]);
    for tool in list["tools"].as_array().unwrap() {
        let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
        assert!(hints.iter().all(|hint| tool["annotations"][hint].is_boolean()), "{tool}");
        assert_eq!(tool["annotations"]["destructiveHint"], tool["name"] == "agent_govern");
        assert_eq!(tool["inputSchema"]["properties"]["project"]["type"], "string");
    }
    assert!(server.info["capabilities"]["experimental"]["codex/sandbox-state-meta"].is_object());
    assert!(!sandbox.data().exists(), "a handshake touches no file");
}

#[test]
fn the_newest_protocol_needs_no_initialize() {
    let sandbox = Sandbox::new();
    let mut server = Mcp::spawn(sandbox.command(REMEM).arg("mcp"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "claude-code", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert_has(
        &server.request("server/discover", json!({ "_meta": meta })).to_string(),
        &["2026-07-28", "agent_search"],
    );
    server.attempt(json!({ "name": "agent_capture", "arguments": { "text": "x" }, "_meta": meta })).unwrap();
    assert_eq!(sandbox.export()[0]["host"], "claude");
}

#[test]
fn malformed_messages_get_errors_and_the_server_stays_up() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    let huge =
        format!(r#"{{"method":"tools/call","params":{{"text":"{}"}},"jsonrpc":"2.0","id":9}}"#, "x".repeat(20 << 20));
    for (line, code, id) in [
        ("{", -32700, json!(null)),
        ("[]", -32600, json!(null)),
        (r#"{"jsonrpc":"2.0","id":3}"#, -32600, json!(3)),
        (r#"{"jsonrpc":"2.0","id":"a","method":"no/such"}"#, -32601, json!("a")),
        (r#"{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"nope"}}"#, -32602, json!(4)),
        (r#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"\ud83d"}}"#, -32700, json!(5)),
        (&huge, -32600, json!(9)),
    ] {
        server.send(format!("\r\n{line}\r"));
        let reply = server.receive();
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{reply}");
    }
    assert!(server.call("agent_capture", json!({ "text": "still here" })).starts_with('#'));
}

#[test]
fn requests_sent_before_the_input_closes_are_answered_in_order() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    for (id, tool, arguments) in
        [(1, "agent_capture", json!({ "text": "zebra" })), (2, "agent_search", json!({ "query": "zebra" }))]
    {
        server.send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }));
    }
    drop(server.process.stdin.take());
    assert_eq!(server.receive()["id"], 1);
    assert_has(&server.receive().to_string(), &["zebra"]);
    assert!(server.process.wait().unwrap().success());
}
