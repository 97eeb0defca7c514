//! Keeping track of work that spans sessions.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Remem, Shown};
use crate::{
    memory::{
        clean_label,
        workstream::{Progress, Workstream},
    },
    refuse,
    store::{Sql, record::Record},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    #[default]
    List,
    #[serde(alias = "get")]
    Show,
    #[serde(alias = "start", alias = "create", alias = "set", alias = "open")]
    #[value(alias = "start")]
    Update,
    #[serde(alias = "close", alias = "finish", alias = "complete")]
    Done,
    // Not for agents: the tool is marked as one that destroys nothing.
    #[serde(skip)]
    Remove,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Track {
    #[arg(default_value = "list", help = "What to do; update also starts a new one")]
    #[serde(default)]
    pub action: Step,
    #[arg(help = "The workstream's name")]
    pub name: Option<String>,
    #[arg(long, help = "Where it stands")]
    pub status: Option<Progress>,
    #[arg(long, help = "What the next session should do first")]
    pub next_step: Option<String>,
    #[arg(long, help = "What it is waiting for; \"\" clears it")]
    pub blockers: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Tracked {
    pub workstreams: Vec<Workstream>,
    /// The latest memories of the one that is shown.
    pub memories: Vec<Shown>,
    pub removed: Option<String>,
}

impl Remem {
    pub fn workstream(&self, caller: &Caller, request: &Track) -> Result<Tracked> {
        let mut place = self.place(caller)?;
        let project = place.key();
        let name = match (request.action, clean_label("name", request.name.as_deref())?) {
            (Step::List, _) => {
                let condition =
                    "project = ?1 AND (?2 IS NULL OR status = ?2) ORDER BY status = 'done', updated_at DESC LIMIT 100";
                let workstreams = Workstream::select(
                    &self.store,
                    condition,
                    (project, request.status.map(|status| status.to_string())),
                )?;
                return Ok(Tracked { workstreams, ..Tracked::default() });
            }
            (_, None) => refuse!("give the workstream's name"),
            (_, Some(name)) => name,
        };
        let stored = || {
            Workstream::named(&self.store, project, &name)?
                .with_context(|| format!("there is no workstream called {name:?}; list them to see the names"))
        };
        match request.action {
            Step::Show => {
                let condition = "project = ? AND workstream IS NOT NULL AND workstream = ? COLLATE NOCASE AND status = 'current' ORDER BY key DESC LIMIT 20";
                Ok(Tracked {
                    workstreams: vec![stored()?],
                    memories: self.show(&place, Record::select(&self.store, condition, (project, &name))?)?,
                    removed: None,
                })
            }
            Step::Remove => {
                let removed = Some(stored()?.name);
                self.store.write(|writer| {
                    writer.run("DELETE FROM workstreams WHERE project = ? AND name = ?", (project, &name))
                })?;
                Ok(Tracked { removed, ..Tracked::default() })
            }
            action => {
                let status =
                    if action == Step::Done { stored().map(|_| Some(Progress::Done))? } else { request.status };
                let project = self.settle_for_writing(&mut place)?.key;
                self.store.write(|writer| {
                    let mut workstream = Workstream::touched(writer, project, &name)?;
                    let is_reopened = workstream.status == Progress::Done && request.next_step.is_some();
                    workstream.status = status.unwrap_or(if is_reopened { Progress::Open } else { workstream.status });
                    workstream.next_step =
                        clean_label("next step", request.next_step.as_deref().or(workstream.next_step.as_deref()))?;
                    workstream.blockers =
                        clean_label("blockers", request.blockers.as_deref().or(workstream.blockers.as_deref()))?;
                    workstream.save(writer).map(|()| Tracked { workstreams: vec![workstream], ..Tracked::default() })
                })
            }
        }
    }
}
