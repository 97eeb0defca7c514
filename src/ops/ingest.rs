//! Capturing transcripts: one for a hook, or all of them for a backfill.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Instant,
};

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Place, Remem};
use crate::{
    project::{self, Project, Workspace},
    sessions::{
        discover,
        ingest::{self, Batch},
        transcript::{ReadTurn, Transcript},
    },
    store,
    system::{
        files::{self, Lock},
        host::Host,
    },
};

/// How much of a transcript is read between looks at the clock.
const STEP_BYTES: u64 = 1 << 20;
/// How much text one transaction of a backfill takes. It bounds memory, and how long a capture waits for the lock.
const COMMIT_BYTES: usize = 6 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub host: Host,
    pub path: PathBuf,
    /// Where the host says that it is working, for a transcript whose own directory is not there.
    pub directory: Option<PathBuf>,
}

#[derive(Default)]
pub struct Ingested {
    pub messages: usize,
    /// False if the deadline came first.
    pub is_complete: bool,
    /// The id of the last turn's first message, if that turn changed files and has no receipt.
    pub unsaved_turn: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Backfilled {
    pub transcripts: usize,
    pub messages: usize,
    pub excluded: usize,
    pub problems: Vec<String>,
}

/// The place of each directory that was met, or `None` for an excluded one.
type Places = FxHashMap<Option<PathBuf>, Option<Place>>;

impl Remem {
    /// `final_reply` is given by the Stop hook, which may know it before the transcript does.
    pub fn ingest(&self, source: &Source, final_reply: Option<&str>, deadline: Option<Instant>) -> Result<Ingested> {
        let mut ingested = Ingested { is_complete: true, ..Ingested::default() };
        self.read_transcript(source, final_reply, &mut Places::default(), |batch| {
            let is_unsaved = |turn: &&ReadTurn| !turn.changed_files.is_empty() && !turn.has_receipt;
            ingested.unsaved_turn = batch
                .turns
                .last()
                .filter(is_unsaved)
                .and_then(|turn| turn.messages.first())
                .map(|first| first.record.id.clone());
            ingested.is_complete = batch.stamp.is_some();
            ingested.messages += self.store.write(|writer| batch.store(writer))?;
            Ok(deadline.is_none_or(|deadline| Instant::now() < deadline))
        })?;
        Ok(ingested)
    }

