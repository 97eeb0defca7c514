//! Our entries in a host's hook configuration.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::{Value, json};

use super::{json, server};
use crate::system::{home::Home, host::Host, process::shell_word, sha256};

const TIMEOUT_SECONDS: u32 = 10;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    SessionStart,
    Prompt,
    Stop,
}

impl Event {
    pub const ALL: [Self; 3] = [Self::SessionStart, Self::Prompt, Self::Stop];

    /// The hosts' name for it, and the one in Codex's record of trust.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::SessionStart => ("SessionStart", "session_start"),
            Self::Prompt => ("UserPromptSubmit", "user_prompt_submit"),
            Self::Stop => ("Stop", "stop"),
        }
    }
}

pub fn file(host: Host, project: Option<&Path>) -> Result<PathBuf> {
    Ok(match (host, project) {
        (Host::Codex, Some(project)) => project.join(".codex/hooks.json"),
        (Host::Codex, None) => host.folder()?.join("hooks.json"),
        (Host::Claude, Some(project)) => project.join(".claude/settings.local.json"),
        (Host::Claude, None) => host.folder()?.join("settings.json"),
    })
}

/// The runtime as a shell runs it from anywhere, with no variable of the plugin's.
pub fn runtime_command(home: &Home) -> String {
    let setting = if home.is_default() { String::new() } else { format!("REMEM_HOME={} ", shell_word(home.root())) };
    format!("{setting}{}", shell_word(&home.runtime()))
}

/// Codex ties trust to this text, so it must never change. It succeeds even if remem has been deleted.
pub fn command(home: &Home, host: Host, event: Event) -> String {
    format!("{} on {event} --host {host} 2>/dev/null || true", runtime_command(home))
}

fn is_ours(hook: &Value, event: Event) -> bool {
    let before = hook["command"].as_str().and_then(|command| command.split_once(&format!(" on {event} --host ")));
    before.is_some_and(|(program, _)| program.trim_end_matches(['\'', '"']).rsplit(['/', ' ']).next() == Some("remem"))
}

fn ours_in(groups: &CstArray, event: Event) -> Vec<(CstNode, CstArray, CstNode)> {
    let lists =
        groups.elements().into_iter().filter_map(|group| Some((group.as_object()?.array_value("hooks")?, group)));
    let hooks = lists
        .flat_map(|(list, group)| list.elements().into_iter().map(move |hook| (group.clone(), list.clone(), hook)));
    hooks.filter(|(.., hook)| hook.to_serde_value().is_some_and(|hook| is_ours(&hook, event))).collect()
}

fn remove_entries(entries: impl IntoIterator<Item = (CstNode, CstArray, CstNode)>) {
    entries
        .into_iter()
        .for_each(|(group, list, hook)| if list.elements().len() == 1 { group.remove() } else { hook.remove() });
}

/// Appends, because Codex's trust in the user's other hooks goes by their position.
pub fn add(text: &str, home: &Home, host: Host) -> Result<String> {
    json::edit(text, |root| {
        let hooks = root.object_value_or_create("hooks").context("\"hooks\" is not an object")?;
        for event in Event::ALL {
            let groups = hooks
                .array_value_or_create(event.names().0)
                .with_context(|| format!("\"{}\" is not a list", event.names().0))?;
            let (command, mut ours) = (command(home, host, event), ours_in(&groups, event));
            match ours
                .iter()
                .position(|(.., hook)| hook.to_serde_value().is_some_and(|hook| hook["command"] == command))
            {
                Some(right) => drop(ours.remove(right)),
                None => drop(groups.append(json::input(
                    &json!({ "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }] }),
                ))),
            }
            remove_entries(ours);
        }
        Ok(())
    })
}

pub fn remove(text: &str) -> Result<String> {
    if text.trim().is_empty() {
        return Ok(text.to_owned());
    }
    json::edit(text, |root| {
        for (hooks, event) in
            root.object_value("hooks").into_iter().flat_map(|hooks| Event::ALL.map(|event| (hooks.clone(), event)))
        {
            let ours = hooks.array_value(event.names().0).map(|groups| ours_in(&groups, event)).unwrap_or_default();
            if !ours.is_empty() {
                remove_entries(ours);
                json::remove_if_empty(&hooks, event.names().0);
                json::remove_if_empty(root, "hooks");
            }
        }
        Ok(())
    })
}

pub fn are_all_disabled(path: &Path) -> Result<bool> {
    Ok(json::read(path)?["disableAllHooks"] == true)
}

/// One of our hooks, as a host's file has it.
pub struct Installed {
    pub event: Event,
    pub command: String,
    /// The key and hash under which Codex records that the user trusts it.
    pub trust: (String, String),
}

pub fn installed(path: &Path) -> Result<Vec<Installed>> {
    let (settings, mut found) = (json::read(path)?, Vec::new());
    for event in Event::ALL {
        let (name, trust_name) = event.names();
        for (group, entry) in settings["hooks"][name].as_array().into_iter().flatten().enumerate() {
            for (index, hook) in
                entry["hooks"].as_array().into_iter().flatten().enumerate().filter(|(_, hook)| is_ours(hook, event))
            {
                let (command, timeout) = (&hook["command"], &hook["timeout"]);
                let hashed = format!(
                    r#"{{"event_name":"{trust_name}","hooks":[{{"async":false,"command":{command},"timeout":{timeout},"type":"command"}}]}}"#
                );
                let trust =
                    (format!("{}:{trust_name}:{group}:{index}", path.display()), format!("sha256:{}", sha256(hashed)));
                found.push(Installed { event, command: command.as_str().unwrap_or("").to_owned(), trust });
            }
        }
    }
    Ok(found)
}

impl Installed {
    pub fn is_trusted_by_codex(&self) -> Result<bool> {
        let config = server::codex_config()?;
        Ok(["hooks", "state", &self.trust.0, "trusted_hash"]
            .iter()
            .try_fold(config.as_item(), |item, key| item.get(key))
            .and_then(|hash| hash.as_str())
            == Some(&self.trust.1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn adding_then_removing_leaves_the_users_settings(commands in prop::collection::vec("remember.sh|\\PC{1,12}", 1..4), is_pretty: bool, event in 0..3usize) {
            let groups: Vec<Value> = commands.iter().map(|command| json!({ "hooks": [{ "type": "command", "command": command }] })).collect();
            let settings = json!({ "model": "x", "hooks": { Event::ALL[event].names().0: groups } });
            let home = Home::at("/home/o'x $y");
            let added = add(&if is_pretty { format!("{settings:#}") } else { settings.to_string() }, &home, Host::Codex).unwrap();
            prop_assert_eq!(&add(&added, &home, Host::Codex).unwrap(), &added);
            prop_assert_eq!(serde_json::from_str::<Value>(&remove(&added).unwrap()).unwrap(), settings);
        }
    }
}
