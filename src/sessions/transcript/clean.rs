//! Taking out of a message what nobody said: the hosts' boilerplate, and notes that memory tools injected.

use std::borrow::Cow;

use crate::text::{clip, redact::redact};

/// Wraps what our hooks inject.
pub const NOTES_TAG: &str = "remem-notes";
const MAX_MESSAGE_BYTES: usize = 32_000;

#[rustfmt::skip]
const INJECTED_TAGS: &[&str] = &[
    NOTES_TAG, "system-reminder", "task-notification", "teammate-message", "persisted-output", "claude-mem-context", "deja-recall",
    "environment_context", "user_instructions", "recommended_plugins", "hook_prompt", "turn_aborted", "oai-mem-citation",
    "subagent_notification", "user_shell_command", "ide_opened_file", "ide_selection", "bash-stdout", "bash-stderr", "skill",
    "command-name", "command-message", "command-args", "command-contents", "local-command-stdout", "local-command-stderr", "local-command-caveat",
];

const INJECTED_OPENINGS: [&str; 4] =
    ["# AGENTS.md instructions", "[Request interrupted by user", "Stop hook feedback:", "Caveat: The messages below"];

/// A message as it may be stored, or `None` if nothing is left.
pub fn message(text: &str) -> Option<String> {
    Some(clip(redact(&said(text)).trim(), MAX_MESSAGE_BYTES)).filter(|text| !text.is_empty())
}

/// What its author wrote, secrets included.
pub fn said(text: &str) -> Cow<'_, str> {
    let text = text.rsplit_once("## My request for Codex:").map_or(text, |(_, request)| request);
    if is_boilerplate(text) { "".into() } else { without_injected(text) }
}

/// A slash command as the user typed it.
pub fn slash_command(text: &str) -> Option<String> {
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim());
    let name = inside("command-name").filter(|name| name.starts_with('/') && message(text).is_none())?;
    Some(format!("{name} {}", inside("command-args").unwrap_or("")))
}

pub fn is_boilerplate(text: &str) -> bool {
    INJECTED_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening))
}

fn without_injected(text: &str) -> Cow<'_, str> {
    let (mut kept, mut from, mut unclosed) = (String::new(), 0, Vec::new());
    for (at, _) in text.match_indices('<') {
        let is_here = |tag: &&&str| text[at + 1..].strip_prefix(**tag).is_some_and(|rest| rest.starts_with(['>', ' ']));
        let Some(tag) = INJECTED_TAGS.iter().find(is_here).filter(|_| at >= from) else { continue };
        let closing = format!("</{tag}>");
        let end = match (!unclosed.contains(tag)).then(|| text[at..].find(&closing)).flatten() {
            Some(length) => at + length + closing.len(),
            // Unclosed, it is a block that was cut off if it starts a line, and a mere mention otherwise.
            None if *tag != "skill" && (at == 0 || text[..at].ends_with('\n')) => text.len(),
            None => {
                unclosed.extend((!unclosed.contains(tag)).then_some(tag));
                continue;
            }
        };
        kept.push_str(&text[from..at]);
        from = end;
    }
    if from == 0 { text.into() } else { (kept + &text[from..]).into() }
}

/// Whether a session's first prompt is a memory tool briefing its own summariser.
pub fn briefs_a_summariser(prompt: &str) -> bool {
    let opening = clip(prompt.trim_start(), 300).to_lowercase();
    let role = ["you are a ", "you are an ", "you are the "].iter().find_map(|start| opening.strip_prefix(start));
    let words: Vec<&str> =
        role.and_then(|role| role.split(['.', '\n']).next()).unwrap_or("").split([' ', ',']).take(8).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let jobs = [
        "observer",
        "summarizer",
        "summariser",
        "summarization",
        "extraction",
        "extractor",
        "consolidation",
        "writing",
    ];
    has(&["claude-mem"])
        || (has(&["memory", "session", "conversation", "transcript"]) && has(&jobs))
        || opening.starts_with("hello memory agent")
        || opening.contains("<observed_from_primary_session>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_memory_tools_brief_is_taken_for_one() {
        assert!(
            briefs_a_summariser("You are a Claude-Mem, a specialized observer")
                && briefs_a_summariser("You are a session summarizer. Go")
        );
        assert!(
            !briefs_a_summariser("You are right, the summaries page is broken")
                && !briefs_a_summariser("You are a senior engineer fixing our Observer")
        );
    }

    #[test]
    fn only_what_was_said_is_kept() {
        for (text, said) in [
            ("<system-reminder>x</system-reminder>Fix it<remem-notes>\n#a note\n</remem-notes>", Some("Fix it")),
            ("Open tabs: a.rs\n## My request for Codex:\nFix it", Some("Fix it")),
            ("Fix it\n<claude-mem-context>cut off", Some("Fix it")),
            ("Why is <system-reminder> in a Vec<skill_id>?", Some("Why is <system-reminder> in a Vec<skill_id>?")),
            ("<hook_prompt id=\"1\">Save it</hook_prompt>", None),
        ] {
            assert_eq!(message(text).as_deref(), said);
        }
    }
}
