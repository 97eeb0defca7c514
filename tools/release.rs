//! Release chores, run as `scripts/release`. `docs/releasing.md` gives their order.

use std::{
    fmt::Write,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use flate2::{Compression, write::GzEncoder};
use regex::Regex;
use remem::{
    launcher::{Asset, Manifest, Release, ReleaseState, platform},
    system::download,
};
use semver::Version;

const MANIFEST: &str = "runtimes/remem-releases.json";
const FLAT_MANIFEST: &str = "runtimes/remem-releases.txt";
const JSON_VERSION: &str = r#""version": "([^"]*)""#;
const TOML_VERSION: &str = r#"name = "remem"\nversion = "([^"]*)""#;
const VERSIONED: [(&str, &str); 5] = [
    ("Cargo.toml", TOML_VERSION),
    ("Cargo.lock", TOML_VERSION),
    ("plugin.json", JSON_VERSION),
    (".codex-plugin/plugin.json", JSON_VERSION),
    ("plugins/remem/.claude-plugin/plugin.json", JSON_VERSION),
];

#[derive(Parser)]
#[command(name = "scripts/release")]
enum Chore {
    /// Fail unless every file agrees on the version
    Check,
    /// Set the version everywhere
    Bump { version: Version },
    /// Build this platform's tarball into dist/, with SHA256SUMS and the manifest to host
    Package {
        /// Where the release's files will be served
        #[arg(long)]
        base_url: Option<String>,
        /// Pack the binaries in this folder in place of building
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Write SHA256SUMS and the manifest to host, for all tarballs in dist/
    Index {
        #[arg(long)]
        base_url: String,
    },
    /// Check a published release's files and write their checksums into the plugin
    Pin { base_url: String },
}

fn main() -> Result<()> {
    match Chore::parse() {
        Chore::Check => check(),
        Chore::Bump { version } => bump(&version),
        Chore::Package { base_url, from } => package(from).and_then(|()| index(base_url)),
        Chore::Index { base_url } => index(Some(base_url)),
        Chore::Pin { base_url } => pin(base_url.trim_end_matches('/')),
    }
}

/// A file's text, and where in it the version stands.
fn locate_version((path, pattern): (&str, &str)) -> Result<(String, std::ops::Range<usize>)> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let at = Regex::new(pattern)?
        .captures(&text)
        .and_then(|found| found.get(1))
        .with_context(|| format!("{path} has no version"))?
        .range();
    Ok((text, at))
}

fn source_version() -> Result<Version> {
    let (text, at) = locate_version(VERSIONED[0])?;
    Ok(text[at].parse()?)
}

fn manifest() -> Result<Manifest> {
    Manifest::parse(&fs::read_to_string(MANIFEST)?, MANIFEST)
}

/// The manifest for the shell shim, which has no JSON parser.
fn flatten(manifest: &Manifest) -> Result<String> {
    let mut flat =
        format!("# Made from {} by scripts/release. Columns: version, platform, SHA-256, URL.\n", Manifest::NAME);
    for (version, release) in manifest.versions.iter().filter(|(_, release)| release.state == ReleaseState::Released) {
        let base = release.base_url.as_deref().with_context(|| format!("{MANIFEST} has no base_url for {version}"))?;
        for (platform, Asset { file, sha256 }) in &release.assets {
            writeln!(flat, "{version} {platform} {sha256} {}/{file}", base.trim_end_matches('/'))?;
        }
    }
    Ok(flat)
}

fn write_manifest(manifest: &Manifest) -> Result<()> {
    fs::write(FLAT_MANIFEST, flatten(manifest)?)?;
    Ok(fs::write(MANIFEST, serde_json::to_string_pretty(manifest)? + "\n")?)
}

fn check() -> Result<()> {
    let (version, manifest) = (source_version()?, manifest()?);
    for file in VERSIONED {
        let (text, at) = locate_version(file)?;
        ensure!(
            text[at.clone()] == version.to_string(),
            "{} has version {} and Cargo.toml {version}; run scripts/release bump",
            file.0,
            &text[at]
        );
    }
    match manifest.versions.last_key_value() {
        Some((newest, release)) if *newest == version => {
            ensure!(
                release.state == ReleaseState::Released || release.assets.is_empty(),
                "{MANIFEST} lists assets for an unreleased version"
            );
        }
        _ => bail!("the newest version in {MANIFEST} is not {version}; run scripts/release bump"),
    }
    ensure!(
        fs::read_to_string(FLAT_MANIFEST)? == flatten(&manifest)?,
        "{FLAT_MANIFEST} does not match {MANIFEST}; run scripts/release bump {version}"
    );
    println!("Every file has version {version}.");
    Ok(())
}

fn bump(version: &Version) -> Result<()> {
    let mut manifest = manifest()?;
    manifest.versions.retain(|_, release| release.state == ReleaseState::Released);
    ensure!(
        manifest.versions.keys().all(|released| released <= version),
        "a version after {version} is released already"
    );
    manifest.versions.entry(version.clone()).or_default();
    for file in VERSIONED {
        let (mut text, at) = locate_version(file)?;
        text.replace_range(at, &version.to_string());
        fs::write(file.0, text)?;
    }
    write_manifest(&manifest).and_then(|()| check())
}

fn package(from: Option<PathBuf>) -> Result<()> {
    check()?;
    if from.is_none() {
        ensure!(Command::new("cargo").args(["build", "--release", "--locked"]).status()?.success(), "the build failed");
    }
    let (folder, version) = (from.unwrap_or("target/release".into()), source_version()?);
    fs::create_dir_all("dist")?;
    let mut archive = tar::Builder::new(GzEncoder::new(
        File::create(format!("dist/remem-{}.tar.gz", platform()))?,
        Compression::default(),
    ));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.sparse(false);
    for name in ["remem", "remem-runtime"] {
        let said = Command::new(folder.join(name))
            .arg("--version")
            .output()
            .with_context(|| format!("cannot run {name} in {}", folder.display()))?;
        ensure!(
            said.stdout == format!("{name} {version}\n").as_bytes(),
            "{name} in {} is not version {version}",
            folder.display()
        );
        archive.append_path_with_name(folder.join(name), name)?;
    }
    archive.into_inner()?.finish()?;
    Ok(())
}

fn index(base_url: Option<String>) -> Result<()> {
    let mut release = Release { state: ReleaseState::Released, base_url, ..Release::default() };
    for entry in fs::read_dir("dist")? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(platform) = file.strip_prefix("remem-").and_then(|rest| rest.strip_suffix(".tar.gz")) {
            release.assets.insert(
                platform.to_owned(),
                Asset { sha256: download::checksum_of(&Path::new("dist").join(&file))?, file },
            );
        }
    }
    let sums: String = release.assets.values().map(|Asset { file, sha256 }| format!("{sha256}  {file}\n")).collect();
    fs::write("dist/SHA256SUMS", &sums)?;
    let hosted = Manifest { versions: [(source_version()?, release)].into() };
    fs::write(Path::new("dist").join(Manifest::NAME), serde_json::to_string_pretty(&hosted)? + "\n")?;
    print!("{sums}");
    Ok(())
}

fn pin(base_url: &str) -> Result<()> {
    let (version, url) = (source_version()?, format!("{base_url}/{}", Manifest::NAME));
    let mut hosted = Manifest::parse(&String::from_utf8(download::unverified(&url, 1 << 20)?)?, &url)?;
    let release = hosted
        .versions
        .remove(&version)
        .filter(|release| !release.assets.is_empty())
        .with_context(|| format!("{url} lists no build of {version}"))?;
    let scratch = tempfile::tempdir()?;
    for Asset { file, sha256 } in release.assets.values() {
        download::Download { url: &format!("{base_url}/{file}"), sha256, max_bytes: u64::MAX }
            .to(&scratch.path().join("archive"))?;
    }
    let mut manifest = manifest()?;
    manifest
        .versions
        .insert(version, Release { state: ReleaseState::Released, base_url: Some(base_url.to_owned()), ..release });
    write_manifest(&manifest).and_then(|()| check())
}
