//! Owner-only folders, atomic writes and locks.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

const MAX_TEXT_MEGABYTES: u64 = 64;

pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

/// Opens a file for reading and appending, creating it and its folder for the owner alone.
pub fn open_private(path: &Path) -> Result<File> {
    create_private_dir(folder_of(path))?;
    let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    opened.with_context(|| format!("cannot write {}", path.display()))
}

/// The text of a settings file as it is, or `None` if there is no such file.
pub fn read_exactly(path: &Path) -> Result<Option<String>> {
    let read = || match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => {
            let text = io::read_to_string(file?.take(MAX_TEXT_MEGABYTES << 20))?;
            ensure!((text.len() as u64) < MAX_TEXT_MEGABYTES << 20, "it is over the limit of {MAX_TEXT_MEGABYTES} MB");
            Ok(Some(text))
        }
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The same without its byte order mark.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_exactly(path)?.map(|text| text.trim_start_matches('\u{feff}').to_owned()))
}

/// What a folder holds. One that cannot be read holds nothing.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// An owner-only temporary file that can be renamed to `target`.
pub fn stage_beside(target: &Path) -> Result<NamedTempFile> {
    let folder = folder_of(target);
    create_private_dir(folder)?;
    NamedTempFile::with_prefix_in(STAGING_PREFIX, folder)
        .with_context(|| format!("cannot write in {}", folder.display()))
}

/// Marks what a killed process may leave behind.
pub const STAGING_PREFIX: &str = ".remem-staging-";

/// Removes what killed processes left in `folder`. Anyone still staging there fails and must try again.
pub fn sweep_staging(folder: &Path) {
    let is_staged =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGING_PREFIX));
    entries(folder)
        .filter(is_staged)
        .for_each(|path| drop(fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path))));
}

/// Replaces a file in one step, through any symlink and keeping its mode.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let linked = || fs::read_link(path).map(|link| folder_of(path).join(link));
    let target = fs::canonicalize(path).or_else(|_| linked()).unwrap_or_else(|_| path.to_owned());
    let mut staged = stage_beside(&target)?;
    let written = (|| {
        if let Ok(existing) = fs::metadata(&target) {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        staged.write_all(content)?;
        staged.as_file().sync_all()?;
        staged.persist(&target).map(drop).map_err(|failure| failure.error)
    })();
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Changes whenever the file at `path` is written or replaced.
pub fn stamp(path: &Path) -> Option<String> {
    let file = fs::metadata(path).ok()?;
    let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
    Some(format!("{} {} {}.{} {}.{}", file.ino(), file.len(), modified.0, modified.1, changed.0, changed.1))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A lock between processes. The system releases it when its holder ends, however it ends.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open_private(path)?;
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    /// Waits, unless another process is waiting already: a third job would find nothing left to do.
    pub fn next_in_line(path: &Path) -> Result<Option<Self>> {
        Self::attempt(&path.with_extension("queue"))?.map(|_place| Self::wait(path)).transpose()
    }

    /// `None` if another process holds it.
    pub fn attempt(path: &Path) -> Result<Option<Self>> {
        let file = open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}
