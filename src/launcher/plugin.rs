//! The plugin that the launcher serves: its folder, its version, and the checkout that it came from.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result};
use semver::Version;

use crate::system::{VERSION, files, home::Home, process::output_within, variable};

const MANIFESTS: [&str; 3] = ["plugin.json", ".codex-plugin/plugin.json", ".claude-plugin/plugin.json"];

pub struct Plugin {
    pub root: Option<PathBuf>,
    pub version: Version,
    /// Holds a runtime, never memories: Claude Code deletes it with the plugin.
    pub data: PathBuf,
}

#[derive(serde::Deserialize)]
struct Manifest {
    version: Version,
}

impl Plugin {
    pub fn locate(given: Option<PathBuf>, home: &Home) -> Result<Self> {
        let first_set = |names: &[&str]| names.iter().find_map(|name| variable(name)).map(PathBuf::from);
        let root = given.or_else(|| first_set(&["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"])).or_else(own_checkout);
        let root = root
            .map(|root| {
                fs::canonicalize(&root).with_context(|| format!("cannot open the plugin folder {}", root.display()))
            })
            .transpose()?;
        let data = first_set(&["REMEM_PLUGIN_DATA", "PLUGIN_DATA", "CLAUDE_PLUGIN_DATA"])
            .map(std::path::absolute)
            .transpose()?;
        let version = root.as_deref().map_or_else(|| Ok(Version::parse(VERSION)?), version_in)?;
        Ok(Self { root, version, data: data.unwrap_or_else(|| home.root().to_owned()) })
    }

    /// Where a build of this plugin would be. The user's workspace is never considered: any repository could plant a binary there.
    pub fn checkout(&self) -> Option<PathBuf> {
        let root = self.root.as_deref()?;
        let claude_marketplace =
            || root.ancestors().nth(2).filter(|_| root.ends_with("plugins/remem")).map(Path::to_owned);
        let elsewhere =
            (!root.join("target").exists()).then(|| claude_marketplace().or_else(|| codex_marketplace(root)));
        Some(elsewhere.flatten().unwrap_or_else(|| root.to_owned()))
    }
}

/// Codex runs a plugin from a git clone in its cache, whose origin is the marketplace.
fn codex_marketplace(root: &Path) -> Option<PathBuf> {
    root.ancestors().nth(3).filter(|cache| cache.ends_with("plugins/cache"))?;
    let mut git = Command::new("git");
    git.args(["config", "--file", ".git/config", "remote.origin.url"]).current_dir(root);
    let origin = String::from_utf8(output_within(&mut git, Duration::from_secs(2), 1 << 16).ok()?.stdout).ok()?;
    let origin = origin.trim_end_matches('\n');
    let path = url::Url::parse(origin).map_or(Some(origin.into()), |url| url.to_file_path().ok());
    path.filter(|path: &PathBuf| path.is_absolute()).and_then(|path| fs::canonicalize(path).ok())
}

/// The checkout whose `target/PROFILE/` holds this launcher.
fn own_checkout() -> Option<PathBuf> {
    let launcher = env::current_exe().ok()?;
    let checkout = launcher.ancestors().nth(2).filter(|target| target.ends_with("target"))?.parent()?;
    MANIFESTS.iter().any(|manifest| checkout.join(manifest).exists()).then(|| checkout.to_owned())
}

fn version_in(root: &Path) -> Result<Version> {
    let path = MANIFESTS.iter().map(|manifest| root.join(manifest)).find(|path| path.exists());
    let path = path
        .with_context(|| format!("{} has no plugin.json; point --plugin-root at the remem plugin", root.display()))?;
    let manifest: Manifest = serde_json::from_str(&files::read_text(&path)?.unwrap_or_default())
        .with_context(|| format!("cannot read a version from {}; reinstall the plugin", path.display()))?;
    Ok(manifest.version)
}
