//! Taking the two binaries out of a release archive, and nothing else.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Component, Path},
};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use tar::{Archive, EntryType};

use super::shelf::LAUNCHER;

const BINARIES: [&str; 2] = ["remem", LAUNCHER];
const MAX_UNPACKED_BYTES: u64 = 768 << 20;

pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let mut archive = Archive::new(GzDecoder::new(File::open(archive)?).take(MAX_UNPACKED_BYTES));
    // Raw entries, because the tar crate would read an extended header of any size into memory.
    for entry in archive.entries()?.raw(true) {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        ensure!(
            entry.raw_file_position().saturating_add(entry.size()) < MAX_UNPACKED_BYTES,
            "it expands to more than the limit of {} MB",
            MAX_UNPACKED_BYTES >> 20
        );
        ensure!(
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            "its entry {path:?} leads outside the archive"
        );
        let binary = BINARIES.iter().find(|name| path.strip_prefix(".").unwrap_or(&path) == Path::new(name));
        match (entry.header().entry_type(), binary) {
            (EntryType::Regular, Some(name)) => {
                let created = OpenOptions::new().write(true).create_new(true).mode(0o700).open(folder.join(name));
                let copied = created
                    .and_then(|mut file| io::copy(&mut entry, &mut file))
                    .with_context(|| format!("cannot write {name}"))?;
                ensure!(copied == entry.size(), "it ends in the middle of {name}");
            }
            (EntryType::Regular | EntryType::Directory | EntryType::XHeader | EntryType::XGlobalHeader, _) => {}
            _ => bail!("its entry {path:?} is a link or another special file"),
        }
    }
    BINARIES.iter().try_for_each(|name| {
        folder.join(name).exists().then_some(()).with_context(|| format!("it has no file {name} at its top"))
    })
}
