//! The release manifest, and getting a runtime by it. No checksum, no install.

use std::{collections::BTreeMap, env::consts, fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::{
    Launcher, probe,
    shelf::{self, Shelf},
    unpack::unpack,
};
use crate::system::{
    download::{self, Download},
    files::{self, Lock},
};

const MAX_ARCHIVE_BYTES: u64 = 512 << 20;
/// How long starting servers leave a failed download alone. `scripts/get-launcher` keeps to the same.
const RETRY_AFTER: Duration = Duration::from_secs(10 * 60);

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub versions: BTreeMap<Version, Release>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Release {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    #[serde(default)]
    pub assets: BTreeMap<String, Asset>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Unreleased,
    Released,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Asset {
    pub file: String,
    #[serde(default)]
    pub sha256: String,
}

impl Manifest {
    pub const NAME: &str = "remem-releases.json";

    pub fn parse(text: &str, source: impl std::fmt::Display) -> Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("the release manifest {source} is malformed"))
    }
}

pub fn platform() -> String {
    format!(
        "{}-{}",
        consts::OS.replace("macos", "darwin"),
        consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")
    )
}

impl Launcher {
    /// The plugin's version as its own manifest has it, if that allows a download. Makes no request.
    pub(super) fn release(&self) -> Result<(String, Release)> {
        let path = self.plugin.root.as_ref().map(|root| root.join("runtimes").join(Manifest::NAME)).unwrap_or_default();
        let mut manifest = files::read_text(&path)?
            .map_or_else(|| Ok(Manifest::default()), |text| Manifest::parse(&text, path.display()))?;
        let version = &self.plugin.version;
        let Some(release) = manifest.versions.remove(version).filter(|release| release.state == State::Released) else {
            bail!("remem {version} is unreleased, so there is nothing to download");
        };
        ensure!(!download::offline(), "REMEM_OFFLINE is set, so remem {version} is not downloaded");
        let base = release
            .base_url
            .as_deref()
            .with_context(|| format!("{} gives no base_url for {version}", path.display()))?;
        Ok((base.trim_end_matches('/').to_owned(), release))
    }

    fn asset(&self) -> Result<(String, Asset)> {
        let ((base, mut release), platform, version) = (self.release()?, platform(), &self.plugin.version);
        // A checked-in checksum always wins. The hosted list only adds platforms that were built later.
        if !release.assets.contains_key(&platform) {
            let url = format!("{base}/{}", Manifest::NAME);
            let hosted = download::unverified(&url, 1 << 20)
                .with_context(|| format!("the plugin lists no build for {platform}"))?;
            release =
                Manifest::parse(&String::from_utf8_lossy(&hosted), url)?.versions.remove(version).unwrap_or_default();
        }
        let asset = release
            .assets
            .remove(&platform)
            .with_context(|| format!("remem {version} has no build for this platform, {platform}"))?;
        Ok((format!("{base}/{}", asset.file), asset))
    }

    fn downloads(&self) -> PathBuf {
        self.home.runtimes().join("downloads")
    }

    fn failure_note(&self) -> PathBuf {
        self.downloads().join(format!("{}.failed", self.plugin.version))
    }

    pub(super) fn recent_failure(&self) -> Option<String> {
        let note = self.failure_note();
        note.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < RETRY_AFTER)?;
        let cause = fs::read_to_string(note).ok()?;
        Some(format!(
            "{}. It is tried again after {} minutes, or now with `remem-runtime install`",
            cause.trim(),
            RETRY_AFTER.as_secs() / 60
        ))
    }

    /// For starts that nobody watches: of many at once, one downloads and the rest find its result.
    pub(super) fn fetch_unless_just_failed(&mut self) -> Result<()> {
        let _lock = Lock::wait(&self.home.lock("download"))?;
        if let Some(failure) = self.recent_failure().filter(|_| !self.is_shelved()) {
            bail!(failure);
        }
        self.download_unless(self.is_shelved())
    }

    pub(super) fn fetch(&mut self, force: bool) -> Result<()> {
        let _lock = Lock::wait(&self.home.lock("download"))?;
        self.download_unless(!force && self.is_shelved())
    }

    fn is_shelved(&self) -> bool {
        probe::version(&shelf::runtime(&self.home, &self.plugin.version), None)
            .is_ok_and(|version| version == self.plugin.version)
    }

    fn download_unless(&mut self, is_there: bool) -> Result<()> {
        self.release()?;
        let outcome = if is_there { Ok(()) } else { self.download() };
        let _ = match &outcome {
            Ok(()) => fs::remove_file(self.failure_note()).map_err(Into::into),
            Err(error) => files::write_atomically(&self.failure_note(), format!("{error:#}").as_bytes()),
        };
        outcome?;
        self.state = Shelf::change(&self.home, |shelf| shelf.publish(&self.plugin.version, &self.own_copy()))?;
        Ok(())
    }

    fn download(&self) -> Result<()> {
        let ((url, asset), expected) = (self.asset()?, &self.plugin.version);
        files::sweep_staging(&self.downloads());
        // The shim leaves the archive that it took the launcher from under this name, which spares a second download.
        let archive = tempfile::TempPath::try_from_path(self.downloads().join(format!("{expected}.tar.gz")))?;
        Download { url: &url, sha256: &asset.sha256, max_bytes: MAX_ARCHIVE_BYTES }.to(&archive)?;
        let unpacked = tempfile::TempDir::with_prefix_in(files::STAGING_PREFIX, self.downloads())?;
        unpack(&archive, unpacked.path()).with_context(|| format!("cannot unpack {url}"))?;
        let runtime = unpacked.path().join("remem");
        let version = probe::version(&runtime, None).with_context(|| format!("the runtime in {url} is unusable"))?;
        ensure!(version == *expected, "{url} holds version {version}, not {expected}; it was discarded");
        let launcher = probe::run(&unpacked.path().join(shelf::LAUNCHER), &["--version"], None);
        ensure!(launcher.is_ok_and(|ran| ran.status.success()), "the launcher in {url} does not run; it was discarded");
        Shelf::change(&self.home, |shelf| shelf.keep(&runtime, expected)).map(drop)
    }
}
