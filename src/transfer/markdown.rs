//! Markdown: notes, decision records, and our own export, which has a memory's fields as front matter.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{Entry, Importer, kind_from};
use crate::{
    memory::{MAX_LABEL_BYTES, anchor::Anchor},
    project::Workspace,
    store::record::{Kind, Record, Status},
    text::{clip, time::Time},
};

/// Opens each exported memory, which lets several share a file.
const OURS: &str = "---\nremem: 1\n";
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The Markdown files at or under `path`, in order, leaving out what git would ignore.
pub fn files(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path)
        .parents(false)
        .git_global(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| is_markdown(path) && path.is_file()).collect()
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown"))
}

pub fn read_file(path: &Path) -> Result<String> {
    ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is larger than the limit of {} MB", MAX_FILE_BYTES >> 20);
    let text = String::from_utf8(fs::read(path)?)
        .ok()
        .filter(|text| !text.contains('\0'))
        .context("it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').trim_start().replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Default)]
pub struct Document<'a> {
    /// The front matter, with nested keys lifted to the top and names in lower case.
    pub fields: BTreeMap<String, String>,
    pub title: Option<&'a str>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Self {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = text.split_inclusive('\n');
        let front: Vec<&str> = if lines.next().is_some_and(is_fence) {
            lines.take_while(|line| !is_fence(line)).collect()
        } else {
            Vec::new()
        };
        let after_front = text
            .splitn(front.len() + 3, '\n')
            .nth(front.len() + 2)
            .filter(|_| front.iter().any(|line| line.contains(':')));
        let body = after_front.unwrap_or(text).trim();
        let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
        let title = first.strip_prefix("# ").map(str::trim).filter(|_| !rest.trim().is_empty());
        Self {
            fields: after_front.map(|_| fields(front.into_iter())).unwrap_or_default(),
            title,
            body: if title.is_some() { rest.trim() } else { body },
        }
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// A field, or the `Name: value` line or `## Name` section that decision records have instead.
    fn stated(&self, name: &str) -> Option<&str> {
        let bare = |text: &'a str| text.trim_matches(|c: char| c.is_whitespace() || "#*-_`".contains(c));
        let mut lines = self.body.lines().take(30).map(bare).filter(|line| !line.is_empty()).peekable();
        self.field(name).or_else(|| {
            while let Some(line) = lines.next() {
                let (key, value) = line.split_once(':').unwrap_or((line, ""));
                if bare(key).eq_ignore_ascii_case(name) {
                    return Some(bare(value)).filter(|value| !value.is_empty()).or(lines.peek().copied());
                }
            }
            None
        })
    }
}

pub fn fields<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    let unquoted =
        |value: &str| serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches(['\'', '"']).to_owned());
    let pairs = lines
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.trim().to_lowercase(), unquoted(value.trim())));
    pairs.filter(|(_, value)| !value.is_empty()).collect()
}

pub fn read(path: &Path, importer: &mut Importer) -> Result<()> {
    let top = path.canonicalize()?;
    let workspace = Workspace::at(&top);
    for file in files(&top) {
        // The same file must get the same name however it is reached: its path in its repository, or else the end of its path.
        let base = if workspace.git.is_some() { Some(workspace.root.as_path()) } else { file.ancestors().nth(3) };
        let name = base.and_then(|base| file.strip_prefix(base).ok()).unwrap_or(&file).to_string_lossy();
        match read_file(&file) {
            Ok(text) if text.is_empty() => {}
            Ok(text) if text.starts_with(OURS) => {
                let separator = format!("\n{OURS}");
                let texts = text[OURS.len()..]
                    .split(&separator)
                    .map(|rest| format!("{OURS}{}", rest.replace("\n---\n\\remem: 1\n", &separator)));
                texts.into_iter().try_for_each(|text| {
                    importer.add(|| name.to_string(), entry(&Document::parse(&text), &file, None))
                })?;
            }
            text => importer
                .add(|| name.to_string(), text.and_then(|text| entry(&Document::parse(&text), &file, Some(&name))))?,
        }
    }
    Ok(())
}

/// The memory in a file that we wrote, as the file is now.
pub fn read_ours(file: &Path) -> Option<Record> {
    let text = read_file(file).ok().filter(|text| text.starts_with(OURS) && !text[1..].contains(OURS))?;
    Some(entry(&Document::parse(&text.replace("\n---\n\\remem: 1\n", &format!("\n{OURS}"))), file, None).ok()?.record)
}

