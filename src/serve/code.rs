//! Searching published code, through the same index as a checkout has.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Failure, Server, Shared};
use crate::{
    code::{CodeIndex, Content, Files, Reader, Tree},
    ledger::{Ledger, code::Code, grants::Access, workspaces::Workspace},
    ops::{
        Caller,
        code::{Locate, Located, State},
    },
    project::git::Blob,
    refuse,
    system::files::Lock,
    team::protocol::Look,
    text::{clip, one_line},
};

const HOW_TO_PUBLISH: &str = "a member runs `remem share --code` once, then `remem index` on the branch";

#[derive(Clone, Copy)]
struct Published<'a> {
    ledger: &'a Ledger,
    code: Code<'a>,
    branch: &'a str,
    commit: &'a str,
    all: &'a [(String, String)],
}

impl Tree for Published<'_> {
    fn name(&self) -> (&str, &[u8]) {
        (self.branch, b"")
    }

    fn fingerprint(&self) -> i64 {
        xxh3_64(self.commit.as_bytes()).cast_signed()
    }

    fn files(&self) -> Result<Files> {
        let files = self
            .ledger
            .read(|db| self.code.files(db, self.branch, self.commit))?
            .context("the branch has just changed; ask again")?;
        Ok(files.into_iter().map(|(path, id)| (path.into_bytes(), Content::Committed(id))).collect())
    }

    fn reader(&self) -> Reader<'_> {
        Box::new(|id| {
            Ok(Blob::Found(
                self.ledger
                    .read(|db| self.code.blob(db, id))?
                    .context("the branch has just changed; ask again")?
                    .into_bytes(),
            ))
        })
    }

    fn branches(&self) -> Option<Vec<String>> {
        Some(self.all.iter().map(|(name, _)| name.clone()).collect())
    }
}

impl Server {
    /// The project's name as the ledger has it, or an error that lists the projects.
    pub fn project_named(&self, access: &Access, name: &str) -> Result<String> {
        let caller =
            Caller { project: Some(name.to_owned()), member: Some(access.member.clone()), ..Caller::default() };
        self.read(access, |remem| Ok(remem.place(&caller)?.name()))
    }

    fn index_of(&self, code: Code) -> Result<PathBuf> {
        self.replicas.with(code.workspace, |replica| Ok(CodeIndex::path(&replica.home, Path::new(code.project))))
    }

    /// Returns how many files are still missing after at most `limit`.
    pub fn index(&self, workspace: &Workspace, look: &Look, limit: Option<Duration>) -> Result<usize> {
        let code = Code { workspace, project: &look.project };
        let all = &self.ledger.read(|db| code.branches(db))?;
        let Some((branch, commit)) = all.iter().find(|(name, _)| *name == look.branch) else {
            refuse!("that branch is not published")
        };
        let (tree, deadline) =
            (Published { ledger: &self.ledger, code, branch, commit, all }, limit.map(|limit| Instant::now() + limit));
        CodeIndex::with(&self.index_of(code)?, |index| Ok(index.refresh(&tree, deadline, |_, _| ())?.missing))
    }

    pub fn index_in_background(self: &Shared, workspace: &Workspace, look: Look) {
        let (server, workspace) = (self.clone(), workspace.clone());
        let job = move || {
            let queue = server.index_of(Code { workspace: &workspace, project: &look.project })?.with_extension("job");
            Lock::next_in_line(&queue)?.map(|_alone| server.index(&workspace, &look, None)).transpose()
        };
        let _ = thread::Builder::new().spawn(move || job().map_err(Failure::from));
    }

    /// `own_commit` is the one that the caller has checked out, or its start.
    pub fn locate(
        self: &Shared,
        access: &Access,
        caller: &Caller,
        request: &Locate,
        own_commit: Option<&str>,
    ) -> Result<Located> {
        let place = self.read(access, |remem| remem.place(caller))?;
        let code = Code { workspace: &access.workspace, project: &place.name() };
        let (all, asked) = (
            &self.ledger.read(|db| code.branches(db))?,
            request.branch.as_deref().map(str::trim).filter(|name| !name.is_empty()),
        );
        let named = |name: &str| all.iter().find(|(branch, _)| branch == name);
        let Some((branch, commit)) = asked.into_iter().chain(["main", "master"]).find_map(named).or(all.first()) else {
            let warning = Some(format!("no code of {} is published", code.project));
            return Ok(Located { state: None, hits: Vec::new(), warning, next_step: Some(HOW_TO_PUBLISH.to_owned()) });
        };
        let (tree, index) = (Published { ledger: &self.ledger, code, branch, commit, all }, self.index_of(code)?);
        let request = Locate {
            path: request.path.as_ref().map(|path| path.trim_start_matches("./").to_owned()),
            ..request.clone()
        };
        let (refreshed, hits) = self.read(access, |remem| remem.locate_in(&place, &index, |_| Ok(tree), &request))?;
        let mut cautions = Vec::new();
        if let Some(asked) = asked.filter(|asked| asked != branch) {
            let others = clip(&tree.branches().unwrap_or_default().join(", "), 400);
            cautions.push((
                format!("branch {} is not published, so this is {branch}", one_line(asked, 200)),
                format!("name one of {others}, or {HOW_TO_PUBLISH}"),
            ));
        }
        if let Some(own) = own_commit.map(|own| own.trim().to_lowercase()).filter(|own| !commit.starts_with(own)) {
            let warning = format!("your commit {} is not the published one, so lines may differ", one_line(&own, 64));
            cautions.push((
                warning,
                "check the hits in your own files, or run `remem index` to publish a newer commit".to_owned(),
            ));
        }
        if refreshed.missing > 0 {
            self.index_in_background(&access.workspace, Look { project: place.name(), branch: branch.clone() });
            cautions.push((refreshed.shortfall(), "indexing goes on: ask again in a few seconds".to_owned()));
        }
        let (warning, next_step) =
            cautions.into_iter().reduce(|(a, b), (c, d)| (format!("{a}; {c}"), format!("{b}; {d}"))).unzip();
        let state = State { branch: Some(branch.clone()), commit: Some(commit.clone()), git: true, uncommitted: false };
        Ok(Located { state: Some(state), hits, warning, next_step })
    }
}
