//! Asking git.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use sha1::{Digest, Sha1};

use crate::{
    system::{hex, process::output_within},
    text::clip,
};

/// A git command for the repository at `directory`, whatever repository our caller's environment points at.
pub fn command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    // A repository must not get to start its file monitor just by being searched.
    git.args(["-c", "core.fsmonitor=false", "-C"])
        .arg(directory)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("LC_ALL", "C");
    for inherited in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"]
    {
        git.env_remove(inherited);
    }
    git
}

/// The answer to a question that git answers at once, or `None` if it fails or stalls.
pub fn ask(directory: &Path, arguments: &[&str]) -> Option<String> {
    let output = output_within(command(directory).args(arguments), Duration::from_secs(1), 1 << 20).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// All that a command prints, however long it is.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = output_within(command, Duration::from_secs(25), u64::MAX)
        .context("cannot run git; check that it is on PATH")?;
    ensure!(output.status.success(), "git failed: {}", clip(String::from_utf8_lossy(&output.stderr).trim(), 400));
    Ok(output.stdout)
}

/// The id that git gives a file with this content.
pub fn blob_id(content: &[u8]) -> String {
    hex(&Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize())
}

/// Reads many blobs through one git process.
pub struct Blobs {
    process: Child,
    answers: BufReader<ChildStdout>,
}

pub enum Blob {
    Found(Vec<u8>),
    TooLarge,
    /// As in a partial clone.
    Missing,
}

impl Blobs {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let mut process = command(directory)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { answers: BufReader::with_capacity(1 << 16, process.stdout.take().expect("it was piped")), process })
    }

    pub fn read(&mut self, id: &str, max_bytes: u64) -> io::Result<Blob> {
        self.process
            .stdin
            .as_mut()
            .expect("it was piped")
            .write_all(format!("{id}\n").as_bytes())
            .map_err(|_| io::Error::other("git cat-file has stopped"))?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(Blob::Missing);
        };
        let mut content = vec![0; if size <= max_bytes { size as usize } else { 0 }];
        self.answers.read_exact(&mut content)?;
        io::copy(&mut (&mut self.answers).take(size + 1 - content.len() as u64), &mut io::sink())?;
        Ok(if size <= max_bytes { Blob::Found(content) } else { Blob::TooLarge })
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
