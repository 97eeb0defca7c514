//! Our entry among a host's MCP servers, for people who do not use the plugin.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::json;
use crate::system::{
    files,
    home::{Home, user_home},
    host::Host,
    variable,
};

const TAKEN: &str = "it has a server called remem that is not ours; remove that entry, or use --hooks-only";

pub fn file(host: Host, project: Option<&Path>) -> Result<PathBuf> {
    Ok(match (host, project) {
        (Host::Codex, Some(project)) => project.join(".codex/config.toml"),
        (Host::Codex, None) => host.folder()?.join("config.toml"),
        (Host::Claude, Some(project)) => project.join(".mcp.json"),
        (Host::Claude, None) => {
            variable("CLAUDE_CONFIG_DIR").map_or_else(user_home, |folder| Ok(folder.into()))?.join(".claude.json")
        }
    })
}

pub(super) fn codex_config() -> Result<DocumentMut> {
    read_toml(&file(Host::Codex, None)?)
}

fn read_toml(path: &Path) -> Result<DocumentMut> {
    files::read_text(path)?.unwrap_or_default().parse().with_context(|| format!("{} is not valid TOML", path.display()))
}

pub fn has_plugin(host: Host) -> Result<bool> {
    Ok(match host {
        Host::Codex => codex_config()?.get("plugins").and_then(Item::as_table_like).is_some_and(|plugins| {
            plugins.iter().any(|(name, plugin)| {
                name.starts_with("remem@") && plugin.get("enabled").and_then(Item::as_bool) != Some(false)
            })
        }),
        Host::Claude => {
            let settings = json::read(&host.folder()?.join("settings.json"))?;
            settings["enabledPlugins"]
                .as_object()
                .into_iter()
                .flatten()
                .any(|(name, enabled)| name.starts_with("remem@") && enabled == true)
        }
    })
}

pub fn is_registered(host: Host, project: Option<&Path>) -> Result<bool> {
    let path = file(host, project)?;
    Ok(match host {
        Host::Codex => read_toml(&path)?.get("mcp_servers").and_then(|servers| servers.get("remem")).is_some(),
        Host::Claude => json::read(&path)?["mcpServers"]["remem"].is_object(),
    })
}

pub fn add(text: &str, home: &Home, host: Host) -> Result<String> {
    let (command, root) = (home.runtime().to_string_lossy().into_owned(), home.root().to_string_lossy());
    if host == Host::Claude {
        return json::edit(text, |settings| {
            let servers = settings.object_value_or_create("mcpServers").context("\"mcpServers\" is not an object")?;
            let entry = json!({ "type": "stdio", "command": command, "args": ["mcp"], "env": { "REMEM_HOME": root }, "alwaysLoad": true });
            match servers.get("remem").map(|entry| entry.to_serde_value().unwrap_or_default()) {
                None => drop(servers.append("remem", json::input(&entry))),
                Some(entry) if entry["command"] == command => {}
                Some(_) => bail!(TAKEN),
            }
            Ok(())
        });
    }
    let mut config: DocumentMut = text.parse()?;
    match config.get("mcp_servers").and_then(|servers| servers.get("remem")) {
        Some(entry) if entry.get("command").and_then(Item::as_str) == Some(&command) => return Ok(text.to_owned()),
        Some(_) => bail!(TAKEN),
        None => {}
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let mut entry = Table::new();
    entry["command"] = value(command);
    entry["args"] = value(Array::from_iter(["mcp"]));
    entry["env"] = value(InlineTable::from_iter([("REMEM_HOME", &*root)]));
    // Codex passes on only the variables that are listed.
    entry["env_vars"] = value(Array::from_iter([
        "REMEM_OFFLINE",
        "HF_ENDPOINT",
        "SSL_CERT_FILE",
        "HTTPS_PROXY",
        "https_proxy",
        "NO_PROXY",
        "no_proxy",
    ]));
    config
        .entry("mcp_servers")
        .or_insert(implicit.into())
        .as_table_like_mut()
        .context("mcp_servers is not a table")?
        .insert("remem", entry.into());
    Ok(config.to_string())
}

pub fn remove(text: &str, home: &Home, host: Host) -> Result<String> {
    let command = home.runtime().to_string_lossy().into_owned();
    match host {
        _ if text.trim().is_empty() => Ok(text.to_owned()),
        Host::Claude => json::edit(text, |settings| {
            let entry = settings.object_value("mcpServers").and_then(|servers| servers.get("remem"));
            if let Some(ours) =
                entry.filter(|entry| entry.to_serde_value().is_some_and(|entry| entry["command"] == command))
            {
                ours.remove();
                json::remove_if_empty(settings, "mcpServers");
            }
            Ok(())
        }),
        Host::Codex => {
            let mut config: DocumentMut = text.parse()?;
            let servers = config.get_mut("mcp_servers").and_then(Item::as_table_like_mut);
            let ours = servers.filter(|servers| {
                servers.get("remem").and_then(|entry| entry.get("command")?.as_str()) == Some(&command)
            });
            Ok(if ours.and_then(|servers| servers.remove("remem")).is_some() {
                config.to_string()
            } else {
                text.to_owned()
            })
        }
    }
}
