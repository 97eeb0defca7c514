//! The exports of remem-ai: a folder of Markdown files, or a pack.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Entry, Importer, kind_from, markdown};
use crate::{
    memory::MAX_LABEL_BYTES,
    store::record::{Record, Status},
    system::{download::checksum_of, sha256},
    text::{clip, time::Time},
};

pub fn read(path: &Path, importer: &mut Importer) -> Result<()> {
    let folder = if path.ends_with("pack.json") || path.ends_with("memories.jsonl") {
        path.parent().unwrap_or(path)
    } else {
        path
    };
    if !folder.join("pack.json").exists() {
        let files = markdown::files(path);
        ensure!(
            !files.is_empty(),
            "{} is not an export of remem-ai; its database may be encrypted, so export Markdown or a pack first",
            path.display()
        );
        return files.iter().try_for_each(|file| {
            importer.add(|| file.display().to_string(), markdown::read_file(file).and_then(|text| from_markdown(&text)))
        });
    }
    let (pack, memories): (Value, _) = (
        serde_json::from_str(&markdown::read_file(&folder.join("pack.json"))?)
            .context("pack.json is not valid JSON")?,
        folder.join("memories.jsonl"),
    );
    let text = markdown::read_file(&memories).context("cannot read memories.jsonl")?;
    // Git may have changed the line endings of a pack that was committed.
    let checksums = [checksum_of(&memories)?, sha256(&text)];
    ensure!(
        pack["content_digest"].as_str().is_none_or(|digest| checksums.iter().any(|found| found == digest)),
        "memories.jsonl does not match the digest in pack.json; export the pack again"
    );
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let entry = serde_json::from_str::<Value>(line)
            .map(|row| entry(&row, &pack["project"], row["title"].as_str(), row["content"].as_str().unwrap_or("")));
        importer.add(|| format!("line {number}"), entry.context("it is not valid JSON"))?;
    }
    Ok(())
}

fn from_markdown(text: &str) -> Result<Entry> {
    let parts = text
        .strip_prefix("<!-- remem-metadata-start -->")
        .and_then(|rest| rest.split_once("<!-- remem-metadata-end -->"));
    let (metadata, body) = parts.context("it has no remem-ai metadata")?;
    let (row, document): (Value, _) =
        (serde_json::from_str(metadata).context("its metadata is not valid JSON")?, markdown::Document::parse(body));
    Ok(entry(
        &row,
        &row["project"],
        document.title.map(|title| title.replace("\\#", "#")).as_deref().or(row["title"].as_str()),
        document.body,
    ))
}

fn entry(row: &Value, project: &Value, title: Option<&str>, content: &str) -> Entry {
    let (text, time) =
        (|field: &str| row[field].as_str().map(str::to_owned), |field: &str| row[field].as_i64().map(Time::from_epoch));
    let is_over = row["status"].as_str().is_some_and(|status| status != "active")
        || time("expires_at_epoch").is_some_and(|end| end < Time::now());
    let record = Record {
        reference: row["source_id"].as_i64().map(|id| format!("remem-ai/{id}")),
        kind: kind_from(row["memory_type"].as_str().unwrap_or("")),
        status: if is_over { Status::Retired } else { Status::Current },
        title: title.map(|title| clip(title, MAX_LABEL_BYTES)),
        topic: text("topic_key").or(text("state_key")),
        branch: text("branch"),
        created_at: time("created_at_epoch").unwrap_or_default(),
        updated_at: time("updated_at_epoch").unwrap_or_default(),
        text: content.to_owned(),
        ..Record::default()
    };
    let files = text("files").map(|list| {
        serde_json::from_str(&list).unwrap_or_else(|_| list.split(',').map(str::to_owned).collect::<Vec<_>>())
    });
    let files = files.into_iter().flatten().map(|path| crate::memory::anchor::Anchor { path, blob: None }).collect();
    Entry {
        record,
        files,
        project: project.as_str().map(str::to_owned),
        global: row["scope"] == "global",
        ..Entry::default()
    }
}
