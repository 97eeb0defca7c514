//! What must hold for any bytes at all. `scripts/fuzz` drives these too, so they use nothing of the tests' support.

use std::fs;

use anyhow::{Result, bail};
use remem::{
    code::{CodeIndex, Content, Files, Reader, Tree},
    hosts::{hooks, rule, server},
    ops::{Caller, Remem, read::Read, search::Search, timeline::Timeline},
    project::{Project, git::Blob, normalize_origin},
    sessions::transcript::{Cursor, Transcript},
    store::{self, Sql},
    system::{home::Home, host::Host, settings::Settings},
    text::redact::redact,
    transfer::{self, Importer, Source, export, markdown},
};

struct Scratch {
    remem: Remem,
    caller: Caller,
    project: Project,
    folder: tempfile::TempDir,
}

thread_local! {
    static SCRATCH: Scratch = {
        let folder = tempfile::tempdir().unwrap();
        let remem = Remem::open(&Home::at(folder.path().join("home"))).unwrap();
        let project = remem.store.write(|writer| Project::create(writer, "shop", None)).unwrap();
        Scratch { remem, caller: Caller::default().naming("shop"), project, folder }
    };
}

impl Scratch {
    fn file(&self, name: &str, bytes: &[u8]) -> std::path::PathBuf {
        fs::write(self.folder.path().join(name), bytes).unwrap();
        self.folder.path().join(name)
    }

    /// Input may be refused, but must never make a statement fail.
    fn and_undo(&self, work: impl FnOnce() -> Result<()>) {
        let outcome: Result<()> = self.remem.store.write(|_| work().and_then(|()| bail!("undone")));
        assert!(store::error_code(outcome.as_ref().unwrap_err()).is_none(), "{outcome:?}");
    }

    fn import(&self, source: Source, name: &str, bytes: &[u8]) -> Result<()> {
        let mut find_project = |_: Option<&str>, _: Option<&_>| Ok(self.project.clone());
        let mut importer = Importer::new(&self.remem.store, &mut find_project);
        transfer::read(Some(source), Some(&self.file(name, bytes)), &mut importer)?;
        importer.finish()?;
        // Marking a memory as used needs a transaction of its own.
        self.remem.store.run("UPDATE records SET used_at = 1", []).map(drop)
    }
}

/// Reading in two sittings finds the messages that one finds.
pub fn transcript(bytes: &[u8]) {
    for host in Host::ALL {
        let read = |bytes: &[u8], cursor| {
            let path = SCRATCH.with(|scratch| scratch.file("transcript.jsonl", bytes));
            let (mut transcript, mut turns) = (Transcript::open(host, &path, cursor).unwrap(), Vec::new());
            while let Some(more) = transcript.read(100).unwrap() {
                turns.extend(more);
            }
            turns.extend(transcript.finish(None));
            let messages: Vec<_> = turns.into_iter().flat_map(|turn| turn.messages).map(|said| said.record).collect();
            (messages, transcript.checkpoint())
        };
        let (whole, _) = read(bytes, Cursor::default());
        let (first, cursor) = read(&bytes[..bytes.len() / 2], Cursor::default());
        let (rest, _) = read(bytes, cursor);
        for message in whole.iter().filter(|message| message.speaker.as_deref() == Some("user")) {
            assert!(first.iter().chain(&rest).any(|found| found.text == message.text), "{message:?}");
        }
    }
}

/// Whatever is taken can be shown and exported.
pub fn import(bytes: &[u8]) {
    let sources = [
        (Source::Jsonl, "lines.jsonl"),
        (Source::Markdown, "note.md"),
        (Source::ClaudeMem, "export.json"),
        (Source::RememAi, "theirs.md"),
    ];
    SCRATCH.with(|scratch @ Scratch { remem, caller, .. }| {
        for (source, name) in sources {
            scratch.and_undo(|| {
                scratch.import(source, name, bytes)?;
                export::each_entry(&remem.store, None, |entry| {
                    serde_json::to_string(&entry).unwrap();
                    markdown::write(&entry).map(drop)
                })
                .unwrap();
                for id in remem.store.column::<String>("SELECT id FROM records", [])? {
                    remem.read(caller, &Read { ids: vec![id] }).unwrap()[0].to_string();
                }
                remem.timeline(caller, &Timeline::default()).unwrap().to_string();
                Ok(())
            });
        }
    });
}

struct OneFile<'a>(&'a [u8]);

impl Tree for OneFile<'_> {
    fn name(&self) -> (&str, &[u8]) {
        ("main", b"")
    }

    fn fingerprint(&self) -> i64 {
        0
    }

    fn files(&self) -> Result<Files> {
        let extension = ["rs", "py", "ts", "txt"][self.0.len() % 4];
        Ok([(format!("file.{extension}").into(), Content::Committed("blob".to_owned()))].into())
    }

    fn reader(&self) -> Reader<'_> {
        Box::new(|_| Ok(Blob::Found(self.0.to_vec())))
    }

    fn branches(&self) -> Option<Vec<String>> {
        None
    }
}

/// The first line is a query, a date and a prompt. The whole is a memory and a source file to look in.
pub fn query(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let query = text.lines().next().unwrap_or("");
    redact(&text);
    normalize_origin(query);
    SCRATCH.with(|scratch @ Scratch { remem, caller, .. }| {
        scratch.and_undo(|| {
            scratch.import(Source::Jsonl, "lines.jsonl", serde_json::json!({ "text": text }).to_string().as_bytes())?;
            remem.recall(&remem.place(caller)?, "session", &text, &Default::default()).unwrap();
            let search = || Search { query: query.to_owned(), ..Search::default() };
            remem.search(caller, &search())?.to_string();
            remem.search(caller, &Search { since: Some(query.to_owned()), ..search() }).map(drop)
        })
    });
    let (path, tree) = (SCRATCH.with(|scratch| scratch.file("code.db", b"")), OneFile(bytes));
    let locate =
        |index: &CodeIndex| index.locate(&tree, &index.refresh(&tree, None, |_, _| ())?.view, query, |_| true, 10);
    CodeIndex::with(&path, locate).unwrap();
}

/// A file that takes our entry still parses, takes it only once, and gives it up again.
pub fn config(bytes: &[u8]) {
    SCRATCH.with(|scratch| {
        scratch.file("config.toml", bytes).parent().map(|home| Settings::load(&Home::at(home)).is_ok())
    });
    let (Ok(text), home) = (str::from_utf8(bytes), Home::at("/home/dev/remem")) else { return };
    type Edit<'a> = &'a dyn Fn(&str) -> Result<String>;
    let check = |add: Edit, remove: Edit| {
        let Ok(added) = add(text) else { return };
        assert_eq!(add(&added).unwrap(), added);
        add(&remove(&added).unwrap()).unwrap();
    };
    check(&rule::add, &rule::remove);
    check(&|text| hooks::add(text, &home, Host::Claude), &hooks::remove);
    for host in Host::ALL {
        check(&|text| server::add(text, &home, host), &|text| server::remove(text, &home, host));
    }
}