    /// One thread reads and the other writes. `progress` hears how many of how many bytes are done.
    pub fn backfill(&self, hosts: &[Host], progress: impl Fn(u64, u64) + Send) -> Result<Backfilled> {
        let _alone = Lock::wait(&self.home().lock("backfill"))?;
        self.store.widen_cache()?;
        let mut sources = Vec::new();
        for &host in hosts {
            sources.extend(discover::transcripts(host)?.into_iter().map(|path| Source { host, path, directory: None }));
        }
        let (home, (sender, receiver)) = (self.home().clone(), mpsc::sync_channel::<Vec<Batch>>(0));
        thread::scope(|scope| {
            let reader = scope.spawn(move || Self::open(&home)?.read_all(&sources, &sender, progress));
            let stored = receiver.into_iter().map(|batches| {
                self.store.write(|writer| batches.into_iter().map(|batch| batch.store(writer)).sum::<Result<usize>>())
            });
            let messages = stored.sum::<Result<usize>>()?;
            Ok(Backfilled { messages, ..reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))? })
        })
    }

    fn read_all(
        &self,
        sources: &[Source],
        sender: &mpsc::SyncSender<Vec<Batch>>,
        progress: impl Fn(u64, u64),
    ) -> Result<Backfilled> {
        let size = |source: &Source| source.path.metadata().map_or(0, |file| file.len());
        let (total, mut done) = (sources.iter().map(size).sum(), 0);
        let (mut report, mut places, mut batches, mut bytes) =
            (Backfilled::default(), Places::default(), Vec::new(), 0);
        for source in sources {
            let mut is_wanted = true;
            let read = self.read_transcript(source, None, &mut places, |batch| {
                if batch.counts.0 >= 3 && batch.counts.1 == 0 {
                    report.problems.push(format!("{}: read, nothing understood", source.path.display()));
                }
                bytes += 500 + batch.messages().map(|message| message.text.len() + 200).sum::<usize>();
                batches.push(batch);
                if bytes > COMMIT_BYTES {
                    (is_wanted, bytes) = (sender.send(std::mem::take(&mut batches)).is_ok(), 0);
                }
                Ok(is_wanted)
            });
            match read {
                Ok(true) => report.transcripts += 1,
                Ok(false) => report.excluded += 1,
                Err(error) if store::error_code(&error).is_some() => return Err(error),
                Err(error) => report.problems.push(format!("{}: {}", source.path.display(), error.root_cause())),
            }
            done += size(source);
            progress(done, total);
            if !is_wanted {
                break;
            }
        }
        // If the writer has failed, its error is the one to report.
        let _ = sender.send(batches);
        Ok(report)
    }

    /// Hands over the new part of a transcript, batch by batch, while `take` wants more. Returns false if it is excluded.
    fn read_transcript(
        &self,
        source: &Source,
        final_reply: Option<&str>,
        places: &mut Places,
        mut take: impl FnMut(Batch) -> Result<bool>,
    ) -> Result<bool> {
        let stamp = files::stamp(&source.path);
        let Some(cursor) = ingest::cursor(&self.store, &source.path, stamp.as_deref())? else { return Ok(true) };
        let mut transcript = Transcript::open(source.host, &source.path, cursor)?;
        transcript.read_header()?;
        let recorded = transcript.header().directory.clone().filter(|directory| directory.is_absolute());
        let directory =
            recorded.clone().filter(|directory| directory.is_dir()).or(source.directory.clone()).or(recorded.clone());
        if !places.contains_key(&directory) {
            let mut place =
                directory.as_deref().map(|directory| self.place_at(directory)).transpose()?.unwrap_or_default();
            // A removed worktree can be known only by the remote that its transcript names.
            if let Some(origin) = transcript
                .header()
                .origin
                .as_deref()
                .filter(|_| place.project.is_none() && !directory.as_deref().is_some_and(Path::exists))
            {
                place.project = Project::with_origin(&self.store, origin)?;
            }
            places.insert(directory.clone(), (!self.is_excluded(&place)?).then_some(place));
        }
        let Some(Some(place)) = places.get_mut(&directory) else { return Ok(false) };
        loop {
            let read = transcript.read(STEP_BYTES)?;
            let is_last = read.is_none();
            let mut turns = read.unwrap_or_else(|| transcript.finish(final_reply));
            let is_excluded = |directory: &PathBuf| {
                project::is_under_excluded(&self.store, &Workspace::at(directory).directory).unwrap_or(true)
            };
            turns.retain(|turn| !turn.visited.iter().any(is_excluded));
            let batch = Batch {
                host: source.host,
                path: source.path.clone(),
                stamp: stamp.clone().filter(|_| is_last),
                header: transcript.header().clone(),
                checkpoint: transcript.checkpoint(),
                counts: std::mem::take(&mut transcript.counts),
                place: (!turns.is_empty())
                    .then(|| {
                        anyhow::Ok((self.project_for_session(place)?.key, root_as_recorded(place, recorded.as_deref())))
                    })
                    .transpose()?,
                turns,
            };
            if !take(batch)? || is_last {
                return Ok(true);
            }
        }
    }

    fn project_for_session(&self, place: &mut Place) -> Result<Project> {
        if place.project.is_none() && place.workspace.is_none() {
            const NAME: &str = "unknown-folder";
            place.project = Some(self.store.write(|writer| {
                Project::named(writer, NAME)?.map_or_else(|| Project::create(writer, NAME, None), Ok)
            })?);
        }
        self.settle(place)
    }
}

/// The top of the working tree as the transcript spells it, which may be through a symlink.
fn root_as_recorded(place: &Place, recorded: Option<&Path>) -> PathBuf {
    let depth = place
        .workspace
        .as_ref()
        .and_then(|here| here.directory.strip_prefix(&here.root).ok())
        .map_or(0, |below| below.components().count());
    recorded.and_then(|recorded| recorded.ancestors().nth(depth)).unwrap_or(Path::new("")).to_owned()
}
