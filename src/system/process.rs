//! Running other programs without ever hanging on them.

use std::{
    borrow::Cow,
    env,
    ffi::OsStr,
    io::{self, Read, Seek},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};

/// Runs a command with no input and keeps up to `keep` bytes of each output. At the timeout it is killed with all it started.
pub fn output_within(command: &mut Command, timeout: Duration, keep: u64) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    let (sender, receiver) = mpsc::channel();
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let stderr = thread::spawn(move || read_up_to(stderr, keep));
    thread::spawn(move || {
        let stdout = read_up_to(stdout, keep);
        let stderr = stderr.join().unwrap_or_default();
        sender.send(child.wait().map(|status| Output { status, stdout, stderr }))
    });
    receiver.recv_timeout(timeout).unwrap_or_else(|_| {
        let _ = kill_process_group(group, Signal::KILL);
        // Gives the waiting thread a moment to reap it.
        let _ = receiver.recv_timeout(Duration::from_millis(100));
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("timed out after {} ms", timeout.as_millis())))
    })
}

fn read_up_to(pipe: Option<impl Read>, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(limit).read_to_end(&mut bytes);
    }
    bytes
}

/// Starts a job that holds none of our pipes and survives the host's killing of our process group.
pub fn detach(command: &mut Command) -> io::Result<Child> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()
}

/// Detaches a job, and collects it if this process outlives it.
pub fn leave_running(command: &mut Command) -> io::Result<()> {
    let mut job = detach(command)?;
    thread::Builder::new().spawn(move || job.wait()).map(drop)
}

/// Starts one of our own jobs as [`detach`] does. If it ends within `wait`, returns its exit code and its complaint.
pub fn detach_and_watch(job: &mut Command, wait: Duration) -> io::Result<Option<(i32, String)>> {
    // Not a pipe, which would break under a job that outlives us.
    let mut complaint = tempfile::tempfile()?;
    let mut job =
        job.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaint.try_clone()?).process_group(0).spawn()?;
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(job.wait()));
    let Some(code) = ended.recv_timeout(wait).ok().transpose()?.and_then(|status| status.code()) else {
        return Ok(None);
    };
    complaint.rewind()?;
    Ok(Some((code, io::read_to_string(complaint)?.trim_start_matches("remem: ").trim_end().to_owned())))
}

/// One of this program's own commands.
pub fn own_job(name: &str) -> io::Result<Command> {
    let mut job = Command::new(env::current_exe()?);
    job.arg(name);
    Ok(job)
}

/// Whether a browser that we open would be seen.
pub fn has_screen() -> bool {
    let is_set = |name| super::variable(name).is_some();
    if cfg!(target_os = "macos") { !is_set("SSH_CONNECTION") } else { is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") }
}

pub fn open_in_browser(page: impl AsRef<OsStr>) -> io::Result<()> {
    leave_running(Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" }).arg(page))
}

/// The first executable called `name` on `PATH`. Relative entries are skipped, since they lead into the user's workspace.
pub fn on_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|file| is_executable(file))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A path as one word of a POSIX shell command.
pub fn shell_word(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        return text;
    }
    format!("'{}'", text.replace('\'', r"'\''")).into()
}

/// How the user can run this program again. Plugin users have no `remem` on PATH.
pub fn own_command() -> String {
    let running = env::current_exe().unwrap_or_else(|_| "remem".into());
    let is_on_path = on_path("remem").and_then(|found| found.canonicalize().ok()).is_some_and(|found| found == running);
    if is_on_path { "remem".to_owned() } else { shell_word(&running).into_owned() }
}

/// How many threads a job that the user waits for may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, std::num::NonZero::get).min(8)
}
