//! A scripted model, in the dialects of both hosts. Each request that offers tools takes the next step.

use std::{collections::VecDeque, sync::Mutex};

use remem::store::id;
use serde_json::{Value, json};

use super::http::{Server, respond};

pub enum Step {
    Say(&'static str),
    Call(String, Value),
}

pub fn start(steps: Vec<Step>) -> Server {
    let steps = Mutex::new(VecDeque::from(steps));
    Server::start(move |request, stream| {
        let path = request.path.split('?').next().unwrap();
        if !path.ends_with("/responses") && !path.ends_with("/messages") {
            return respond(stream, 404, "", b"{}");
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let has_tools = |value: &Value| value["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let offers_tools =
            has_tools(&body) || body["input"].as_array().is_some_and(|items| items.iter().any(has_tools));
        let step = offers_tools.then(|| steps.lock().unwrap().pop_front()).flatten().unwrap_or(Step::Say("OK"));
        let events = if path.ends_with("/responses") { responses(step) } else { messages(step, &body["model"]) };
        let stream_text: String = events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
            .collect();
        respond(stream, 200, "Content-Type: text/event-stream\r\n", stream_text.as_bytes());
    })
}

fn responses(step: Step) -> Vec<Value> {
    let id = id::random();
    let item = match step {
        Step::Say(text) => {
            json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        // Codex's default model calls every tool from a script.
        Step::Call(tool, input) => {
            json!({ "type": "custom_tool_call", "call_id": format!("call_{id}"), "name": "exec", "input": format!("text(await tools.{tool}({input}))") })
        }
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn messages(step: Step, model: &Value) -> Vec<Value> {
    let id = id::random();
    let (block, delta, reason) = match step {
        Step::Say(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        Step::Call(tool, input) => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
    let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [], "stop_reason": null, "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}
