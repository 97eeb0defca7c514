//! Timing, and printing rows.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use crate::support::{Run, Sandbox};

/// Milliseconds.
pub fn once(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn median(runs: usize, mut milliseconds: impl FnMut(usize) -> f64) -> f64 {
    let mut times: Vec<f64> = (0..runs).map(&mut milliseconds).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

pub fn typical(runs: usize, mut work: impl FnMut(usize)) -> f64 {
    median(runs, |run| once(|| work(run)))
}

pub type Baseline = (&'static str, f64);

pub fn process_start(sandbox: &Sandbox) -> Baseline {
    // By its full path, since a search of PATH makes the benchmark fork itself, which is slow.
    let git = remem::system::process::on_path("git").unwrap();
    ("git --version", typical(61, |_| drop(sandbox.command(&git).arg("--version").run())))
}

pub fn row(path: &str, milliseconds: f64, target: Option<f64>, (name, baseline): Baseline) {
    let target = target.map(|target| target.to_string()).unwrap_or_default();
    println!(
        "| {path} | {milliseconds:.1} ms | {target} | {name}: {baseline:.1} ms | {:.2} |",
        baseline / milliseconds
    );
}

pub fn size_row(what: &str, size: f64, unit: &str, target: f64) {
    println!("| {what} | {size:.1} {unit} | {target} | | |");
}

pub fn resident_megabytes(process: u32) -> f64 {
    Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]).run().out.trim().parse().unwrap_or(0.0) / 1024.0
}

/// It needs Linux.
pub fn peak_megabytes(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0.0)
        / 1024.0
}

/// Milliseconds, and the most memory seen meanwhile.
pub fn with_peak_memory(command: &mut Command) -> (f64, f64) {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0f64);
    let milliseconds = once(|| {
        while child.try_wait().unwrap().is_none() {
            peak = peak.max(peak_megabytes(child.id()));
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    });
    assert!(child.wait().unwrap().success());
    (milliseconds, peak)
}
