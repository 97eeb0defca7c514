//! All that installing into one host, or leaving it, would change.

use std::{path::Path, process::Command, time::Duration};

use anyhow::{Result, ensure};

use super::{Change, hooks, server};
use crate::{
    launcher::{
        self,
        skills::{self, Skill, State},
    },
    system::{home::Home, host::Host, process::output_within},
};

pub struct Plan {
    pub host: Host,
    pub changes: Vec<Change>,
    pub skills: Vec<Skill>,
    /// Whether the server and skills were left out because the plugin has them.
    pub defers_to_plugin: bool,
}

impl Plan {
    pub fn install(home: &Home, host: Host, project: Option<&Path>, hooks_only: bool) -> Result<Self> {
        let hooks = Change::adding(&hooks::file(host, project)?, &|text| hooks::add(text, home, host))?;
        let mut plan = Self {
            host,
            changes: hooks.into_iter().collect(),
            skills: Vec::new(),
            defers_to_plugin: !hooks_only && server::has_plugin(host)?,
        };
        if !hooks_only && !plan.defers_to_plugin {
            plan.changes.extend(Change::adding(&server::file(host, project)?, &|text| server::add(text, home, host))?);
            plan.skills = skills::survey(host, project)?
                .into_iter()
                .filter(|skill| matches!(skill.state, State::Missing | State::Outdated))
                .collect();
        }
        Ok(plan)
    }

    pub fn uninstall(home: &Home, host: Host, project: Option<&Path>, hooks_only: bool) -> Result<Self> {
        let hooks =
            Change::removing(home, &hooks::file(host, project)?, &|text| hooks::add(text, home, host), &hooks::remove)?;
        let mut plan = Self { host, changes: hooks.into_iter().collect(), skills: Vec::new(), defers_to_plugin: false };
        if !hooks_only {
            let (add, remove) =
                (|text: &str| server::add(text, home, host), |text: &str| server::remove(text, home, host));
            plan.changes.extend(Change::removing(home, &server::file(host, project)?, &add, &remove)?);
            plan.skills = skills::survey(host, project)?.into_iter().filter(Skill::is_ours).collect();
        }
        Ok(plan)
    }
}

/// Puts a runtime where hooks call it, and checks that a shell can run it as a host will.
pub fn provide_runtime(home: &Home) -> Result<()> {
    launcher::offer_to_hooks(home)?;
    let output = output_within(
        Command::new("/bin/sh").args(["-c", &format!("{} --version", hooks::runtime_command(home))]),
        Duration::from_secs(15),
        200,
    )?;
    ensure!(
        output.stdout.starts_with(b"remem "),
        "{} does not run, so no hook was written; run `remem-runtime install --force`",
        home.runtime().display()
    );
    Ok(())
}
