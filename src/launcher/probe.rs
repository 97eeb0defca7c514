//! Asking a binary for its version.

use std::{
    io,
    path::Path,
    process::{Command, Output},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use semver::Version;

use crate::system::{process, variable};

const TIMEOUT: &str = "REMEM_RUNTIME_VERSION_TIMEOUT_MS";

pub fn timeout() -> Result<Duration> {
    let Some(value) = variable(TIMEOUT) else { return Ok(Duration::from_secs(15)) };
    let milliseconds =
        value.to_str().and_then(|value| value.parse::<u32>().ok()).filter(|&milliseconds| milliseconds > 0);
    Ok(Duration::from_millis(
        milliseconds
            .with_context(|| format!("{TIMEOUT} must be a positive whole number of milliseconds, not {value:?}"))?
            .into(),
    ))
}

/// `deadline` shortens the wait when a host is waiting too.
pub fn version(path: &Path, deadline: Option<Instant>) -> Result<Version> {
    let output = run(path, &["--version"], deadline)?;
    ensure!(output.status.success(), "`--version` failed ({}): {}", output.status, first_line(&output.stderr));
    let said = first_line(&output.stdout);
    said.strip_prefix("remem ")
        .and_then(|version| Version::parse(version).ok())
        .with_context(|| format!("`--version` printed {said:?}, not \"remem X.Y.Z\""))
}

pub fn run(path: &Path, arguments: &[&str], deadline: Option<Instant>) -> Result<Output> {
    if !process::is_executable(path) {
        bail!(if path.exists() { "not an executable file" } else { "not found" });
    }
    let timeout =
        timeout()?.min(deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now())));
    process::output_within(Command::new(path).args(arguments), timeout, 4096).map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => anyhow!("it {error} and was killed; on a slow machine raise {TIMEOUT}"),
        _ => anyhow!("it cannot be run: {error}"),
    })
}

pub fn first_line(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .trim()
        .lines()
        .next()
        .unwrap_or("")
        .chars()
        .filter(|c| !c.is_control())
        .take(400)
        .collect()
}