/// `name` is the path of somebody else's file, and `None` for one of ours.
fn entry(document: &Document, file: &Path, name: Option<&str>) -> Result<Entry> {
    let field = |name: &str| document.field(name).map(str::to_owned);
    let status = document.stated("status").filter(|_| name.is_some()).unwrap_or("").to_lowercase();
    let is_one_of = |words: &[&str]| words.iter().any(|word| status.starts_with(word));
    let is_withdrawn = is_one_of(&["superseded", "deprecated", "rejected", "obsolete"]);
    let is_filed_as_decision = name.is_some_and(|name| {
        name.to_lowercase().split(['/', '-', '_']).any(|part| ["adr", "adrs", "decisions"].contains(&part))
    });
    let is_decision = is_withdrawn
        || is_one_of(&["accepted", "approved"])
        || (is_filed_as_decision && !is_one_of(&["proposed", "draft"]));
    let date = match document.field("created_at").or(document.field("date")) {
        Some(date) => Some(Time::parse(date)?),
        None => document.stated("date").and_then(|date| Time::parse(date).ok()),
    };
    let record = Record {
        id: field("id").filter(|_| name.is_none()).unwrap_or_default(),
        reference: name.map(str::to_owned).or(field("ref")),
        kind: document
            .field("kind")
            .or(document.field("type"))
            .map(kind_from)
            .filter(|&kind| kind != Kind::Note || name.is_none())
            .unwrap_or(if is_decision { Kind::Decision } else { Kind::Note }),
        status: if is_withdrawn { Status::Retired } else { Status::Current },
        title: document.title.or(document.field("title")).map(|title| clip(title, MAX_LABEL_BYTES)),
        // The next version of a file replaces this one.
        topic: field("topic").or(name.map(|name| clip(name, MAX_LABEL_BYTES))),
        created_at: date.unwrap_or_default(),
        updated_at: document
            .field("updated_at")
            .map(Time::parse)
            .transpose()?
            .or(date)
            .or(Time::modified(file))
            .unwrap_or_default(),
        text: if name.is_none() {
            document.body.strip_prefix('\\').filter(|rest| rest.starts_with(['#', '\\'])).unwrap_or(document.body)
        } else {
            document.body
        }
        .to_owned(),
        ..Record::default()
    };
    let files: Vec<String> =
        document.field("files").and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
    let files = files.into_iter().map(|path| Anchor { path, blob: None }).collect();
    Ok(Entry {
        record,
        files,
        is_file: name.is_some(),
        project: field("project").filter(|_| name.is_none()),
        global: name.is_none() && document.field("global") == Some("true"),
        ..Entry::default()
    })
}

/// A memory as a file to read and commit. It names no path of this machine.
pub fn write(entry: &Entry) -> Result<String> {
    let Entry { record, files, project, .. } = entry;
    let mut text = format!(
        "{OURS}id: \"{}\"\nkind: {}\ncreated_at: {}\nupdated_at: {}\n",
        record.id, record.kind, record.created_at, record.updated_at
    );
    // JSON's strings and lists are YAML too.
    for (name, value) in [("topic", &record.topic), ("ref", &record.reference), ("project", project)] {
        value.iter().try_for_each(|value| writeln!(text, "{name}: {}", serde_json::json!(value)))?;
    }
    if !files.is_empty() {
        writeln!(text, "files: {}", serde_json::json!(files.iter().map(|file| &file.path).collect::<Vec<_>>()))?;
    }
    text.push_str(if entry.global { "global: true\n---\n\n" } else { "---\n\n" });
    record.title.iter().try_for_each(|title| writeln!(text, "# {title}\n"))?;
    // A text must not read back as a title, or as the start of another memory.
    let escape = if record.text.starts_with(['#', '\\']) { "\\" } else { "" };
    Ok(text + &format!("{escape}{}\n", record.text).replace(&format!("\n{OURS}"), "\n---\n\\remem: 1\n"))
}

/// Its first words, then its id.
pub fn file_name(record: &Record) -> String {
    let words = record.headline().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(6);
    let slug: String = words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(50).collect();
    format!("{slug}-{}.md", record.id)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_written_memory_reads_back(text in "[#\\\\a-](\n|---|# |: |[a-z])*z", title in prop::option::of("[a-z#:\"]{1,9}"), topic in prop::option::of("[a-z:\"' ]{0,6}x")) {
            let record = Record { id: "abc".into(), text, title, topic, kind: Kind::Fix, created_at: Time(5000), updated_at: Time(6000), ..Record::default() };
            let written = Entry { record, ..Entry::default() };
            let read = entry(&Document::parse(&write(&written).unwrap()), Path::new(""), None).unwrap();
            prop_assert_eq!(serde_json::to_value(read).unwrap(), serde_json::to_value(written).unwrap());
        }
    }
}
