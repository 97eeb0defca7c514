//! Matching a workspace to a project, by the evidence in [`recognise`].

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Project, Workspace, bytes_of, path_from, workspace::is_too_wide};
use crate::store::{Sql, Store, Writer, id, index::Scope};

/// What is known about one clone or folder.
#[derive(Default)]
struct Checkout {
    path: PathBuf,
    root: PathBuf,
    identity: Option<String>,
    origin: Option<String>,
    root_commit: Option<String>,
    stamp: Option<String>,
}

impl Checkout {
    fn inspect(workspace: &Workspace) -> Self {
        Self {
            path: workspace.checkout().to_owned(),
            root: workspace.main_root().to_owned(),
            stamp: Some(workspace.stamp()),
            identity: workspace.identity(),
            origin: workspace.origin(),
            root_commit: workspace.root_commit(),
        }
    }

    fn all(db: &Connection) -> Result<Vec<(Scope, Self)>> {
        db.all(
            "SELECT project, path, root, identity, origin, root_commit, stamp FROM checkouts ORDER BY project",
            [],
            |row| {
                let (path, root) = (path_from(row.get(1)?), path_from(row.get(2)?));
                Ok((
                    row.get(0)?,
                    Self {
                        path,
                        root,
                        identity: row.get(3)?,
                        origin: row.get(4)?,
                        root_commit: row.get(5)?,
                        stamp: row.get(6)?,
                    },
                ))
            },
        )
    }

    fn is_plain(&self) -> bool {
        self.path == self.root
    }

    fn save(&self, writer: &Writer, project: Scope, replacing: Option<&Self>) -> Result<()> {
        if let Some(old) = replacing {
            writer.run("DELETE FROM checkouts WHERE path = ?", [bytes_of(&old.path)])?;
        }
        // Another repository took this path. The old one's marks stay, under a path that cannot exist, in case it turns up elsewhere.
        let displaced = format!("/{}", id::random());
        writer.run(
            "UPDATE checkouts SET path = CAST(path || ? AS BLOB) WHERE path = ?",
            (displaced, bytes_of(&self.path)),
        )?;
        let values = (
            bytes_of(&self.path),
            project,
            bytes_of(&self.root),
            &self.identity,
            &self.origin,
            &self.root_commit,
            &self.stamp,
        );
        writer.run("INSERT INTO checkouts VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }
}

/// The project that `seen` belongs to, and the known checkout that it is a later state of, if any.
fn recognise<'a>(seen: &Checkout, known: &'a [(Scope, Checkout)]) -> Option<(Scope, Option<&'a Checkout>)> {
    let both = |a: &Option<String>, b: &Option<String>| a.is_some() && a == b;
    let itself: [&dyn Fn(&Checkout) -> bool; 2] = [
        // The same folder on disk, wherever it is now and whatever its remote.
        &|old| both(&old.identity, &seen.identity) && (old.path == seen.path || !old.path.exists()),
        // The same place, with nothing to say that it holds another repository. A folder may have gained or lost git.
        &|old| {
            let same_place = old.path == seen.path
                || (old.root == seen.root && (old.is_plain() || (seen.is_plain() && old.path.ends_with(".git"))));
            let recreated = !seen.is_plain() && (old.identity.is_none() || old.identity != seen.identity);
            let differs = |old: &Option<String>, new: &Option<String>| old.is_some() && old != new;
            let is_another =
                recreated && (differs(&old.origin, &seen.origin) || differs(&old.root_commit, &seen.root_commit));
            same_place && (both(&old.origin, &seen.origin) || !is_another)
        },
    ];
    // Forks share their first commit, so that counts only for a checkout that has left its old place.
    let moved = |old: &Checkout| {
        both(&old.root_commit, &seen.root_commit) && old.origin.is_none() && seen.origin.is_none() && !old.path.exists()
    };
    let find = |test: &dyn Fn(&Checkout) -> bool| known.iter().find(|(_, old)| test(old));
    let later_state = |found: &'a (Scope, Checkout)| (found.0, Some(&found.1));
    (itself.into_iter().find_map(find).map(later_state))
        .or_else(|| find(&|old| both(&old.origin, &seen.origin)).map(|&(project, _)| (project, None)))
        .or_else(|| find(&moved).map(later_state))
}

/// The project of a checkout that has not changed since it was last seen. This is the path that hooks take.
fn unchanged(db: &Connection, workspace: &Workspace) -> Result<Option<Scope>> {
    let sql = "SELECT project FROM checkouts WHERE path = ?1 AND (stamp = ?2 OR ?3)";
    let is_gone = !workspace.root.exists();
    db.value(sql, (bytes_of(workspace.checkout()), workspace.stamp(), is_gone))
}

/// Without git, a folder belongs to the nearest folder above it that is a project already. Widens `workspace` to that.
fn enclosing_folder(db: &Connection, workspace: &mut Workspace) -> Result<Option<Scope>> {
    if workspace.git.is_none() && db.value::<Scope>(PROJECT_AT, [bytes_of(&workspace.root)])?.is_none() {
        for above in workspace.directory.ancestors().skip(1).take_while(|above| !is_too_wide(above)) {
            if let Some(project) = db.value(PROJECT_AT, [bytes_of(above)])? {
                workspace.root = above.to_owned();
                return Ok(Some(project));
            }
        }
    }
    Ok(None)
}

const PROJECT_AT: &str = "SELECT project FROM checkouts WHERE path = ?";

fn quickly(db: &Connection, workspace: &mut Workspace) -> Result<Option<Project>> {
    let key = match unchanged(db, workspace)? {
        None => enclosing_folder(db, workspace)?,
        known => known,
    };
    key.map_or(Ok(None), |key| Project::at(db, key))
}

/// The workspace's project, if it has one yet.
pub fn identify(store: &Store, workspace: &mut Workspace) -> Result<Option<Project>> {
    if let Some(project) = quickly(store, workspace)? {
        return Ok(Some(project));
    }
    let known = Checkout::all(store)?;
    if known.is_empty() {
        return Ok(None);
    }
    let seen = Checkout::inspect(workspace);
    let Some((project, _)) = recognise(&seen, &known) else { return Ok(None) };
    store.write_if_free(|writer| settle(writer, &seen, None).map(drop))?;
    Project::at(store, project)
}

pub fn identify_or_create(store: &Store, workspace: &mut Workspace) -> Result<Project> {
    if let Some(project) = quickly(store, workspace)? {
        return Ok(project);
    }
    let seen = Checkout::inspect(workspace);
    store.write(|writer| settle(writer, &seen, None))
}

/// Records `seen` under its project, which is created if there is none.
fn settle(writer: &Writer, seen: &Checkout, wanted: Option<(&str, &str)>) -> Result<Project> {
    let known = Checkout::all(writer)?;
    let existing = |key| Project::at(writer, key)?.context("a checkout's project is missing");
    let (project, replacing) = match (recognise(seen, &known), wanted) {
        // A folder that is gone has nothing to add to what is known of it.
        (Some((key, Some(_))), _) if !seen.root.exists() => return existing(key),
        (Some((key, replacing)), _) => (existing(key)?, replacing),
        (None, Some((name, id))) => (Project::create(writer, name, Some(id))?, None),
        (None, None) => (Project::create(writer, &name_for(writer, &seen.root)?, None)?, None),
    };
    seen.save(writer, project.key, replacing)?;
    Ok(project)
}

/// The folder's name, with its parent's if another project has that name.
fn name_for(db: &Connection, root: &Path) -> Result<String> {
    let name_of = |folder: Option<&Path>| {
        folder.and_then(Path::file_name).map_or("root".into(), |name| name.to_string_lossy().into_owned())
    };
    let name: String = name_of(Some(root));
    Ok(if Project::named(db, &name)?.is_some() { format!("{}-{name}", name_of(root.parent())) } else { name })
}

/// What an export says about a project, so that an import elsewhere attaches it to the same repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Whereabouts {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// The origin and directory of its other checkouts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<(Option<String>, String)>,
}

