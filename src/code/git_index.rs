//! A copy of git's index that `git status` may refresh. After a checkout git rereads every file until its index is
//! refreshed, and doing that to the user's own would take a lock that can fail their next command.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use crate::{project::git, system::files, text::time::Time};

pub fn own_copy(code_index: &Path, root: &Path, git_dir: &Path) -> Option<PathBuf> {
    let (source, hash) = (git_dir.join("index"), |bytes: &[u8]| format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes)));
    let folder = code_index.parent()?.join("git").join(hash(git_dir.as_os_str().as_bytes()));
    let copy = folder.join(hash(files::stamp(&source)?.as_bytes()));
    if !copy.exists() {
        // Older copies go, but not while another process may have just made one.
        let is_old = |old: &PathBuf| old.metadata().is_ok_and(|file| Time::now().0 - file.ctime() * 1000 > 60_000);
        files::entries(&folder).filter(is_old).for_each(|old| drop(fs::remove_file(old)));
        let (mut original, mut staged) = (fs::File::open(source).ok()?, files::stage_beside(&copy).ok()?);
        std::io::copy(&mut original, &mut staged).ok()?;
        // Git tells which entries it can trust by this time.
        staged.as_file().set_modified(original.metadata().ok()?.modified().ok()?).ok()?;
        watch_all(root, staged.path());
        staged.persist(&copy).ok()?;
    }
    Some(copy)
}

/// Takes the marks off files that the user has told git not to watch, or their edits would be missed.
fn watch_all(root: &Path, index: &Path) {
    let own = ["-c", "core.splitIndex=false"];
    let git = |arguments: &[&str], paths: &[&OsStr]| {
        git::output(git::command(root).env("GIT_INDEX_FILE", index).args(own).args(arguments).args(paths))
    };
    let listed = git(&["ls-files", "-v", "-z"], &[]).unwrap_or_default();
    let marked = listed.split(|&byte| byte == 0).filter(|entry| matches!(entry.first(), Some(b'S' | b'a'..=b'z')));
    let paths: Vec<&OsStr> = marked
        .filter_map(|entry| entry.get(2..))
        .map(OsStr::from_bytes)
        .filter(|path| root.join(path).exists())
        .collect();
    for (paths, option) in
        paths.chunks(1000).flat_map(|paths| [(paths, "--no-assume-unchanged"), (paths, "--no-skip-worktree")])
    {
        let _ = git(&["update-index", option, "--"], paths);
    }
}
