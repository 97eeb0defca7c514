//! A scratch home with a cleared environment, and ways to call remem in it.

pub mod hosts;
pub mod http;
pub mod mcp;
pub mod model;
pub mod plugin;
pub mod postgres;
pub mod sessions;
pub mod team;
pub mod terminal;

use std::{
    ffi::OsStr,
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

pub use mcp::Mcp;
use serde_json::Value;

pub const REMEM: &str = env!("CARGO_BIN_EXE_remem");
pub const LAUNCHER: &str = env!("CARGO_BIN_EXE_remem-runtime");
pub const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Sandbox {
    pub home: PathBuf,
    /// A repository to work in.
    pub shop: PathBuf,
    /// Set for remem, and for whatever else is run but git.
    pub variables: Vec<(&'static str, PathBuf)>,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// The home's name is one that breaks careless quoting.
    pub fn new() -> Self {
        Self::named("o'x $y (é)")
    }

    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join(name);
        let sandbox = Self { shop: home.join("code/shop"), home, variables: Vec::new(), _folder: folder };
        sandbox.repo("code/shop");
        sandbox
    }

    pub fn data(&self) -> PathBuf {
        self.home.join(".local/share/remem")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("TZ", "UTC")
            .env("REMEM_OFFLINE", "1");
        command.envs(self.variables.clone()).current_dir(if self.shop.exists() { &self.shop } else { &self.home });
        command
    }

    pub fn remem(&self, arguments: &[&str]) -> Ran {
        self.command(REMEM).args(arguments).run()
    }

    pub fn remem_in(&self, folder: &Path, arguments: &[&str]) -> Ran {
        self.command(REMEM).args(arguments).current_dir(folder).run()
    }

    /// Saves a memory and returns its id.
    pub fn save(&self, arguments: &[&str]) -> String {
        ids(&self.remem(&[&["save"], arguments].concat()).ok()).remove(0)
    }

    pub fn search(&self, query: &str) -> Vec<String> {
        ids(&self.remem(&["search", "--", query]).ok())
    }

    pub fn export(&self) -> Vec<Value> {
        self.remem(&["export", "--all"]).ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn import(&self, lines: impl IntoIterator<Item = Value>) -> Ran {
        self.command(REMEM)
            .args(["import", "-"])
            .feed(lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::start(self.command(REMEM).arg("mcp"))
    }

    pub fn git(&self, folder: &Path, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.invalid"];
        let mut git = self.command("git");
        self.variables.iter().for_each(|(name, _)| _ = git.env_remove(name));
        git.args(identity).args(arguments).current_dir(folder).run().ok().trim().to_owned()
    }

    pub fn folder(&self, path: &str) -> PathBuf {
        fs::create_dir_all(self.home.join(path)).unwrap();
        self.home.join(path)
    }

    pub fn repo(&self, path: &str) -> PathBuf {
        let repo = self.folder(path);
        self.git(&repo, &["init", "-qb", "main"]);
        self.commit(&repo, path);
        repo
    }

    pub fn commit(&self, repo: &Path, message: &str) {
        self.git(repo, &["add", "-A"]);
        self.git(repo, &["commit", "-qm", message, "--allow-empty"]);
    }

    pub fn use_models(&self) {
        fs::create_dir_all(self.data()).unwrap();
        let _ = fs::remove_dir_all(self.data().join("models"));
        std::os::unix::fs::symlink(models(), self.data().join("models")).unwrap();
    }

    pub fn sql(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data().join("memory.db")).unwrap()
    }

    pub fn assert_store_is_sound(&self) {
        assert_sound(&self.data().join("memory.db"));
    }

    /// Whether any file of remem's holds these bytes. Binaries and models are not ours to write in.
    pub fn holds(&self, text: &str) -> bool {
        let is_ours = |file: &PathBuf| {
            !["bin", "runtimes", "models"].iter().any(|folder| file.starts_with(self.data().join(folder)))
        };
        files_under(&self.data())
            .into_iter()
            .filter(is_ours)
            .any(|file| memchr::memmem::find(&fs::read(file).unwrap_or_default(), text.as_bytes()).is_some())
    }
}

pub fn assert_sound(database: &Path) {
    let check = rusqlite::Connection::open(database).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()), "{}", database.display());
}

/// A process that is killed when the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == Some(code) && self.err.contains(message),
            "expected exit {code} and {message:?}: {self:?}"
        );
        self
    }
}

pub trait Run {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran;

    fn run(&mut self) -> Ran {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        child.wait_with_output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

/// The ids that start lines.
pub fn ids(text: &str) -> Vec<String> {
    text.lines()
        .filter_map(|line| line.strip_prefix('#'))
        .map(|line| line.chars().take_while(char::is_ascii_alphanumeric).collect())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// Written by another process: a descriptor of ours could leak into a sibling test's child and make the file "busy".
pub fn write_executable(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    Command::new("sh").args(["-c", r#"rm -f "$0" && cat >"$0""#]).arg(path).feed(content).ok();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A port that can be given up and taken again: it is below those that the system hands out by itself.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let ports = std::iter::repeat_with(|| {
        20_000 + (std::process::id() % 40) as u16 * 300 + NEXT.fetch_add(1, Ordering::SeqCst)
    });
    ports.take(300).find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// The running processes whose command line mentions `text`.
pub fn processes_with(text: &str) -> Vec<String> {
    Command::new("ps")
        .args(["-Aww", "-o", "pid=,args="])
        .run()
        .ok()
        .lines()
        .filter(|line| line.contains(text))
        .map(str::to_owned)
        .collect()
}

/// Runs `work` on `count` threads at once.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    std::thread::scope(|scope| {
        (0..count)
            .map(|number| scope.spawn(move || work(number)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// The real models, fetched once into the build folder.
pub fn models() -> PathBuf {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("remem");
    Command::new(REMEM).arg("embed").env("REMEM_HOME", &home).env_remove("REMEM_OFFLINE").run().ok();
    home.join("models")
}
