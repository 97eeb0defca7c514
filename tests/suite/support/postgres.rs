//! A real PostgreSQL cluster of the test's own, on loopback.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use remem::system::process::on_path;

use super::{Run, free_port};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: tempfile::TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        if rustix::process::getuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let cluster = Self { url: format!("postgres://remem@127.0.0.1:{port}/postgres"), port, folder };
        cluster
            .command("initdb")
            .args(["-D", "data", "-U", "remem", "-A", "trust", "-E", "UTF8", "--no-sync"])
            .run()
            .ok();
        assert!(cluster.control("start"));
        cluster
    }

    fn command(&self, program: &str) -> Command {
        let debian = || {
            fs::read_dir("/usr/lib/postgresql")
                .ok()?
                .map(|version| version.unwrap().path().join("bin").join(program))
                .filter(|path| path.exists())
                .max()
        };
        let path: PathBuf = on_path(program).or_else(debian).expect("PostgreSQL is not installed; run scripts/test");
        let mut command = Command::new(path);
        command.env_clear().current_dir(self.folder.path());
        if rustix::process::getuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Stopping is as abrupt as a crash.
    pub fn control(&self, action: &str) -> bool {
        let options = format!("-p {} -h 127.0.0.1 -k ''", self.port);
        let mut control = self.command("pg_ctl");
        control
            .args([action, "-D", "data", "-w", "-m", "immediate", "-l", "log", "-o", &options])
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control("stop");
    }
}
