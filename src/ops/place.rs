//! Which project a call is about.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Remem;
use crate::{
    project::{self, Project, Workspace},
    refuse,
    store::index::Scope,
    system::home::user_home,
    team::Member,
    text::clip,
};

#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// Where the caller works, if its host says.
    pub directory: Option<PathBuf>,
    /// A project's name, or a directory, to use instead.
    pub project: Option<String>,
    pub host: String,
    /// Set on a team server, where nothing that a caller says is taken for a path.
    pub member: Option<Member>,
}

impl Caller {
    pub fn naming(&self, project: &str) -> Self {
        Self { project: Some(project.to_owned()), ..self.clone() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    /// `None` until something is saved there.
    pub project: Option<Project>,
    /// `None` for a project that is not on this machine.
    pub workspace: Option<Workspace>,
}

impl Place {
    /// Its project's key, or one that no record has.
    pub fn key(&self) -> Scope {
        self.project.as_ref().map_or(-1, |project| project.key)
    }

    pub fn scopes(&self) -> Vec<Scope> {
        project::scopes(self.project.as_ref())
    }

    pub fn name(&self) -> String {
        match (&self.project, &self.workspace) {
            (Some(project), _) => project.name.clone(),
            (None, workspace) => workspace
                .as_ref()
                .and_then(|here| here.main_root().file_name())
                .map_or("this project".into(), |name| name.to_string_lossy().into()),
        }
    }
}

impl Remem {
    /// Where the caller is. Creates no project.
    pub fn place(&self, caller: &Caller) -> Result<Place> {
        let named = caller.project.as_deref().map(str::trim).filter(|name| !name.is_empty());
        match (named, &caller.directory) {
            _ if caller.member.is_some() => self.place_on_server(named),
            (Some(name), _) => self.place_named(name, caller),
            (None, Some(directory)) => self.place_at(directory),
            (None, None) => {
                refuse!(
                    "cannot tell which workspace this call is from; pass `project` with the absolute path of your working directory"
                )
            }
        }
    }

    /// Where the caller is, for calls that can do without: those that go by id, or span all projects.
    pub(super) fn place_if_known(&self, caller: &Caller) -> Result<Place> {
        if caller.directory.is_none() && caller.project.is_none() { Ok(Place::default()) } else { self.place(caller) }
    }

    pub fn place_at(&self, directory: &Path) -> Result<Place> {
        let mut workspace = Workspace::at(directory);
        Ok(Place { project: project::identify(&self.store, &mut workspace)?, workspace: Some(workspace) })
    }

    fn place_on_server(&self, name: Option<&str>) -> Result<Place> {
        if let Some(project) = name.map(|name| Project::named(&self.store, &name.to_lowercase())).transpose()?.flatten()
        {
            return Ok(Place { project: Some(project), workspace: None });
        }
        let cause = name
            .map_or("name a `project`".to_owned(), |name| format!("there is no project {:?} here", clip(name, 200)));
        match Project::names(&self.store)? {
            Some(names) => refuse!("{cause}. Projects: {names}"),
            None => refuse!(
                "{cause}. This workspace has none yet: a member adds one with `remem share`, or the operator with `remem team project`"
            ),
        }
    }

    fn place_named(&self, name: &str, caller: &Caller) -> Result<Place> {
        if let Some(project) = Project::named(&self.store, name)? {
            for directory in caller
                .directory
                .clone()
                .into_iter()
                .chain(project.roots(&self.store)?)
                .filter(|directory| directory.is_dir())
            {
                let place = self.place_at(&directory)?;
                if place.project.as_ref() == Some(&project) {
                    return Ok(place);
                }
            }
            return Ok(Place { project: Some(project), workspace: None });
        }
        let directory = match name.strip_prefix("~/") {
            Some(rest) => user_home()?.join(rest),
            None => caller.directory.clone().unwrap_or_default().join(name),
        };
        if directory.is_absolute() && directory.is_dir() {
            self.place_at(&directory)
        } else {
            Project::unknown(&self.store, name)
        }
    }

    /// The place's project, which is created if this is its first record.
    pub fn settle(&self, place: &mut Place) -> Result<Project> {
        let project = match (place.project.take(), &mut place.workspace) {
            (Some(project), _) => project,
            (None, Some(workspace)) => project::identify_or_create(&self.store, workspace)?,
            (None, None) => refuse!("name a project, or a directory"),
        };
        Ok(place.project.insert(project).clone())
    }

    pub fn is_excluded(&self, place: &Place) -> Result<bool> {
        let is_under = |workspace: &Workspace| project::is_under_excluded(&self.store, &workspace.directory);
        Ok(place.project.as_ref().is_some_and(|project| project.excluded)
            || place.workspace.as_ref().map_or(Ok(false), is_under)?)
    }

    /// The place's project, ready for new records.
    pub(super) fn settle_for_writing(&self, place: &mut Place) -> Result<Project> {
        if self.is_excluded(place)? {
            refuse!(
                "{} is excluded from remem, so nothing is saved in it; `remem project include` reverses that",
                place.name()
            );
        }
        self.settle(place)
    }
}
