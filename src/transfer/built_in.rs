//! The hosts' own memory files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{
    Entry, Importer, kind_from,
    markdown::{self, Document},
};
use crate::{
    memory::MAX_LABEL_BYTES,
    sessions::transcript::{Cursor, Transcript},
    store::record::Record,
    system::{files::entries, host::Host},
    text::{clip, time::Time},
};

/// `path` is Claude Code's folder, its `projects`, one project, or one memory folder.
pub fn read_claude(path: &Path, importer: &mut Importer) -> Result<()> {
    let projects = Some(path.join("projects")).filter(|projects| projects.is_dir()).unwrap_or(path.to_owned());
    let mut folders: Vec<PathBuf> = entries(&projects)
        .chain([projects.clone()])
        .map(|project| project.join("memory"))
        .filter(|folder| folder.is_dir())
        .collect();
    folders.extend(folders.is_empty().then(|| projects.clone()).filter(|folder| !folder.ends_with("projects")));
    folders.sort();
    for folder in folders {
        let project = folder.canonicalize()?.parent().filter(|_| folder.ends_with("memory")).and_then(directory_of);
        for file in markdown::files(&folder).into_iter().filter(|file| !file.ends_with("remem_sessions.md")) {
            let name = file.strip_prefix(&folder).unwrap_or(&file).to_string_lossy();
            if let Some(entry) = markdown::read_file(&file).map(|text| claude_entry(&text, &file, &name)).transpose() {
                importer.add(
                    || file.display().to_string(),
                    entry.map(|record| Entry { record, is_file: true, project: project.clone(), ..Entry::default() }),
                )?;
            }
        }
    }
    Ok(())
}

/// `None` for an index that holds only links.
fn claude_entry(text: &str, file: &Path, name: &str) -> Option<Record> {
    let document = Document::parse(text);
    let is_fact =
        |line: &&str| !(line.starts_with('#') || (line.trim_start().starts_with("- [") && line.contains(".md)")));
    let body = if name == "MEMORY.md" {
        document.body.lines().filter(is_fact).collect::<Vec<_>>().join("\n")
    } else {
        document.body.to_owned()
    };
    let label = Some(clip(&format!("claude-memory/{name}"), MAX_LABEL_BYTES));
    (!body.trim().is_empty()).then(|| Record {
        reference: label.clone(),
        topic: label,
        kind: kind_from(document.field("type").unwrap_or("")),
        title: document
            .field("description")
            .or(document.title)
            .or(document.field("name"))
            .map(|title| clip(title, MAX_LABEL_BYTES)),
        updated_at: document
            .field("modified")
            .and_then(|time| Time::parse(time).ok())
            .or(Time::modified(file))
            .unwrap_or_default(),
        text: body,
        ..Record::default()
    })
}

/// A project's folder name has lost its punctuation, so its directory is taken from a transcript, or else looked for on disk.
fn directory_of(project: &Path) -> Option<String> {
    let recorded = entries(project)
        .filter(|file| file.extension().is_some_and(|extension| extension == "jsonl"))
        .find_map(|file| {
            let mut transcript = Transcript::open(Host::Claude, &file, Cursor::default()).ok()?;
            transcript.read_header().ok().and_then(|()| transcript.header().directory.clone())
        });
    let slug = project.file_name()?.to_string_lossy();
    let found = recorded.or_else(|| with_slug(Path::new("/"), &slug));
    found
        .map(|directory| directory.to_string_lossy().into_owned())
        .or_else(|| slug.strip_prefix('-').map(str::to_owned))
}

fn with_slug(folder: &Path, slug: &str) -> Option<PathBuf> {
    entries(folder).find_map(|child| {
        match slug.strip_prefix(&child.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))? {
            "" => child.is_dir().then_some(child),
            rest => rest.starts_with('-').then(|| with_slug(&child, slug))?,
        }
    })
}

/// `path` is Codex's folder, its `memories`, or their `rollout_summaries`. The other files there repeat these.
pub fn read_codex(path: &Path, importer: &mut Importer) -> Result<()> {
    let folders = [path.join("memories/rollout_summaries"), path.join("rollout_summaries"), path.to_owned()];
    let folder = folders.iter().find(|folder| folder.ends_with("rollout_summaries") && folder.is_dir());
    for file in markdown::files(folder.with_context(|| format!("{} has no rollout_summaries folder", path.display()))?)
    {
        importer.add(|| file.display().to_string(), markdown::read_file(&file).and_then(|text| codex_entry(&text)))?;
    }
    Ok(())
}

fn codex_entry(text: &str) -> Result<Entry> {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let (mut fields, document) = (markdown::fields(head.lines()), Document::parse(body));
    let label = Some(format!("codex-memory/{}", fields.get("thread_id").context("it has no thread_id line")?));
    let record = Record {
        reference: label.clone(),
        topic: label,
        title: document.title.map(|title| clip(title, MAX_LABEL_BYTES)),
        branch: fields.remove("git_branch"),
        updated_at: fields.get("updated_at").map(|time| Time::parse(time)).transpose()?.unwrap_or_default(),
        text: document.body.to_owned(),
        ..Record::default()
    };
    Ok(Entry { record, is_file: true, project: fields.remove("cwd"), ..Entry::default() })
}
