//! One workspace's ledger, applied to an ordinary store so that the ordinary operations can run on it.
//!
//! A write runs in a transaction of that store which stays open until the ledger has committed its changes. So the
//! store never shows what the ledger lacks, and a crash between the two commits is mended by catching up.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicI64, Ordering},
};

use anyhow::{Context, Result};

use crate::{
    ledger::{Db, Ledger, workspaces::Workspace},
    meaning::Vectors,
    memory::workstream::Workstream,
    ops::Remem,
    project::Project,
    store::{Sql, Store, Writer, record::Status},
    system::{home::Home, locked},
    team::{Change, Member, Share, change, outbox::Waiting},
    text::time::Time,
};

/// The replica has changes that the ledger does not, as after a restore.
#[derive(Debug, thiserror::Error)]
#[error("the ledger is older than this replica")]
pub struct Rewound;

pub struct Replica {
    pub home: Home,
    workspace: Workspace,
    /// The last change that the store has.
    cursor: AtomicI64,
    writer: Mutex<Remem>,
    readers: Mutex<Vec<Remem>>,
    vectors: Arc<Mutex<Vectors>>,
}

/// The share of the project with this name. On a replica each project has one, so that its outbox fills.
pub fn project(writer: &Writer, name: &str) -> Result<Share> {
    if let Some(share) = Share::named(writer, "", name)? {
        return Ok(share);
    }
    let share = Share { project: Project::create(writer, name, None)?.key, name: name.to_owned(), ..Share::default() };
    share.save(writer).map(|()| share)
}

fn cursor_of(store: &Store) -> Result<i64> {
    Ok(store.value("SELECT max(cursor) FROM shares", [])?.unwrap_or(0))
}

impl Replica {
    /// `workspace` must have been read after this process last wrote to it.
    pub fn open(home: Home, workspace: &Workspace) -> Result<Self> {
        let writer = Remem::open(&home)?;
        // What a power cut takes is in the ledger.
        writer.store.pragma_update(None, "synchronous", "NORMAL")?;
        let cursor = Some(cursor_of(&writer.store)?).filter(|&cursor| cursor <= workspace.head).ok_or(Rewound)?;
        Ok(Self {
            home,
            workspace: workspace.clone(),
            cursor: cursor.into(),
            writer: writer.into(),
            readers: Mutex::default(),
            vectors: Arc::default(),
        })
    }

    pub fn cursor(&self) -> i64 {
        self.cursor.load(Ordering::Acquire)
    }

    pub fn catch_up(&self, ledger: &Ledger, head: i64) -> Result<()> {
        if self.cursor() < head {
            let store = &locked(&self.writer).store;
            if self.cursor() < head {
                ledger.read(|db| self.replay(store, db, head))?;
                self.cursor.store(cursor_of(store)?, Ordering::Release);
            }
        }
        Ok(())
    }

    /// `work` sees at least the changes up to `head`.
    pub fn read<T>(&self, ledger: &Ledger, head: i64, work: impl FnOnce(&Remem) -> Result<T>) -> Result<T> {
        self.catch_up(ledger, head)?;
        let open = || {
            let remem = Remem::open_with(&self.home, self.vectors.clone())?;
            anyhow::Ok(remem.store.pragma_update(None, "query_only", true).map(|()| remem)?)
        };
        let kept = locked(&self.readers).pop();
        let remem = kept.map_or_else(open, Ok)?;
        let outcome = work(&remem);
        locked(&self.readers).push(remem);
        outcome
    }

    /// `work` sees every change, and all that it changes is in the ledger when this returns.
    pub fn write<T>(
        &self,
        ledger: &Ledger,
        head: i64,
        member: &Member,
        work: impl FnOnce(&Remem) -> Result<T>,
    ) -> Result<T> {
        self.catch_up(ledger, head)?;
        let remem = locked(&self.writer);
        let store = &remem.store;
        let (outcome, has_forgotten) = store.write(|_| {
            ledger.write(|db| {
                let (head, began) =
                    (Some(self.workspace.lock(db)?).filter(|&head| head >= self.cursor()).ok_or(Rewound)?, Time::now());
                self.replay(store, db, head)?;
                Ok((work(&remem)?, store.write(|writer| self.hand_in(writer, db, head, member, began))?))
            })
        })?;
        self.cursor.store(cursor_of(store)?, Ordering::Release);
        drop(remem);
        has_forgotten.then(|| self.scrub(ledger)).transpose().map(|_| outcome)
    }

    /// The store's note that a scrub is due stands for the ledger too, so the ledger goes first.
    pub fn scrub(&self, ledger: &Ledger) -> Result<()> {
        let store = &locked(&self.writer).store;
        if store.is_scrub_due()? { ledger.scrub().and_then(|()| store.scrub()) } else { Ok(()) }
    }

    fn replay(&self, store: &Store, db: &mut Db, head: i64) -> Result<()> {
        let mut cursor = cursor_of(store)?;
        while cursor < head {
            let page = self.workspace.changes(db, None, cursor)?;
            cursor = page.last().ok_or(Rewound)?.number;
            store.write(|writer| {
                page.chunk_by(|a, b| a.project == b.project).try_for_each(|run| {
                    let share = Share { cursor, ..project(writer, &run[0].project)? };
                    let changes = run.iter().map(|change| serde_json::from_str(&change.body));
                    let changes: Vec<_> = changes
                        .collect::<Result<_, _>>()
                        .context("a newer remem has written here; upgrade this one")?;
                    change::apply(writer, &share, changes).and_then(|_| share.save(writer))
                })
            })?;
        }
        Ok(())
    }

    /// Moves what was just changed into the ledger and its log. Returns whether anything was forgotten.
    fn hand_in(&self, writer: &Writer, db: &mut Db, head: i64, member: &Member, began: Time) -> Result<bool> {
        let (shares, mut events) = (Share::all(writer)?, Vec::new());
        let name_of = |project| {
            shares
                .iter()
                .find(|share| share.project == project)
                .map(|share| share.name.clone())
                .context("a project without a share")
        };
        let mut changes: Vec<_> = shares
            .iter()
            .filter(|share| share.cursor == 0)
            .map(|share| (share.name.clone(), Change::Project))
            .collect();
        for waiting in Waiting::first(writer, None, usize::MAX)? {
            let change = waiting.change(writer)?;
            events.extend(actions(&waiting, &change).map(|action| (action, format!("#{}", waiting.id))));
            changes.push((name_of(waiting.project)?, change));
        }
        for workstream in Workstream::select(writer, "updated_at >= ?", [began])? {
            changes.push((name_of(workstream.project)?, Change::Workstream(workstream)));
        }
        let cursor = self.workspace.append(db, head, &changes)?;
        self.workspace.log(db, &member.name, events.iter().map(|(action, id)| (*action, id.as_str())))?;
        writer.run("DELETE FROM outbox", [])?;
        writer.run("UPDATE shares SET cursor = ?", [cursor])?;
        Ok(changes.iter().any(|(_, change)| matches!(change, Change::Forgotten(_))))
    }
}

/// What the log says of a change. A new memory needs no entry, since it names its author.
fn actions(waiting: &Waiting, change: &Change) -> impl Iterator<Item = &'static str> {
    let governed = match change {
        Change::Memory(memory) => waiting.restated.then_some(match memory.record.status {
            Status::Current => "restore",
            Status::Superseded => "supersede",
            Status::Retired => "retire",
        }),
        _ => Some("forget"),
    };
    waiting.edited.then_some("edit").into_iter().chain(governed)
}
