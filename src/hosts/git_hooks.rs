//! Git hooks that keep the code index fresh. Ours is one line that starts a job and moves on, so it never slows or fails git.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::hooks::runtime_command;
use crate::{
    project::git,
    system::{files, home::Home, process::is_executable},
};

const HOOKS: [&str; 3] = ["post-commit", "post-checkout", "post-merge"];
const MARK: &str = " # remem";
const SHEBANG: &str = "#!/bin/sh\n";
/// Runs a hook in another language, which was moved aside to make room.
const CHAIN: &str = "exec \"$0.before-remem\" \"$@\" # remem\n";

/// Honours `core.hooksPath`.
pub fn folder(root: &Path) -> Result<PathBuf> {
    Ok(root.join(git::ask(root, &["rev-parse", "--git-path", "hooks"]).context("this is not a git repository")?))
}

/// Returns a line about each hook.
pub fn install(home: &Home, root: &Path) -> Result<Vec<String>> {
    let (folder, line) =
        (folder(root)?, format!("({} index --from-hook </dev/null >/dev/null 2>&1 &){MARK}\n", runtime_command(home)));
    let install = |name: &&str| {
        let path = folder.join(name);
        if path.exists() && !is_executable(&path) {
            return Ok(format!("Left {} alone: it is switched off, since it is not executable", path.display()));
        }
        // A link leads to a script that others share, and that may go by the name it was called under.
        if path.is_symlink() {
            return Ok(format!(
                "Left {} alone: it is a link. To refresh there too, add: {}",
                path.display(),
                line.trim_end()
            ));
        }
        let existing = fs::read(&path).unwrap_or(SHEBANG.into());
        let script = str::from_utf8(&existing).ok().filter(|script| is_shell(script));
        let text = match script.map(|script| {
            script.split_at(if script.starts_with("#!") {
                script.find('\n').map_or(script.len(), |end| end + 1)
            } else {
                0
            })
        }) {
            // Ours goes first, since the rest may exit.
            Some((shebang, rest)) => format!(
                "{}\n{line}{}",
                if shebang.is_empty() { SHEBANG } else { shebang }.trim_end(),
                without_ours(rest, CHAIN)
            ),
            None => {
                fs::rename(&path, path.with_extension("before-remem"))?;
                format!("{SHEBANG}{line}{CHAIN}")
            }
        };
        if text.as_bytes() != existing {
            files::write_atomically(&path, text.as_bytes())?;
        }
        if !is_executable(&path) {
            fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        }
        Ok(format!("In place: {}", path.display()))
    };
    HOOKS.iter().map(install).collect()
}

/// Returns how many hooks had our line.
pub fn uninstall(root: &Path) -> Result<usize> {
    let (folder, mut removed) = (folder(root)?, 0);
    for path in HOOKS.map(|name| folder.join(name)) {
        let Some(text) = fs::read_to_string(&path).ok().filter(|text| without_ours(text, "") != *text) else {
            continue;
        };
        match without_ours(&text, "") {
            _ if text.contains(CHAIN) => fs::rename(path.with_extension("before-remem"), &path)?,
            rest if rest == SHEBANG => fs::remove_file(&path)?,
            rest => files::write_atomically(&path, rest.as_bytes())?,
        }
        removed += 1;
    }
    Ok(removed)
}

fn is_shell(script: &str) -> bool {
    let first = script.lines().next().unwrap_or("");
    !script.contains('\0')
        && (!first.starts_with("#!")
            || first.split(['/', ' ']).any(|word| ["sh", "bash", "dash", "zsh", "ksh"].contains(&word)))
}

fn without_ours(script: &str, keep: &str) -> String {
    script.split_inclusive('\n').filter(|line| *line == keep || !line.trim_end().ends_with(MARK)).collect()
}
