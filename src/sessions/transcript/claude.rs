//! Claude Code's transcripts.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{builder::Builder, text_of, text_parts};
use crate::{sessions::Speaker, text::time::Time};

/// Kinds that hold no conversation. Any other kind counts as not understood.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "system", "progress", "queue-operation", "file-history-snapshot", "last-prompt", "permission-mode", "pr-link", "summary", "custom-title",
    "ai-title", "api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "tools-used", "call-started", "cost-state",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    uuid: Option<&'a str>,
    timestamp: Option<&'a str>,
    session_id: Option<String>,
    agent_id: Option<String>,
    cwd: Option<String>,
    git_branch: Option<String>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    origin: Value,
    message: Message,
    attachment: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: Value,
}

/// Returns whether the line is of a known kind.
pub fn read(line: &str, builder: &mut Builder) -> serde_json::Result<bool> {
    let line: Line = serde_json::from_str(line)?;
    if !["user", "assistant", "attachment"].contains(&&*line.r#type) {
        return Ok(BOOKKEEPING.contains(&&*line.r#type));
    }
    let (cursor, is_sidechain) = (&mut builder.cursor, line.is_sidechain == Some(true));
    // A resumed session opens with copies of the old one's records, so the latest id counts.
    let is_its_own = cursor.session.is_none() || (cursor.parent.is_none() && !is_sidechain);
    if let Some(session) = line.session_id.filter(|session| is_its_own && cursor.session.as_ref() != Some(session)) {
        cursor.chain = session.clone();
        (cursor.session, cursor.parent) = match line.agent_id.filter(|_| is_sidechain) {
            Some(agent) => (Some(format!("agent-{agent}")), Some(session)),
            None => (Some(session), None),
        };
    }
    if let Some(directory) = line.cwd.clone().filter(|_| cursor.directory.is_none()) {
        cursor.is_machinery |= directory.contains("/.claude-mem/");
        cursor.directory = Some(directory.into());
    }
    cursor.branch = line.git_branch.filter(|branch| !["", "HEAD"].contains(&branch.as_str())).or(cursor.branch.take());
    cursor.time = line.timestamp.and_then(|time| Time::parse(time).ok()).unwrap_or(cursor.time);
    let is_from_a_program = line.origin["kind"].as_str().is_some_and(|kind| kind != "human") && !is_sidechain;
    let content = &line.message.content;
    let is_a_nudge = || {
        text_parts(content)
            .any(|text| text.starts_with("<task-notification>") || text.starts_with("Stop hook feedback:"))
    };
    if let Some(id) = line.uuid.filter(|_| line.r#type == "user" && (is_from_a_program || is_a_nudge())) {
        builder.resume(id);
    }
    if is_from_a_program || [line.is_meta, line.is_compact_summary, line.is_api_error_message].contains(&Some(true)) {
        return Ok(true);
    }
    match (&*line.r#type, line.attachment) {
        ("assistant", _) => {
            builder.reply(line.uuid, Speaker::Assistant, &text_of(content));
            blocks(content, "tool_use").for_each(|call| start_call(call, builder));
        }
        ("user", _) => {
            blocks(content, "tool_result").for_each(|result| end_call(result, builder));
            if text_parts(content).any(|text| text.starts_with("[Request interrupted by user")) {
                builder.interrupt();
            } else if is_sidechain && builder.cursor.parent.is_none() {
                builder.reply(line.uuid, Speaker::Agent, &text_of(content));
            } else {
                builder.prompt(line.uuid.or(line.timestamp), &text_of(content));
            }
        }
        (_, Some(attachment)) if attachment.get().contains("queued_command") => {
            let queued: Value = serde_json::from_str(attachment.get())?;
            if queued["type"] == "queued_command" && queued["commandMode"].as_str().is_none_or(|mode| mode == "prompt")
            {
                builder.reply(line.uuid.or(line.timestamp), Speaker::User, &text_of(&queued["prompt"]));
            }
        }
        _ => {}
    }
    line.cwd.filter(|_| line.r#type != "attachment").into_iter().for_each(|directory| builder.visit(directory.into()));
    Ok(true)
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn start_call(call: &Value, builder: &mut Builder) {
    let (id, input) = (call["id"].as_str().unwrap_or(""), &call["input"]);
    match (
        call["name"].as_str().unwrap_or(""),
        input["command"].as_str(),
        input["file_path"].as_str().or(input["notebook_path"].as_str()),
    ) {
        ("Bash", Some(command), _) => builder.command(id, command),
        ("Edit" | "MultiEdit" | "Write" | "NotebookEdit", _, Some(file)) => builder.change(id, file),
        (name, ..) if name.ends_with("agent_capture") => builder.capture(id),
        _ => {}
    }
}

fn end_call(result: &Value, builder: &mut Builder) {
    let Some(id) = result["tool_use_id"].as_str().filter(|id| builder.is_waiting_for(id)) else { return };
    let output = text_of(&result["content"]);
    let (first, rest) = output.split_once('\n').unwrap_or((&output, ""));
    match (result["is_error"] == true, first.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok())) {
        (true, Some(code)) => builder.end(id, Some(code), rest),
        (failed, _) => builder.end(id, Some(failed.into()), &output),
    }
}
