//! This process's replicas. Each workspace has a folder of its own, so no query can reach from one into another.

use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde_json::json;

use super::{
    Server, observe,
    replica::{Replica, Rewound},
};
use crate::{
    ledger::{grants::Access, workspaces::Workspace},
    ops::Remem,
    store,
    system::{files::Lock, home::Home, locked},
};

pub struct Replicas {
    home: Home,
    open: Mutex<HashMap<String, Arc<Replica>>>,
    _alone: Lock,
}

impl Replicas {
    /// Takes the first folder that no other server on this machine is using.
    pub fn claim(home: &Home) -> Result<Self> {
        let mut slot = 0;
        loop {
            slot += 1;
            if let Some(_alone) = Lock::attempt(&home.lock(&format!("replica-{slot}")))? {
                return Ok(Self {
                    home: home.within(home.replicas().join(slot.to_string())),
                    open: Mutex::default(),
                    _alone,
                });
            }
        }
    }

    /// A replica that is damaged, or ahead of the ledger, is built anew.
    pub fn with<T>(&self, workspace: &Workspace, work: impl Fn(&Arc<Replica>) -> Result<T>) -> Result<T> {
        let (home, id) = (self.home.within(&workspace.id), &workspace.id);
        let get = || {
            let mut open = locked(&self.open);
            if !open.contains_key(id) {
                open.insert(id.clone(), Replica::open(home.clone(), workspace)?.into());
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
