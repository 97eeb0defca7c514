//! Import and export.

use std::{
    fs::File,
    io::{self, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Caller, Place, Remem};
use crate::{
    memory::clean_label,
    project::{self, Project, Whereabouts},
    system::error::Refused,
    transfer::{ImportReport, Importer, export, jsonl},
};

#[derive(Debug, clap::Args)]
pub struct Import {
    /// A JSON Lines file, or - for standard input
    pub path: PathBuf,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    /// Every project, and the global memories
    #[arg(long)]
    pub all: bool,
}

impl Remem {
    pub fn import(&self, caller: &Caller, request: &Import) -> Result<ImportReport> {
        let mut find_project =
            |name: Option<&str>, whereabouts: Option<&Whereabouts>| self.project_for_import(caller, name, whereabouts);
        let mut importer = Importer::new(&self.store, &mut find_project);
        if request.path == Path::new("-") {
            jsonl::read(io::stdin().lock(), &mut importer)?;
        } else {
            let file = File::open(&request.path).with_context(|| format!("cannot read {}", request.path.display()))?;
            jsonl::read(BufReader::with_capacity(1 << 16, file), &mut importer)?;
        }
        importer.finish()
    }

    fn project_for_import(
        &self,
        caller: &Caller,
        name: Option<&str>,
        whereabouts: Option<&Whereabouts>,
    ) -> Result<Project> {
        let mut place = match (clean_label("project", name)?, whereabouts) {
            (None, _) => self.place(caller)?,
            (Some(name), Some(whereabouts)) => {
                Place { project: Some(project::adopt(&self.store, &name, whereabouts)?), workspace: None }
            }
            (Some(name), None) if Path::new(&name).is_absolute() => self.place_at(Path::new(&name))?,
            (Some(name), None) => match self.place(&caller.naming(&name)) {
                Err(unknown) if unknown.is::<Refused>() => {
                    let here = self.place_if_known(caller)?;
                    let create = || self.store.write(|writer| Project::create(writer, &name, None));
                    if here.name().eq_ignore_ascii_case(&name) {
                        here
                    } else {
                        Place { project: Some(create()?), workspace: None }
                    }
                }
                known => known?,
            },
        };
        self.settle_for_writing(&mut place)
    }

    pub fn export(&self, caller: &Caller, request: &Export, out: &mut impl Write) -> Result<()> {
        let project = match request.all {
            true => None,
            false => match self.place(caller)?.project {
                Some(project) => Some(project.key),
                None => return Ok(()),
            },
        };
        self.store.read(|| {
            export::each_entry(&self.store, project, |entry| Ok(writeln!(out, "{}", serde_json::to_string(&entry)?)?))
        })
    }
}
