//! This process's replicas. Each workspace has a folder of its own, so no query can reach from one into another.

use std::{
    collections::HashMap,
    fmt::Display,
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde_json::json;

use super::{
    Server, observe,
    replica::{Replica, Rewound},
};
use crate::{
    ledger::{Ledger, grants::Access, workspaces::Workspace},
    ops::Remem,
    store,
    system::{
        files::{self, Lock},
        home::Home,
        locked,
    },
};

pub struct Replicas {
    home: Home,
    slot: Home,
    /// By folder.
    open: Mutex<HashMap<PathBuf, Arc<Replica>>>,
    _alone: Lock,
}

fn take_slot(home: &Home, slot: impl Display) -> Result<Option<Lock>> {
    Lock::attempt(&home.lock(&format!("replica-{slot}")))
}

impl Replicas {
    /// Takes the first folder that no other server on this machine is using.
    pub fn claim(home: &Home) -> Result<Self> {
        let mut number = 0;
        loop {
            number += 1;
            if let Some(_alone) = take_slot(home, number)? {
                let slot = home.within(home.replicas().join(number.to_string()));
                return Ok(Self { home: home.clone(), slot, open: Mutex::default(), _alone });
            }
        }
    }

    fn home_of(&self, workspace: &Workspace) -> Home {
        self.slot.within(format!("{}-{}", workspace.id, workspace.edition))
    }

    /// Deletes the replicas that no forget would reach: earlier editions, and those of servers that have ended.
    pub fn sweep(&self, ledger: &Ledger) -> Result<()> {
        // Listed first, so that the folder of a workspace that is just being made is not taken for a leftover.
        let folders: Vec<_> = files::entries(self.slot.root()).collect();
        let current: Vec<_> = ledger.read(Workspace::all)?.iter().map(|workspace| self.home_of(workspace)).collect();
        for folder in folders.iter().filter(|folder| current.iter().all(|home| home.root() != *folder)) {
            locked(&self.open).remove(folder);
            fs::remove_dir_all(folder)?;
        }
        for slot in files::entries(&self.home.replicas()).filter(|slot| slot.is_dir()) {
            if let Some(_unused) = take_slot(&self.home, slot.file_name().unwrap_or_default().display())? {
                fs::remove_dir_all(slot)?;
            }
        }
        Ok(())
    }

    /// A replica that is damaged, or ahead of the ledger, is built anew.
    pub fn with<T>(&self, workspace: &Workspace, work: impl Fn(&Arc<Replica>) -> Result<T>) -> Result<T> {
        let home = self.home_of(workspace);
        let id = home.root();
        let get = || {
            let mut open = locked(&self.open);
            if !open.contains_key(id) {
                open.insert(id.to_owned(), Replica::open(home.clone(), workspace)?.into());
            }
            anyhow::Ok(open[id].clone())
        };
        let first = get();
        let failed = first.as_ref().ok().cloned();
        match first.and_then(|replica| work(&replica)) {
            Err(error) if store::is_damage(&error) || error.is::<Rewound>() => {
                let mut open = locked(&self.open);
                if open.get(id).is_none_or(|now| failed.is_some_and(|failed| Arc::ptr_eq(now, &failed))) {
                    observe::log("rebuilding", json!({ "workspace": workspace.name, "cause": error.to_string() }));
                    open.remove(id);
                    fs::remove_dir_all(home.root())?;
                }
                drop(open);
                work(&get()?)
            }
            outcome => outcome,
        }
    }
}

impl Server {
    pub fn read<T>(&self, Access { workspace, .. }: &Access, work: impl Fn(&Remem) -> Result<T>) -> Result<T> {
        self.replicas.with(workspace, |replica| replica.read(&self.ledger, workspace.head, &work))
    }

    pub fn write<T>(&self, Access { workspace, member, .. }: &Access, work: impl Fn(&Remem) -> Result<T>) -> Result<T> {
        self.replicas.with(workspace, |replica| replica.write(&self.ledger, workspace.head, member, &work))
    }
}
