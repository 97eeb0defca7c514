//! Code hits and the index.

use std::fmt::{self, Display, Formatter};

use super::brief;
use crate::{
    code::Survey,
    ops::{
        code::{Located, State},
        index::Indexed,
        why::Reasons,
    },
    text::{count, indent},
};

/// A path that stays on its line and cannot pose as a record or a warning.
fn path(path: &str) -> String {
    let path: String = path
        .chars()
        .map(|c| {
            if c.is_control() || (c.is_whitespace() && c != ' ') {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect();
    if path.starts_with(['#', ' ']) || path.contains(": ") { format!("./{path}") } else { path }
}

impl Display for State {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let commit =
            self.commit.as_ref().map_or("no commit yet".to_owned(), |commit| format!("commit {}", &commit[..12]));
        match &self.branch {
            _ if !self.git => write!(out, "a folder without git (no branch or commit)"),
            Some(branch) => write!(out, "branch {branch}, {commit}"),
            None => write!(out, "detached HEAD (no branch), {commit}"),
        }?;
        write!(out, "{}", if self.uncommitted { ", with uncommitted edits" } else { "" })
    }
}

impl Display for Located {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.state.iter().try_for_each(|state| writeln!(out, "In {state}"))?;
        for (name, text) in [("warning", &self.warning), ("next_step", &self.next_step)] {
            text.iter().try_for_each(|text| writeln!(out, "{name}: {text}"))?;
        }
        for hit in &self.hits {
            let excerpt = &hit.excerpt;
            writeln!(
                out,
                "{}:{}-{}{}",
                path(&excerpt.path),
                excerpt.first,
                excerpt.last,
                excerpt.definition.as_ref().map(|name| format!(" {name}")).unwrap_or_default()
            )?;
            excerpt
                .lines
                .iter()
                .try_for_each(|(number, line)| writeln!(out, "{}", indent(&format!("{number}| {line}"))))?;
            hit.memories.iter().try_for_each(|memory| writeln!(out, "{}", brief(memory, 160)))?;
        }
        if self.hits.is_empty() && self.warning.is_none() {
            writeln!(out, "No code matches. Try a symbol or an error string, or leave out the path.")?;
        }
        Ok(())
    }
}

impl Display for Indexed {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (state, refreshed) = (&self.state, &self.refreshed);
        match refreshed.unchanged {
            true => write!(out, "Up to date: {} in {state}.", count(refreshed.files, "file"))?,
            false => {
                write!(out, "Indexed {} in {state}; {} read anew.", count(refreshed.files, "file"), refreshed.read)?
            }
        }
        if refreshed.pruned > 0 {
            write!(out, " Pruned {} of deleted branches or worktrees.", count(refreshed.pruned, "listing"))?;
        }
        writeln!(out)?;
        self.publication.iter().try_for_each(|publication| publication.fmt(out))
    }
}

impl Display for Survey {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.taken.iter().try_for_each(|file| writeln!(out, "take {}", path(file)))?;
        self.skipped.iter().try_for_each(|(file, reason)| writeln!(out, "skip {} ({reason})", path(file)))?;
        writeln!(
            out,
            "Would take {} and skip {}, beside what git ignores.",
            count(self.taken.len(), "file"),
            self.skipped.len()
        )
    }
}

impl Display for Reasons {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.memories.is_empty() && self.sessions.is_empty() {
            writeln!(
                out,
                "Nothing is stored about {}. A memory is tied to the files that it names, and a session to those that it changed.",
                path(&self.path)
            )?;
        }
        for (heading, records, bytes) in
            [("Memories", &self.memories, 240), ("Sessions that changed it", &self.sessions, 400)]
                .into_iter()
                .filter(|section| !section.1.is_empty())
        {
            writeln!(out, "{heading}:")?;
            records.iter().try_for_each(|shown| writeln!(out, "{}", brief(shown, bytes)))?;
        }
        Ok(())
    }
}
