//! Bringing the index up to date with a branch or working tree.

use std::{
    collections::BTreeMap,
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde::Serialize;

use super::{CodeIndex, Content, Files, Reader, Tree, View, chunks, definitions, skip};
use crate::{
    project::git::{self, Blob},
    store::{Sql, Writer, index::Doc},
    system::{files::Lock, process::cores},
    text::{count, terms::Terms},
};

/// How many chunks one transaction takes. It bounds memory, and what a kill can lose.
const BATCH_CHUNKS: usize = 12_000;

#[derive(Default, Serialize)]
pub struct Refreshed {
    #[serde(skip)]
    pub view: View,
    pub files: usize,
    /// How many had content that the index had not seen.
    pub read: usize,
    /// How many are not in the index yet, because time ran out.
    pub missing: usize,
    #[serde(skip)]
    pub uncommitted: bool,
    pub unchanged: bool,
    pub pruned: usize,
}

impl Refreshed {
    pub fn shortfall(&self) -> String {
        format!(
            "the index lacks {} of {}, so this answer may miss things",
            count(self.missing, "file"),
            self.missing + self.files
        )
    }
}

#[derive(Default, Serialize)]
pub struct Survey {
    pub taken: Vec<String>,
    pub skipped: BTreeMap<String, &'static str>,
}

impl Survey {
    /// What a refresh would take and leave out.
    pub fn of(tree: &dyn Tree) -> Result<Self> {
        let (mut survey, mut reader) = (Self::default(), tree.reader());
        for (path, content) in tree.files()? {
            let name = String::from_utf8_lossy(&path).into_owned();
            match read(tree, &mut reader, &path, &content)?.and_then(Result::err) {
                Some(reason) => drop(survey.skipped.insert(name, reason)),
                None => survey.taken.push(name),
            }
        }
        Ok(survey)
    }
}

/// A file whose content the index lacks, under the id that it will have there.
struct Job<'a> {
    id: String,
    path: &'a [u8],
    content: &'a Content,
}

type Analysis = Result<(String, Vec<Terms>), &'static str>;

impl CodeIndex {
    /// With a `deadline`, it stops there and reports what is missing. `progress` hears how many of how many files are read.
    pub fn refresh(
        &self,
        tree: &dyn Tree,
        deadline: Option<Instant>,
        progress: impl Fn(u64, u64),
    ) -> Result<Refreshed> {
        let mut refreshed = Refreshed { uncommitted: tree.is_uncommitted(), unchanged: true, ..Refreshed::default() };
        // A search that finds its view current takes no lock, and leaves pruning to the next change.
        let current = || self.view(tree);
        let quick = deadline.and_then(|_| current().transpose()).transpose()?;
        let lock = if quick.is_none() { self.lock(deadline)? } else { None };
        if let Some(view) = quick.map_or_else(current, |view| Ok(Some(view)))? {
            refreshed.view = view;
        } else {
            let files = tree.files()?;
            let (mut view, mut jobs) = self.resolve(&files)?;
            if lock.is_some() && !jobs.is_empty() {
                refreshed.read = self.add(tree, jobs, deadline, progress)?;
                (view, jobs) = self.resolve(&files)?;
            }
            if lock.is_some() {
                self.save_view(tree, &view, jobs.is_empty())?;
            }
            (refreshed.view, refreshed.missing, refreshed.unchanged) = (view, jobs.len(), false);
        }
        refreshed.pruned = lock.map_or(Ok(0), |_held| self.prune(tree, refreshed.read > 0))?;
        Ok(Refreshed { files: refreshed.view.files.len(), ..refreshed })
    }

    /// `None` if another indexer still has it at the deadline.
    fn lock(&self, deadline: Option<Instant>) -> Result<Option<Lock>> {
        let path = self.path.with_extension("lock");
        let Some(deadline) = deadline else { return Lock::wait(&path).map(Some) };
        loop {
            match Lock::attempt(&path)? {
                None if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
                lock => return Ok(lock),
            }
        }
    }

