//! Codex's rollouts: the oldest shape without an envelope, the legacy events, and the paginated items.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{builder::Builder, clean, text_of, text_parts};
use crate::{project::normalize_origin, sessions::Speaker, text::time::Time};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line<'a> {
    #[serde(borrow)]
    r#type: Option<Cow<'a, str>>,
    timestamp: Option<&'a str>,
    payload: Option<&'a RawValue>,
}

/// Returns whether the line is of a known kind.
pub fn read(text: &str, builder: &mut Builder) -> serde_json::Result<bool> {
    let line: Line = serde_json::from_str(text)?;
    let payload = || serde_json::from_str::<Value>(line.payload.map_or(text, RawValue::get));
    let time = line.timestamp.and_then(|time| Time::parse(time).ok()).unwrap_or(builder.cursor.time);
    let replayed = builder
        .cursor
        .turn_id
        .as_deref()
        .and_then(time_in)
        .filter(|&began| builder.cursor.forked_at.is_some_and(|fork| began < fork));
    builder.cursor.time = replayed.unwrap_or(time);
    match line.r#type.as_deref() {
        Some("session_meta") | None => return Ok(header(&payload()?, builder)),
        Some("event_msg") => event(&payload()?, builder),
        Some("response_item" | "message" | "function_call" | "function_call_output" | "local_shell_call") => {
            response(&payload()?, builder)
        }
        Some("turn_context") => start_turn(&payload()?, builder),
        Some("reasoning" | "world_state" | "compacted" | "token_usage_record") => {}
        Some(_) => return Ok(false),
    }
    Ok(true)
}

/// The time in a version 7 UUID.
fn time_in(id: &str) -> Option<Time> {
    let digits = [id.get(..8)?, id.get(9..13)?].concat();
    i64::from_str_radix(&digits, 16).ok().filter(|_| id.as_bytes().get(14) == Some(&b'7')).map(Time)
}

fn header(meta: &Value, builder: &mut Builder) -> bool {
    let (cursor, text) = (&mut builder.cursor, |value: &Value| value.as_str().map(str::to_owned));
    let Some(id) = text(&meta["id"]) else { return meta["record_type"].is_string() };
    // A fork replays its parent, header included. Naming turns after the oldest ancestor makes the copies known.
    if cursor.turn.is_none() {
        cursor.chain = text(&meta["forked_from_id"]).unwrap_or(id.clone());
    }
    if cursor.session.is_none() {
        let spawned_by = meta["source"]
            .get("subagent")
            .map(|source| text(&source["thread_spawn"]["parent_thread_id"]).unwrap_or_default());
        (cursor.session, cursor.parent) = (Some(id), spawned_by);
        (cursor.directory, cursor.branch) = (text(&meta["cwd"]).map(Into::into), text(&meta["git"]["branch"]));
        cursor.origin = meta["git"]["repository_url"].as_str().map(normalize_origin);
        cursor.forked_at = meta["forked_from_id"].is_string().then_some(cursor.time);
        cursor.is_machinery = meta["source"].to_string().contains("memory_consolidation");
    }
    true
}

fn start_turn(event: &Value, builder: &mut Builder) {
    let cursor = &mut builder.cursor;
    cursor.turn_id = event["turn_id"].as_str().map(str::to_owned).or(cursor.turn_id.take());
    cursor.directory = cursor.directory.take().or(event["cwd"].as_str().map(Into::into));
}

fn prompt<'a>(parts: impl Iterator<Item = &'a str>, builder: &mut Builder) {
    let parts: Vec<&str> = parts.collect();
    // The oldest rollouts name their directory nowhere else.
    if let Some(context) =
        parts.iter().find(|part| builder.cursor.directory.is_none() && part.starts_with("<environment_context>"))
    {
        let named = context.split_once("<cwd>").or(context.split_once("Current working directory: "));
        builder.cursor.directory = named.and_then(|(_, rest)| rest.split(['<', '\n']).next()).map(Into::into);
    }
    let said: Vec<&str> = parts.into_iter().filter(|part| !clean::is_boilerplate(part)).collect();
    builder.prompt(builder.cursor.turn_id.clone().as_deref(), &said.join("\n"));
}

