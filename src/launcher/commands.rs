//! `status`, `install`, `update` and `rollback`.

use std::{env, io::Write, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use super::{
    Launcher, probe,
    resolve::{Candidate, Source, select, unadopted},
    shelf::{self, LAUNCHER, Shelf},
    state::Pin,
};
use crate::refuse;

impl Launcher {
    pub(super) fn status(&self, json: bool) -> Result<()> {
        let candidates: Vec<Candidate> = self.candidates(None).map(unadopted).collect();
        let selection = select(candidates.iter().cloned(), &mut Vec::new());
        let selected = selection.as_ref().ok().and_then(Option::as_ref);
        let build = candidates.iter().find(|candidate| candidate.is_build() && candidate.usable().is_some());
        let outdated = selected
            .zip(build)
            .filter(|(copy, build)| copy.source == Source::PluginData && is_older(&copy.path, &build.path));
        let note = match (self.pinned(), outdated) {
            (Some(version), _) => Some(format!("rolled back to {version}; `remem-runtime update` ends that")),
            (_, Some((_, build))) => Some(format!(
                "the installed copy is older than the build {}; `remem-runtime install` picks that up",
                build.path.display()
            )),
            _ => None,
        };
        let mut out = std::io::stdout();
        if json {
            let selected = selected.map(|found| json!({ "source": found.source, "path": found.path.to_string_lossy(), "version": found.version }));
            writeln!(
                out,
                "{}",
                json!({ "expected_version": self.plugin.version, "selected": selected, "candidates": serde_json::to_value(&candidates)?, "note": note })
            )?;
        } else {
            writeln!(out, "The plugin needs remem {}.", self.plugin.version)?;
            for candidate in &candidates {
                let is_selected = selected
                    .is_some_and(|selected| (selected.source, &selected.path) == (candidate.source, &candidate.path));
                let verdict = candidate
                    .problem
                    .clone()
                    .or(candidate.version.as_ref().map(ToString::to_string))
                    .unwrap_or_default();
                writeln!(
                    out,
                    "{} {:12} {}: {verdict}",
                    if is_selected { "*" } else { " " },
                    candidate.source,
                    candidate.path.display()
                )?;
            }
            note.iter().try_for_each(|note| writeln!(out, "Note: {note}."))?;
        }
        let cause = || {
            self.release().err().unwrap_or_else(|| {
                anyhow!(self.recent_failure().unwrap_or("`remem-runtime install` downloads it".into()))
            })
        };
        selection?.map(drop).ok_or_else(|| self.no_runtime(&[], &cause()))
    }

    pub(super) fn install(&mut self, adopt_path: bool, force: bool) -> Result<String> {
        if let Some(version) = self.pinned() {
            refuse!(
                "remem is rolled back to {version}; `remem-runtime update` ends that and installs {}",
                self.plugin.version
            );
        }
        let candidates: Vec<Candidate> = self.candidates(None).collect();
        let mut rejected = Vec::new();
        let selected = select(candidates.iter().cloned(), &mut rejected)?;
        let source = if adopt_path {
            let found = candidates
                .into_iter()
                .find(|candidate| candidate.source == Source::Path)
                .context("there is no `remem` on PATH to adopt")?;
            ensure!(
                found.problem.is_none(),
                "cannot adopt {}: {}",
                found.path.display(),
                found.problem.unwrap_or_default()
            );
            Some(found)
        } else {
            // A build goes before the copy that was made of it, so that a rebuild is picked up.
            let build = candidates.into_iter().find(|candidate| candidate.is_build() && candidate.usable().is_some());
            let downloads_again = force && self.release().is_ok();
            selected
                .clone()
                .filter(|selected| selected.source == Source::Env)
                .or(build)
                .or(selected.filter(|_| !downloads_again))
        };
        let Some(Candidate { path, version: Some(version), .. }) = source else {
            self.fetch(force).map_err(|cause| self.no_runtime(&rejected, &cause))?;
            return Ok(format!(
                "Downloaded and verified remem {}: {}",
                self.plugin.version,
                self.installed().display()
            ));
        };
        self.state = Shelf::change(&self.home, |shelf| {
            shelf.keep(&path, &version).and_then(|()| shelf.publish(&version, &self.own_copy()))
        })?;
        let installed = Some(self.own_copy())
            .filter(|own| self.state.version_of(own) == Some(&version))
            .unwrap_or(shelf::runtime(&self.home, &version));
        Ok(format!("Installed remem {version}: {}", installed.display()))
    }

    pub(super) fn update(&mut self) -> Result<String> {
        self.state = Shelf::change(&self.home, |shelf| {
            shelf.state.pin.take_if(|pin| pin.from <= self.plugin.version);
            Ok(())
        })?;
        let installed = self.install(false, false)?;
        let (running, new) =
            (env::current_exe()?, shelf::runtime(&self.home, &self.plugin.version).with_file_name(LAUNCHER));
        // The home's launchers were dealt with above, and a build belongs to cargo.
        let is_managed = running.starts_with(self.home.root().canonicalize()?)
            || running.ancestors().nth(2).is_some_and(|target| target.ends_with("target"));
        if is_managed || !new.exists() || shelf::same_content(&new, &running) {
            return Ok(installed);
        }
        replace_launcher(&new, &running)
            .with_context(|| format!("{installed}, but the launcher {} cannot be replaced", running.display()))?;
        Ok(format!("{installed}\nReplaced the launcher: {}", running.display()))
    }

    pub(super) fn rollback(&mut self) -> Result<String> {
        let current = self.pinned().unwrap_or(&self.plugin.version).clone();
        let Some(previous) = shelf::versions(&self.home).into_iter().rfind(|version| *version < current) else {
            refuse!("no runtime older than {current} is kept, so there is nothing to roll back to");
        };
        let runtime = shelf::runtime(&self.home, &previous);
        let check = probe::run(&runtime, &["status"], None)
            .with_context(|| format!("cannot roll back to {}", runtime.display()))?;
        if !check.status.success() {
            refuse!(
                "remem {previous} cannot open the store, so {current} stays. It says: {}",
                probe::first_line(&check.stderr)
            );
        }
        self.state = Shelf::change(&self.home, |shelf| {
            shelf.state.pin = Some(Pin { from: self.plugin.version.clone(), to: previous.clone() });
            [self.home.runtime(), self.own_copy()].iter().try_for_each(|name| shelf.put(&runtime, name, &previous))
        })?;
        Ok(format!(
            "Rolled back to remem {previous}. New sessions use it until `remem-runtime update` or a plugin upgrade."
        ))
    }
}

fn is_older(copy: &Path, build: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    modified(copy) <= modified(build) && !shelf::same_content(copy, build)
}

/// self_update's own download is left out: `new` came through our checksum gate, and fetching it twice would add nothing.
fn replace_launcher(new: &Path, running: &Path) -> Result<()> {
    Ok(self_update::Move::from_source(&shelf::stage(new, running)?).to_dest(running)?)
}
