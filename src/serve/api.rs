//! The server's side of [`protocol`](crate::team::protocol).

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, FromRequest, Request, State},
    routing::post,
};
use serde_json::value::RawValue;

use super::{Failure, Shared, guard::Visit, replica};
use crate::{
    ledger::{code::Code, grants::Access},
    refuse,
    team::{
        Share,
        accept::Acceptance,
        checked_name,
        protocol::{
            BATCH_CHANGES, Call, Identify, Identity, Look, MAX_BODY_BYTES, Offer, Page, Pull, Push, Refusal, Upload,
            Verdict, Verified, Verify,
        },
    },
};

pub fn routes() -> Router<Shared> {
    let routes = [route(identify), route(pull), route(push), route(look), route(offer), route(upload), route(verify)];
    routes.into_iter().fold(Router::new(), Router::merge).layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

fn route<C: Call>(answer: fn(&Shared, &Access, C) -> Result<C::Answer>) -> Router<Shared> {
    let handle = move |State(server): State<Shared>, Extension(visit): Extension<Arc<Visit>>, request: Request| async move {
        C::WRITES.then(|| visit.check_may_write()).transpose()?;
        let Json(call) = Json::from_request(request, &()).await?;
        Ok::<_, Failure>(Json(
            server
                .work_in(C::WRITES.then_some(&server.writing), move |server| answer(server, &visit.access, call))
                .await?,
        ))
    };
    Router::new().route(C::PATH, post(handle))
}

fn identify(server: &Shared, access: &Access, _: Identify) -> Result<Identity> {
    let projects =
        server.read(access, |remem| Ok(Share::all(&remem.store)?.into_iter().map(|share| share.name).collect()))?;
    Ok(Identity {
        workspace: access.workspace.name.clone(),
        workspace_id: access.workspace.id.clone(),
        member: access.member.clone(),
        projects,
    })
}

fn pull(server: &Shared, access: &Access, pull: Pull) -> Result<Page> {
    let project = checked_name("project", &pull.project)?;
    let page = server.ledger.read(|db| access.workspace.changes(db, Some(&project), pull.after))?;
    // With nothing up to the head, the next pull need not look through other projects' changes again.
    let cursor = page.last().map_or(pull.after.max(access.workspace.head), |last| last.number);
    Ok(Page {
        changes: page.into_iter().map(|change| RawValue::from_string(change.body)).collect::<Result<_, _>>()?,
        cursor,
    })
}

fn push(server: &Shared, access: &Access, push: Push) -> Result<Vec<Refusal>> {
    let name = checked_name("project", &push.project)?;
    if push.changes.len() > BATCH_CHANGES {
        refuse!("send at most {BATCH_CHANGES} changes at once");
    }
    let members = &server.ledger.read(|db| access.workspace.members(db))?;
    server.write(access, |remem| {
        remem.store.write(|writer| {
            let acceptance =
                Acceptance { project: replica::project(writer, &name)?.project, member: &access.member, members };
            push.changes.iter().filter_map(|change| acceptance.accept(writer, change.clone()).transpose()).collect()
        })
    })
}

fn look(server: &Shared, access: &Access, look: Look) -> Result<Option<String>> {
    let branches =
        server.ledger.read(|db| Code { workspace: &access.workspace, project: &look.project }.branches(db))?;
    Ok(branches.into_iter().find(|(name, _)| *name == look.branch).map(|(_, commit)| commit))
}

fn offer(server: &Shared, access: &Access, offer: Offer) -> Result<Verdict> {
    let (workspace, project) = (&access.workspace, &server.project_named(access, &offer.project)?);
    let verdict = server.ledger.write(|db| {
        let verdict = Code { workspace, project }.consider(db, &offer)?;
        if matches!(verdict, Verdict::Accepted) {
            workspace.log(
                db,
                &access.member.name,
                [("publish", format!("{project} {} {}", offer.branch, offer.commit).as_str())],
            )?;
        }
        Ok(verdict)
    })?;
    if matches!(verdict, Verdict::Accepted) {
        server.index_in_background(workspace, Look { project: project.clone(), branch: offer.branch });
    }
    Ok(verdict)
}

fn upload(server: &Shared, access: &Access, upload: Upload) -> Result<()> {
    let code = Code { workspace: &access.workspace, project: &server.project_named(access, &upload.project)? };
    server.ledger.write(|db| code.store(db, &upload.blobs))
}

fn verify(server: &Shared, access: &Access, Verify(look): Verify) -> Result<Verified> {
    Ok(Verified { missing: server.index(&access.workspace, &look, Some(std::time::Duration::from_secs(10)))? })
}