fn event(event: &Value, builder: &mut Builder) {
    let (call, message) = (event["call_id"].as_str().unwrap_or(""), event["message"].as_str().unwrap_or(""));
    match event["type"].as_str().unwrap_or("") {
        "task_started" | "turn_started" => start_turn(event, builder),
        "task_complete" | "turn_complete" => builder.cursor.turn_id = None,
        "user_message" => prompt([message].into_iter(), builder),
        "agent_message" => builder.reply(None, Speaker::Assistant, message),
        "exec_command_end" => command_ran(call, event, builder),
        "item_completed" => item(&event["item"], builder),
        "turn_aborted" => builder.interrupt(),
        "thread_rolled_back" => builder.withdraw(event["num_turns"].as_u64().unwrap_or(1).min(10_000) as u32),
        _ => {}
    }
}

fn item(item: &Value, builder: &mut Builder) {
    let id = item["id"].as_str().unwrap_or("");
    let has_failed =
        item["status"].as_str().is_some_and(|status| status != "completed") || item["result"]["isError"] == true;
    match item["type"].as_str().unwrap_or("") {
        "UserMessage" => prompt(text_parts(&item["content"]), builder),
        "AgentMessage" => builder.reply(None, Speaker::Assistant, &text_of(&item["content"])),
        "CommandExecution" => command_ran(id, item, builder),
        "FileChange" => {
            item["changes"].as_object().into_iter().flatten().for_each(|(file, _)| builder.change(id, file));
            builder.end(id, Some(has_failed.into()), "");
        }
        "McpToolCall" if item["tool"] == "agent_capture" => {
            builder.capture(id);
            builder.end(id, Some(has_failed.into()), &text_of(&item["result"]["content"]));
        }
        _ => {}
    }
}

fn command_ran(id: &str, ran: &Value, builder: &mut Builder) {
    builder.command(id, &command_line(&ran["command"]));
    builder.end(id, ran["exit_code"].as_i64(), ran["aggregated_output"].as_str().unwrap_or(""));
}

/// A command as it was typed, without the `bash -lc` around it.
fn command_line(command: &Value) -> String {
    let words: Vec<&str> =
        command.as_array().into_iter().flatten().chain([command]).filter_map(Value::as_str).collect();
    if let [_, "-lc" | "-c", script] = words[..] { script.to_owned() } else { words.join(" ") }
}

fn response(item: &Value, builder: &mut Builder) {
    let (id, name) = (item["call_id"].as_str().unwrap_or(""), item["name"].as_str().unwrap_or(""));
    match (item["type"].as_str().unwrap_or(""), item["role"].as_str()) {
        ("message", Some("user")) => prompt(text_parts(&item["content"]), builder),
        ("message", Some("assistant")) => builder.reply(None, Speaker::Assistant, &text_of(&item["content"])),
        ("local_shell_call", _) => builder.command(id, &command_line(&item["action"]["command"])),
        ("function_call", _) if name.ends_with("agent_capture") => builder.capture(id),
        ("function_call" | "custom_tool_call", _)
            if ["exec_command", "shell", "shell_command", "apply_patch"].contains(&name) =>
        {
            let arguments: Value =
                item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
            let given = [&arguments["cmd"], &arguments["command"], &arguments["input"], &item["input"]]
                .into_iter()
                .find(|value| !value.is_null());
            let text = given.map(command_line).unwrap_or_default();
            if name == "apply_patch" || text.starts_with("apply_patch") {
                let markers = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
                text.lines()
                    .filter_map(|line| markers.iter().find_map(|marker| line.strip_prefix(marker)))
                    .for_each(|file| builder.change(id, file.trim()));
            } else {
                builder.command(id, &text);
            }
        }
        ("function_call_output" | "custom_tool_call_output", _) if builder.is_waiting_for(id) => {
            let (status, output) = result_of(&text_of(&item["output"]));
            builder.end(id, status, &output);
        }
        _ => {}
    }
}

/// The exit status and output in a tool's result, which is JSON in old rollouts and a few headed lines in new ones.
fn result_of(text: &str) -> (Option<i64>, String) {
    if let Ok(result @ Value::Object(_)) = serde_json::from_str(text) {
        return (result["metadata"]["exit_code"].as_i64().or(result["exit_code"].as_i64()), text_of(&result["output"]));
    }
    let (head, output) = text.split_once("Output:\n").unwrap_or((text, text));
    let code = head.lines().find_map(|line| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.trim().parse().ok()
    });
    (code.or(text.starts_with("apply_patch verification failed").then_some(1)), output.to_owned())
}
