//! Where the hosts keep their transcripts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::system::{files::entries, host::Host};

/// Oldest first, so that a message belongs to the session that it was said in and not to a later copy.
pub fn transcripts(host: Host) -> Result<Vec<PathBuf>> {
    let folders: &[&str] = match host {
        Host::Codex => &["sessions", "archived_sessions"],
        Host::Claude => &["projects"],
    };
    let (home, mut found) = (host.folder()?, Vec::new());
    folders.iter().for_each(|folder| collect(&home.join(folder), 5, &mut found));
    found.sort_by_cached_key(|path| (path.metadata().and_then(|file| file.modified()).ok(), path.clone()));
    Ok(found)
}

/// Claude Code writes each subagent's transcript in a folder beside its parent's.
pub fn subagents_of(transcript: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    collect(&transcript.with_extension("").join("subagents"), 2, &mut found);
    found
}

fn collect(folder: &Path, depth: u8, found: &mut Vec<PathBuf>) {
    for path in entries(folder) {
        let name = path.to_string_lossy();
        // While Codex resumes a compressed rollout, both forms exist.
        if name.ends_with(".jsonl") || (name.ends_with(".jsonl.zst") && !path.with_extension("").exists()) {
            found.extend(path.is_file().then_some(path));
        } else if depth > 0 && path.is_dir() {
            collect(&path, depth - 1, found);
        }
    }
}
