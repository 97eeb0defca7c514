//! Who is calling, and from which workspace. It is worked out on every call, since one Codex server can serve several.

use std::path::{Path, PathBuf};

use rmcp::{RoleServer, service::RequestContext};
use serde_json::Value;
use url::Url;

use crate::{ops::Caller, system::variable, text::one_line};

/// Codex sends its working directory only to servers that declare this capability.
pub const CODEX_SANDBOX: &str = "codex/sandbox-state-meta";

pub fn host_called(client: &str) -> String {
    let lower = client.to_lowercase();
    ["codex", "claude"]
        .into_iter()
        .find(|host| lower.contains(host))
        .map_or_else(|| one_line(client, 60), str::to_owned)
}

pub fn of(context: &RequestContext<RoleServer>) -> Caller {
    let host = context.client_info().map_or("mcp".to_owned(), |client| host_called(&client.name));
    let field = |key: &str, name: &str| context.meta.get(key).and_then(|value| value.get(name));
    let sandbox =
        field(CODEX_SANDBOX, "sandboxCwd").and_then(Value::as_str).and_then(|place| match Url::parse(place) {
            Ok(url) => url.to_file_path().ok(),
            Err(_) => Some(place.into()),
        });
    let repository = || {
        let roots = field("x-codex-turn-metadata", "workspaces")?.as_object().filter(|roots| roots.len() == 1)?;
        roots.keys().next().map(PathBuf::from)
    };
    let started_in = || {
        variable("CLAUDE_PROJECT_DIR")
            .map(PathBuf::from)
            .or_else(|| std::env::current_dir().ok().filter(|here| !is_plugin_cache(here)))
    };
    Caller {
        directory: sandbox.or_else(repository).or_else(started_in).filter(|directory| directory.is_absolute()),
        host,
        ..Caller::default()
    }
}

/// Codex starts the server in `plugins/cache/MARKETPLACE/PLUGIN/VERSION`, which is nobody's project.
fn is_plugin_cache(directory: &Path) -> bool {
    directory.ancestors().skip(3).any(|above| above.ends_with("plugins/cache"))
}
