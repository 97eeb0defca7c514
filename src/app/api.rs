//! What the page can ask for. Each name is one operation, with that operation's own request and result.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    hosts::plan::{self, Plan},
    mcp::tools::{request, take_project},
    ops::{Caller, Remem, doctor::Diagnosis},
    store::Sql,
    system::host::Host,
    text::clip,
};

#[derive(Deserialize)]
struct Activate {
    host: Host,
    /// The diff that the user saw. Nothing is written without it, or if it is out of date.
    approved: Option<String>,
}

#[derive(Deserialize)]
struct Confirm {
    id: String,
}

pub fn call(remem: &Remem, caller: &Caller, operation: &str, mut arguments: Map<String, Value>) -> Result<Value> {
    let caller = &Caller { project: take_project(&mut arguments)?.or(caller.project.clone()), ..caller.clone() };
    Ok(match operation {
        // Changes whenever anyone writes to the store.
        "pulse" => json!([remem.store.count("PRAGMA data_version", [])?, remem.store.total_changes()]),
        "projects" => {
            json!({ "projects": crate::project::Project::all(&remem.store)?, "here": remem.place(caller)?.project.map(|project| project.name) })
        }
        "overview" => json!(remem.overview(caller, &request(arguments)?)?),
        "sessions" => json!(remem.sessions(caller, &request(arguments)?)?),
        "session" => json!(remem.explore(caller, &request(arguments)?)?),
        "search" => json!(remem.search(caller, &request(arguments)?)?),
        "read" => json!(remem.read(caller, &request(arguments)?)?),
        "capture" => json!(remem.capture(caller, &request(arguments)?)?),
        "edit" => json!(remem.edit(caller, &request(arguments)?)?),
        "govern" => json!(remem.govern(caller, &request(arguments)?)?),
        "review" => json!(remem.review(caller)?),
        "confirm" => json!(remem.confirm(caller, &request::<Confirm>(arguments)?.id)?),
        "timeline" => json!(remem.timeline(caller, &request(arguments)?)?),
        "workstream" => json!(remem.workstream(caller, &request(arguments)?)?),
        "locate" => json!(remem.locate(caller, &request(arguments)?)?),
        "doctor" => json!(Diagnosis::of(remem.home(), caller.directory.as_deref(), false)),
        "activate" => {
            let Activate { host, approved } = request(arguments)?;
            let changes = Plan::install(remem.home(), host, None, true)?.changes;
            let diff: String = changes.iter().map(|change| change.diff()).collect();
            match approved {
                Some(approved) if approved != diff => {
                    bail!("the host's settings have changed since the preview; preview again")
                }
                Some(_) => plan::provide_runtime(remem.home())
                    .and_then(|()| changes.iter().try_for_each(|change| change.apply(remem.home())))?,
                None => {}
            }
            json!({ "diff": diff })
        }
        _ => bail!("there is no operation {:?}", clip(operation, 60)),
    })
}
