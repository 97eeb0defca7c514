//! Copies of the plugin, with whatever builds and releases a test needs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use flate2::{Compression, write::GzEncoder};
use remem::launcher::platform;
pub use remem::system::sha256;
use serde_json::json;

use super::{LAUNCHER, Mcp, REMEM, Ran, Run, SOURCE, Sandbox, VERSION, read, write};

pub struct Plugin<'a> {
    sandbox: &'a Sandbox,
    pub root: PathBuf,
    pub version: String,
}

impl<'a> Plugin<'a> {
    /// The bundle as it is checked in, with no build.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self::of_version(sandbox, VERSION)
    }

    pub fn of_version(sandbox: &'a Sandbox, version: &str) -> Self {
        let root = sandbox.folder(&format!("remem-{version}"));
        let parts = [
            ".agents",
            ".claude-plugin",
            ".codex-plugin",
            "plugins",
            "runtimes",
            "scripts",
            "skills",
            "mcp.json",
            "plugin.json",
            "Cargo.toml",
            "Cargo.lock",
        ];
        Command::new("cp").arg("-RP").args(parts).arg(&root).current_dir(SOURCE).run().ok();
        write(root.join("plugin.json"), read(root.join("plugin.json")).replace(VERSION, version));
        write(root.join(".gitignore"), "/target\n/dist\n");
        Self { sandbox, root, version: version.to_owned() }
    }

    pub fn with_build(self) -> Self {
        fs::create_dir_all(self.root.join("target/release")).unwrap();
        Command::new("cp").args([REMEM, LAUNCHER]).arg(self.root.join("target/release")).run().ok();
        self
    }

    pub fn committed(self) -> Self {
        self.sandbox.git(&self.root, &["init", "-qb", "main"]);
        self.sandbox.commit(&self.root, "Add the plugin");
        self
    }

    /// Marks the plugin's version as released, with one asset for this platform.
    pub fn released(self, base_url: &str, sha256: &str) -> Self {
        let release = json!({ "state": "released", "base_url": base_url, "assets": { platform(): { "file": "remem.tar.gz", "sha256": sha256 } } });
        write(
            self.root.join("runtimes/remem-releases.json"),
            json!({ "versions": { &self.version: release } }).to_string(),
        );
        write(
            self.root.join("runtimes/remem-releases.txt"),
            format!("{} {} {sha256} {base_url}/remem.tar.gz\n", self.version, platform()),
        );
        self
    }

    pub fn data(&self) -> PathBuf {
        self.sandbox.home.join(format!("plugin-data-{}", self.version))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = self.sandbox.command(program);
        command.env("PLUGIN_ROOT", &self.root).env("PLUGIN_DATA", self.data()).env_remove("REMEM_OFFLINE");
        write(self.sandbox.data().join("config.toml"), "semantic_search = false\n");
        command
    }

    pub fn launcher(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(Path::new(LAUNCHER));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.launcher(arguments).run()
    }

    /// What the selected runtime says that it is.
    pub fn runs(&self) -> String {
        self.run(&["exec", "--", "whoami"]).ok().trim().to_owned()
    }

    pub fn shim(&self) -> Command {
        self.command(&self.root.join("scripts/remem-mcp"))
    }

    pub fn serve(&self) -> Mcp {
        Mcp::start(&mut self.shim())
    }
}

/// A runtime that has a version, and answers anything else with its `name`.
pub fn fake_runtime(version: &str, name: &str) -> String {
    format!("#!/bin/sh\nif [ \"$1\" = --version ]; then echo 'remem {version}'; else echo '{name}'; fi\n")
}

pub fn fake_release(version: &str) -> Vec<u8> {
    tarball(&[
        ("remem", fake_runtime(version, version).as_bytes()),
        ("remem-runtime", format!("#!/bin/sh\necho 'remem-runtime {version}'\n").as_bytes()),
    ])
}

pub fn real_release() -> Vec<u8> {
    static RELEASE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        tarball(&[("remem", &fs::read(REMEM).unwrap()), ("remem-runtime", &fs::read(LAUNCHER).unwrap())])
    });
    RELEASE.clone()
}

pub fn tarball(files: &[(&str, &[u8])]) -> Vec<u8> {
    archive(|builder| {
        files
            .iter()
            .for_each(|(name, content)| builder.append(&header(name, content.len() as u64, |_| ()), *content).unwrap())
    })
}

pub fn archive(fill: impl FnOnce(&mut tar::Builder<GzEncoder<Vec<u8>>>)) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    fill(&mut builder);
    builder.into_inner().unwrap().finish().unwrap()
}

/// The name is written raw, since the tar crate would refuse a bad one.
pub fn header(name: &str, size: u64, adjust: impl FnOnce(&mut tar::Header)) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o755);
    adjust(&mut header);
    header.set_cksum();
    header
}
