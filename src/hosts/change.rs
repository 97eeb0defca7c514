//! One planned edit of somebody else's file.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::system::{
    error::Refused,
    files::{self, read_exactly},
    home::Home,
};

/// Takes a file's text, which is empty if there is no file, and gives the new text.
pub type Edit<'a> = &'a dyn Fn(&str) -> Result<String>;

pub struct Change {
    pub path: PathBuf,
    /// `None` for no file.
    before: Option<String>,
    after: Option<String>,
    /// Whether `before` is kept, for an uninstall to go back to.
    is_addition: bool,
}

impl Change {
    /// `None` if the file has what `add` would give it.
    pub fn adding(path: &Path, add: Edit) -> Result<Option<Self>> {
        let before = read_exactly(path)?;
        let after = Some(edited(path, before.as_deref(), add)?);
        Ok((after != before).then(|| Self { path: path.to_owned(), before, after, is_addition: true }))
    }

    /// If nobody has touched the file since `add`, it goes back to the very bytes that it had.
    pub fn removing(home: &Home, path: &Path, add: Edit, remove: Edit) -> Result<Option<Self>> {
        let Some(before) = read_exactly(path)? else { return Ok(None) };
        let removed = edited(path, Some(&before), remove)?;
        let is_original = |old: &String| {
            let gives = |edit, text: &String| edited(path, Some(old), edit).is_ok_and(|edited| edited == *text);
            gives(add, &before) && gives(remove, old)
        };
        let original = read_exactly(&backup(home, path))?.filter(is_original);
        let after = original
            .map_or(Some(removed.clone()), |original| (!original.is_empty() || path.is_symlink()).then_some(original));
        Ok((removed != before).then(|| Self { path: path.to_owned(), before: Some(before), after, is_addition: false }))
    }

    pub fn diff(&self) -> String {
        let (before, after, name) =
            (self.before.as_deref().unwrap_or(""), self.after.as_deref().unwrap_or(""), self.path.to_string_lossy());
        // The lines around ours may hold the user's keys, and an agent may be reading this.
        crate::text::redact::redact(
            &similar::TextDiff::from_lines(before, after)
                .unified_diff()
                .context_radius(1)
                .header(&name, &name)
                .to_string(),
        )
        .into_owned()
    }

    pub fn apply(&self, home: &Home) -> Result<()> {
        ensure!(read_exactly(&self.path)? == self.before, "{} changed just now; run this again", self.path.display());
        if self.is_addition {
            files::write_atomically(&backup(home, &self.path), self.before.as_deref().unwrap_or("").as_bytes())?;
        }
        match &self.after {
            Some(text) => files::write_atomically(&self.path, text.as_bytes()),
            None => fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display())),
        }
    }
}

fn backup(home: &Home, path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    home.config_backups().join(format!("{:016x}-{name}", xxh3_64(path.as_os_str().as_bytes())))
}

/// Runs `edit` on plain text, and gives the result the file's byte order mark and line endings.
fn edited(path: &Path, text: Option<&str>, edit: Edit) -> Result<String> {
    let text = text.unwrap_or("");
    let body = text.trim_start_matches('\u{feff}');
    let new = edit(body).map_err(|error| {
        Refused(format!(
            "{} cannot be merged into, so nothing was changed. Correct it first: {error:#}",
            path.display()
        ))
    })?;
    let is_crlf = body.contains("\r\n") && body.matches('\n').count() == body.matches("\r\n").count();
    Ok(text[..text.len() - body.len()].to_owned()
        + &if is_crlf { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new })
}