impl Whereabouts {
    pub fn of(db: &Connection, project: &Project) -> Result<Self> {
        let sql = "SELECT DISTINCT origin, root FROM checkouts WHERE project = ? ORDER BY origin IS NULL, root, origin";
        let mut also =
            db.all(sql, [project.key], |row| Ok((row.get(0)?, path_from(row.get(1)?).to_string_lossy().into_owned())))?;
        let (origin, directory) = (!also.is_empty()).then(|| also.remove(0)).unzip();
        Ok(Self { id: project.id.clone(), origin: origin.flatten(), directory, also })
    }
}

/// The local project that an exported one is, created under its name and id if there is none.
pub fn adopt(store: &Store, name: &str, whereabouts: &Whereabouts) -> Result<Project> {
    let Whereabouts { id, origin, directory, also } = whereabouts;
    if let Some(project) = Project::named(store, id)? {
        return Ok(project);
    }
    let Some(directory) = directory else { return store.write(|writer| Project::create(writer, name, Some(id))) };
    let (first, others): (_, Vec<_>) =
        (described(origin, directory), also.iter().map(|(origin, directory)| described(origin, directory)).collect());
    store.write(|writer| {
        let project = settle(writer, &first, Some((name, id)))?;
        for other in &others {
            if recognise(other, &Checkout::all(writer)?)
                .is_none_or(|(key, itself)| key == project.key && itself.is_none())
            {
                other.save(writer, project.key, None)?;
            }
        }
        Ok(project)
    })
}

/// The checkout that an export describes. Whatever is at that path on this machine may be another repository.
fn described(origin: &Option<String>, directory: &str) -> Checkout {
    let (origin, root) = (origin.as_deref().map(super::normalize_origin), PathBuf::from(directory));
    let here = Some(Workspace::at(&root))
        .filter(|here| root.exists() && here.root == root)
        .map(|here| Checkout::inspect(&here));
    here.filter(|here| origin.is_none() || here.origin == origin).unwrap_or_else(|| {
        let path = root.join(if root.exists() { id::random() } else { ".git".to_owned() });
        Checkout { path, root, origin, ..Checkout::default() }
    })
}
