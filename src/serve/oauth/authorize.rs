//! The browser's part: a request is checked, the member signs in, and their consent becomes a code.

use anyhow::Result;
use axum::{
    Form,
    extract::{
        Query, State,
        rejection::{FormRejection, QueryRejection},
    },
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;
use url::Url;

use super::{Credentials, register::is_registered};
use crate::{
    ledger::{
        grants::{Client, Grant, Kind, Request},
        tickets::{Purpose, Ticket},
        workspaces::Workspace,
    },
    serve::{
        Failure, Server, Shared,
        guard::Sender,
        pages::{self, Sorry},
    },
    store::id,
    system::http,
    team::{
        Role,
        protocol::{OFFLINE, READ, WRITE},
    },
};

const CODE_LIFETIME: i64 = 5 * 60_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    response_type: String,
    client_id: String,
    redirect_uri: Option<String>,
    scope: String,
    state: Option<String>,
    code_challenge: String,
    code_challenge_method: String,
    resource: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Decision {
    ticket: String,
    workspace: String,
    write: Option<String>,
    decision: String,
}

pub async fn ask(State(server): State<Shared>, asked: Result<Query<Asked>, QueryRejection>) -> Result<Response, Sorry> {
    let Query(asked) = asked?;
    Ok(server.work(|server| server.with_request(asked, |request| Ok(pages::sign_in(&request, "", None)))).await?)
}

pub async fn sign_in(
    State(server): State<Shared>,
    sender: Sender,
    asked: Result<Query<Asked>, QueryRejection>,
    form: Result<Form<Credentials>, FormRejection>,
) -> Result<Response, Sorry> {
    let (Query(asked), Form(form)) = (asked?, form?);
    let answer = move |server: &Shared| {
        server.with_request(asked, |request| {
            let page = server.ask_consent(&request, &form, &sender);
            Ok(page.unwrap_or_else(|problem| pages::sign_in(&request, &form.name, Some(&problem.into()))))
        })
    };
    Ok(server.work_in(Some(&server.hashing), answer).await?)
}

pub async fn decide(
    State(server): State<Shared>,
    form: Result<Form<Decision>, FormRejection>,
) -> Result<Response, Sorry> {
    let Form(form) = form?;
    let answer = move |server: &Shared| {
        server.ledger.write(|db| {
            let Some(Ticket { account, purpose: Purpose::Consent(request) }) = Ticket::spend(db, &form.ticket)? else {
                return Err(Failure::bad(
                    "invalid_request",
                    "This sign-in has expired. Start it again from your program.",
                )
                .into());
            };
            let chosen = Workspace::of(db, &account)?.into_iter().find(|(workspace, _)| workspace.id == form.workspace);
            let Some((workspace, role)) = chosen.filter(|_| form.decision == "allow") else {
                return server.send_back(&request, &[("error", "access_denied")]);
            };
            workspace.log(db, &account, [("allow", request.client_name.as_str())])?;
            let grant = Grant {
                id: id::random(),
                account,
                workspace: workspace.id,
                client: request.client.clone(),
                server: server.url.clone(),
                writes: request.writes && form.write.is_some() && role > Role::Reader,
                lasts: request.lasts,
            };
            grant.save(db)?;
            let code = grant.issue(db, Kind::Code, &serde_json::to_string(&request)?, CODE_LIFETIME)?;
            server.send_back(&request, &[("code", &code)])
        })
    };
    Ok(server.work(answer).await?)
}

impl Server {
    /// An unknown client or redirect gets a page. Other faults go back to the client, now that its address is known to be its own.
    fn with_request(&self, asked: Asked, answer: impl FnOnce(Request) -> Result<Response>) -> Result<Response> {
        let Some(client) = self.ledger.read(|db| Client::find(db, &asked.client_id))? else {
            return Err(Failure::bad(
                "invalid_client",
                "This program is not registered here. Remove the server from it, and add it again.",
            )
            .into());
        };
        let only = client.redirect_uris.first().filter(|_| client.redirect_uris.len() == 1).cloned();
        let Some(redirect_uri) = asked.redirect_uri.or(only).filter(|uri| is_registered(&client, uri)) else {
            return Err(Failure::bad(
                "invalid_request",
                "This link would send your access to an address that the program did not register.",
            )
            .into());
        };
        // Clients add scopes of their own, which are simply not granted. One that asks for none of ours is offered both.
        let has = |name: &str| asked.scope.split(' ').any(|scope| scope == name);
        let request = Request {
            client: client.id,
            client_name: client.name,
            redirect_uri,
            state: asked.state,
            challenge: asked.code_challenge,
            writes: has(WRITE) || !has(READ),
            lasts: has(OFFLINE) || client.refreshes,
        };
        let checked = if asked.response_type != "code" {
            Err(Failure::bad("unsupported_response_type", "response_type must be code"))
        } else if asked.code_challenge_method != "S256" || request.challenge.len() != 43 {
            Err(Failure::bad("invalid_request", "PKCE is required, with code_challenge_method S256"))
        } else if asked.scope.split(' ').any(|scope| scope.starts_with("remem") && ![READ, WRITE].contains(&scope)) {
            Err(Failure::bad("invalid_scope", format!("the scopes are {READ}, {WRITE} and {OFFLINE}")))
        } else {
            self.check_resource(asked.resource.as_deref())
        };
        let Err(failure) = checked else { return answer(request) };
        let back = self.way_back(&request, &[("error", failure.code), ("error_description", &failure.description)])?;
        // Anyone can register an address, so nobody is sent to another site before they have seen a page of ours.
        Ok(if http::is_loopback(&back) {
            Redirect::to(back.as_str()).into_response()
        } else {
            pages::turned_down(&failure, &back)
        })
    }

    fn ask_consent(&self, request: &Request, form: &Credentials, sender: &Sender) -> Result<Response> {
        let account = form.name.trim().to_lowercase();
        self.check_password(&account, &form.password, sender)?;
        self.ledger.write(|db| {
            let workspaces = Workspace::of(db, &account)?;
            if workspaces.is_empty() {
                return Err(Failure::new(
                    StatusCode::FORBIDDEN,
                    "access_denied",
                    "You are in no workspace. Ask for an invitation.",
                )
                .into());
            }
            let ticket = Ticket { account: account.clone(), purpose: Purpose::Consent(request.clone()) }.issue(db)?;
            Ok(pages::consent(request, &account, &workspaces, &ticket))
        })
    }

    fn send_back(&self, request: &Request, answer: &[(&str, &str)]) -> Result<Response> {
        Ok(Redirect::to(self.way_back(request, answer)?.as_str()).into_response())
    }

    /// `iss` lets a client that uses several servers tell which one answered (RFC 9207).
    fn way_back(&self, request: &Request, answer: &[(&str, &str)]) -> Result<Url> {
        let state = request.state.as_deref().map(|state| ("state", state));
        Ok(Url::parse_with_params(
            &request.redirect_uri,
            answer.iter().copied().chain(state).chain([("iss", self.url.as_str())]),
        )?)
    }
}
