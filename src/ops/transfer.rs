//! Import and export.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Caller, Place, Remem};
use crate::{
    memory::{clean_label, revision::has_said},
    project::{self, Project, Whereabouts},
    refuse,
    store::{
        self,
        record::{Record, Status, is_forgotten},
    },
    system::{error::Refused, files, home::Home},
    text::count,
    transfer::{self, Entry, ImportReport, Importer, Source, export, markdown},
};

#[derive(Clone, Debug, clap::Args)]
pub struct Import {
    /// A file, a folder, or - for standard input [default: where the --from tool keeps its data]
    pub path: Option<PathBuf>,
    /// What it is [default: markdown for a folder or .md file, otherwise jsonl]
    #[arg(long, value_name = "SOURCE")]
    pub from: Option<Source>,
    /// Send a project of the source's to one of ours, given by name or directory
    #[arg(long, value_name = "THEIRS=OURS")]
    pub map: Vec<String>,
    /// Show what would be taken and skipped, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Everything, losslessly
    Jsonl,
    /// Current memories, to read and commit
    Markdown,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    /// Every project, and the global memories
    #[arg(long)]
    pub all: bool,
    /// How to write it
    #[arg(long, default_value = "jsonl")]
    pub format: Format,
    /// Write one Markdown file for each memory into this folder, in place of standard output
    #[arg(long, short, value_name = "DIR")]
    pub output: Option<PathBuf>,
}

impl Remem {
    pub fn import(&self, caller: &Caller, request: &Import) -> Result<ImportReport> {
        if request.dry_run {
            // The real thing, on a copy, is the only preview that cannot be wrong.
            let scratch = tempfile::TempDir::with_prefix_in(files::STAGING_PREFIX, self.home().root())?;
            let home = Home::at(scratch.path());
            store::back_up(&self.store, &home.store())?;
            return Ok(ImportReport {
                dry_run: true,
                ..Self::open(&home)?.import(caller, &Import { dry_run: false, ..request.clone() })?
            });
        }
        let mut mapped = Vec::new();
        for pair in &request.map {
            let Some((theirs, ours)) = pair.split_once('=') else { refuse!("--map takes THEIRS=OURS, not {pair:?}") };
            mapped.push((theirs, self.place(&caller.naming(ours))?));
        }
        let mut find_project = |name: Option<&str>, whereabouts: Option<&Whereabouts>| match mapped
            .iter_mut()
            .find(|(theirs, _)| Some(*theirs) == name)
        {
            Some((_, ours)) => self.settle_for_writing(ours),
            None => self.project_for_import(caller, name, whereabouts),
        };
        self.store.widen_cache()?;
        let mut importer = Importer::new(&self.store, &mut find_project);
        transfer::read(request.from, request.path.as_deref(), &mut importer)?;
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

    /// Removes from an earlier export what this one would leave outdated. Memories that we do not know, such as a teammate's, stay.
    fn clear_export(&self, folder: &Path) -> Result<()> {
        let mut outdated = Vec::new();
        for (file, written) in markdown::files(folder)
            .into_iter()
            .filter_map(|file| markdown::read_ours(&file).map(|written| (file, written)))
        {
            match Record::with_id(&self.store, &written.id)? {
                Some(stored) if !has_said(&self.store, &stored, &written)? => {
                    refuse!(
                        "{} has an edit that is not in the store; import the folder first, or delete that file",
                        file.display()
                    )
                }
                Some(stored) => outdated.extend(
                    (stored.status != Status::Current || !file.ends_with(markdown::file_name(&stored))).then_some(file),
                ),
                None => outdated.extend(is_forgotten(&self.store, &written.id)?.then_some(file)),
            }
        }
        Ok(outdated.iter().try_for_each(fs::remove_file)?)
    }

    pub fn export(&self, caller: &Caller, request: &Export, out: &mut impl Write) -> Result<()> {
        if request.output.is_some() && request.format != Format::Markdown {
            refuse!("--output is for --format markdown; redirect JSON Lines to a file with >");
        }
        let project = (!request.all).then(|| self.place(caller)).transpose()?.map(|place| place.key());
        request.output.iter().try_for_each(|folder| self.clear_export(folder))?;
        let mut written = 0;
        let write = |mut entry: Entry| {
            if request.format == Format::Jsonl {
                return Ok(writeln!(out, "{}", serde_json::to_string(&entry)?)?);
            } else if !entry.record.kind.is_memory()
                || entry.record.status != Status::Current
                || entry.workstream_state.is_some()
            {
                return Ok(());
            }
            // Files that are committed belong to whichever clone imports them.
            entry.project.take_if(|_| !request.all);
            let Some(folder) = &request.output else { return Ok(writeln!(out, "{}", markdown::write(&entry)?)?) };
            let path = folder.join(markdown::file_name(&entry.record));
            written += 1;
            fs::create_dir_all(folder)?;
            fs::write(&path, markdown::write(&entry)?).with_context(|| format!("cannot write {}", path.display()))
        };
        self.store.read(|| export::each_entry(&self.store, project, write))?;
        request
            .output
            .iter()
            .try_for_each(|folder| Ok(writeln!(out, "Wrote {} to {}.", count(written, "memory"), folder.display())?))
    }
}
