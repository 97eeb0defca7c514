//! Published code: one commit for each branch, and each file's text once for each project.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{
    db::{Db, Row, values},
    workspaces::Workspace,
};
use crate::{
    code::MAX_FILE_BYTES,
    refuse,
    team::protocol::{Offer, Verdict},
    text::time::Time,
};

/// The code of one project.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a str,
}

const OURS: &str = "workspace = $1 AND project = $2";

fn check_id(id: &str) -> Result<()> {
    if ![40, 64].contains(&id.len()) || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        refuse!("a commit or blob must be given by its whole git id");
    }
    Ok(())
}

impl Code<'_> {
    /// Each branch with its commit, the most recent first.
    pub fn branches(&self, db: &mut Db) -> Result<Vec<(String, String)>> {
        let sql = format!("SELECT name, commit_id FROM branches WHERE {OURS} ORDER BY committed_at DESC");
        db.all(&sql, values![&self.workspace.id, self.project], |row| (row.text(), row.text()))
    }

    /// Blob ids by path. `None` if the branch has moved on from `commit`.
    pub fn files(&self, db: &mut Db, branch: &str, commit: &str) -> Result<Option<BTreeMap<String, String>>> {
        let sql = format!("SELECT files FROM branches WHERE {OURS} AND name = $3 AND commit_id = $4");
        let files = db.one(&sql, values![&self.workspace.id, self.project, branch, commit], Row::text)?;
        Ok(files.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn blob(&self, db: &mut Db, id: &str) -> Result<Option<String>> {
        db.one(
            &format!("SELECT content FROM blobs WHERE {OURS} AND id = $3"),
            values![&self.workspace.id, self.project, id],
            Row::text,
        )
    }

    pub fn store(&self, db: &mut Db, blobs: &BTreeMap<String, String>) -> Result<()> {
        for (id, text) in blobs {
            check_id(id)?;
            // Marks for removed secrets, and for bytes that were not UTF-8, make a file longer.
            if text.len() as u64 > 4 * MAX_FILE_BYTES {
                refuse!("blob {id} is too large to index");
            }
        }
        let rows: Vec<_> = blobs
            .iter()
            .map(|(id, text)| values![&self.workspace.id, self.project, id, Time::now(), text].to_vec())
            .collect();
        db.insert("blobs", &rows, "ON CONFLICT DO NOTHING")
    }

    /// Takes the commit if it is newer than the branch's, and all its files are here.
    pub fn consider(&self, db: &mut Db, offer: &Offer) -> Result<Verdict> {
        offer.files.values().chain([&offer.commit]).try_for_each(|id| check_id(id))?;
        if !(1..=500).contains(&offer.branch.len())
            || offer.branch.contains(|c: char| c.is_control() || c.is_whitespace())
        {
            refuse!("that is not the name of a branch");
        }
        self.workspace.lock(db)?;
        let sql = format!("SELECT commit_id, committed_at, ancestors FROM branches WHERE {OURS} AND name = $3");
        let key = values![&self.workspace.id, self.project, &offer.branch];
        // A commit from the future would hold off all others until then.
        let offered_at = offer.committed_at.min(Time::now().0 / 1000);
        if let Some((commit, committed_at, ancestors)) =
            db.one(&sql, key, |row| (row.text(), row.number(), row.text()))?
        {
            let follows = offer.ancestors.contains(&commit);
            // After a rebase neither descends from the other, and only their dates are left to go by.
            if ancestors.contains(&offer.commit) || (!follows && offered_at < committed_at) {
                return Ok(Verdict::Behind(commit));
            } else if !follows && commit != offer.commit && offer.replaces.as_ref() != Some(&commit) {
                return Ok(Verdict::Diverged(commit));
            }
            let before = self.files(db, &offer.branch, &commit)?.unwrap_or_default();
            let lost = before.keys().filter(|path| !offer.files.contains_key(*path)).count();
            if lost * 2 > before.len() && !offer.allow_removals {
                refuse!(
                    "this commit lacks {lost} of the {} files that the team has for {}, so it was not published. If that is meant, run `remem index --allow-removals`",
                    before.len(),
                    offer.branch
                );
            }
        }
        let stored = self.blob_ids(db, Time(i64::MAX))?;
        let missing: BTreeSet<&String> = offer.files.values().filter(|id| !stored.contains(*id)).collect();
        if !missing.is_empty() {
            return Ok(Verdict::Missing(missing.into_iter().cloned().collect()));
        }
        db.run(&format!("DELETE FROM branches WHERE {OURS} AND name = $3"), key)?;
        let (ancestors, files) = (serde_json::to_string(&offer.ancestors)?, serde_json::to_string(&offer.files)?);
        db.insert("branches", &[[&key[..], values![&offer.commit, offered_at, ancestors, files]].concat()], "")?;
        Ok(Verdict::Accepted)
    }

    /// Removes one branch or all, and the files that only they had. Returns how many branches.
    pub fn remove(&self, db: &mut Db, branch: Option<&str>) -> Result<usize> {
        let sql = format!("DELETE FROM branches WHERE {OURS} AND $3 IN ('', name) RETURNING name");
        let removed = db.all(&sql, values![&self.workspace.id, self.project, branch.unwrap_or("")], Row::text)?;
        self.drop_unused(db, Time(i64::MAX))?;
        Ok(removed.len())
    }

    /// Drops the blobs from before this time that no branch has.
    pub(super) fn drop_unused(&self, db: &mut Db, before: Time) -> Result<()> {
        self.workspace.lock(db)?;
        let mut unused = self.blob_ids(db, before)?;
        for (branch, commit) in self.branches(db)? {
            self.files(db, &branch, &commit)?.unwrap_or_default().values().for_each(|id| _ = unused.remove(id));
        }
        let sql = format!("DELETE FROM blobs WHERE {OURS} AND id = $3");
        unused.iter().try_for_each(|id| db.run(&sql, values![&self.workspace.id, self.project, id]))
    }

    fn blob_ids(&self, db: &mut Db, before: Time) -> Result<BTreeSet<String>> {
        let sql = format!("SELECT id FROM blobs WHERE {OURS} AND stored_at < $3");
        Ok(db.all(&sql, values![&self.workspace.id, self.project, before], Row::text)?.into_iter().collect())
    }
}
