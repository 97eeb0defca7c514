//! Asking git.

use std::{path::Path, process::Command, time::Duration};

use sha1::{Digest, Sha1};

use crate::system::{hex, process::output_within};

/// A git command for the repository at `directory`, whatever repository our caller's environment points at.
pub fn command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(directory).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1").env("LC_ALL", "C");
    for inherited in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"]
    {
        git.env_remove(inherited);
    }
    git
}

/// The answer to a question that git answers at once, or `None` if it fails or stalls.
pub fn ask(directory: &Path, arguments: &[&str]) -> Option<String> {
    let output = output_within(command(directory).args(arguments), Duration::from_secs(1), 1 << 20).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// The id that git gives a file with this content.
pub fn blob_id(content: &[u8]) -> String {
    hex(&Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize())
}