    fn resolve<'f>(&self, files: &'f Files) -> Result<(View, Vec<Job<'f>>)> {
        let (mut view, mut jobs) = (View::default(), Vec::new());
        let _snapshot = self.db.unchecked_transaction()?;
        for (path, content) in files {
            let (Content::Committed(blob) | Content::Edited(blob)) = content else { continue };
            // The same bytes are cut differently in another language.
            let extension = extension_of(path);
            let id =
                if definitions::grammar(&extension).is_some() { format!("{blob}.{extension}") } else { blob.clone() };
            match self.db.first("SELECT key, skipped IS NULL FROM blobs WHERE id = ?", [&id], |row| row.try_into())? {
                Some((key, true)) => view.files.push((key, path.clone())),
                Some(_) => {}
                None => jobs.push(Job { id, path, content }),
            }
        }
        Ok((view, jobs))
    }

    /// Workers read and parse; this thread writes. Returns how many files were read.
    fn add(
        &self,
        tree: &dyn Tree,
        mut jobs: Vec<Job>,
        deadline: Option<Instant>,
        progress: impl Fn(u64, u64),
    ) -> Result<usize> {
        jobs.sort_by(|a, b| a.id.cmp(&b.id));
        jobs.dedup_by(|a, b| a.id == b.id);
        let (total, queue) = (jobs.len(), Mutex::new(jobs.into_iter()));
        let (sender, results) = mpsc::sync_channel::<Result<(String, Analysis)>>(256);
        let next = || queue.lock().ok()?.next().filter(|_| deadline.is_none_or(|deadline| Instant::now() < deadline));
        thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, cores().min(total)) {
                scope.spawn(move || {
                    let mut reader = tree.reader();
                    std::iter::from_fn(next)
                        .filter_map(|job| analyse(tree, &mut reader, job).transpose())
                        .try_for_each(|result| sender.send(result))
                });
            }
            let (mut results, mut done) = (results.into_iter().peekable(), 0);
            while results.peek().is_some() {
                Writer::run(&self.db, |writer| {
                    let mut chunks = 0;
                    while let Some(result) = results.next_if(|_| chunks < BATCH_CHUNKS) {
                        let (id, analysis) = result?;
                        let (skipped, (outline, terms)) = (analysis.as_ref().err().copied(), analysis.ok().unzip());
                        writer
                            .run("INSERT INTO blobs (id, skipped, outline) VALUES (?, ?, ?)", (id, skipped, outline))?;
                        let key = writer.last_insert_rowid();
                        (0..)
                            .zip(terms.iter().flatten())
                            .for_each(|(position, terms)| writer.index.add(0, Doc::new(key, position), terms));
                        (chunks, done) = (chunks + terms.map_or(0, |terms| terms.len()), done + 1);
                        progress(done as u64, total as u64);
                    }
                    Ok(())
                })?;
            }
            Ok(done)
        })
    }
}

fn analyse(tree: &dyn Tree, reader: &mut Reader, job: Job) -> Result<Option<(String, Analysis)>> {
    let analysis = match read(tree, reader, job.path, job.content)? {
        None => return Ok(None),
        Some(Err(reason)) => Err(reason),
        Some(Ok(content)) => {
            let (outline, terms) = chunks::analyse(&extension_of(job.path), &String::from_utf8_lossy(&content));
            Ok((serde_json::to_string(&outline)?, terms))
        }
    };
    Ok(Some((job.id, analysis)))
}

/// A file's bytes or the reason to skip it. `None` if it changed since it was listed.
fn read(
    tree: &dyn Tree,
    reader: &mut Reader,
    path: &[u8],
    content: &Content,
) -> Result<Option<Result<Vec<u8>, &'static str>>> {
    let bytes = match content {
        Content::Deleted => None,
        Content::Skipped(reason) => return Ok(Some(Err(reason))),
        Content::Edited(id) => tree.on_disk(path).filter(|bytes| git::blob_id(bytes) == *id),
        Content::Committed(id) => match reader(id)? {
            Blob::Found(bytes) => Some(bytes),
            Blob::TooLarge => return Ok(Some(Err(skip::TOO_LARGE))),
            Blob::Missing => return Ok(Some(Err("not fetched"))),
        },
    };
    Ok(bytes.map(|bytes| skip::by_content(&bytes).map_or(Ok(bytes), Err)))
}

fn extension_of(path: &[u8]) -> String {
    String::from_utf8_lossy(path.rsplit(|&byte| byte == b'.').next().unwrap_or_default()).to_ascii_lowercase()
}
