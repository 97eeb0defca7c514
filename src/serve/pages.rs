//! The few pages that members see. They run no script, and maud escapes all that is put in them.

use axum::{
    extract::State,
    http::header,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};
use url::Url;

use super::{Failure, Shared};
use crate::{
    ledger::{accounts::SHORTEST_PASSWORD, grants::Request, workspaces::Workspace},
    system::http,
    team::{
        Role,
        protocol::{OFFLINE, READ, WRITE},
    },
};

fn page(title: &str, problem: Option<&Failure>, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · remem" }
                link rel="stylesheet" href="/style.css";
            }
            body { main {
                p.brand { "remem" }
                h1 { (title) }
                @if let Some(problem) = problem { p role="alert" { (problem.description) } }
                (body)
            } }
        }
    };
    let page = Html(page.into_string());
    match problem {
        Some(problem) => problem.respond(page),
        None => page.into_response(),
    }
}

/// A failure, for a person to read.
pub struct Sorry(Failure);

impl<E: Into<Failure>> From<E> for Sorry {
    fn from(failure: E) -> Self {
        Self(failure.into())
    }
}

impl IntoResponse for Sorry {
    fn into_response(self) -> Response {
        page("That did not work", Some(&self.0), html! {})
    }
}

pub fn turned_down(failure: &Failure, back: &Url) -> Response {
    let body = html! { p { a href=(back) { "Go back to " (back.origin().ascii_serialization()) } } };
    page("That did not work", Some(failure), body)
}

pub async fn style() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))
}

pub async fn home(State(server): State<Shared>) -> Response {
    connect("Team memory", &server.url)
}

pub fn connect(title: &str, url: &str) -> Response {
    let body = html! {
        p { "Connect in any of these ways, and sign in when your browser opens." }
        h2 { "With remem on your machine" }
        pre { "remem login " (url) "\nremem share" }
        h2 { "Codex" }
        pre { "codex mcp add remem-team --url " (url) "/mcp\ncodex mcp login remem-team --scopes " (READ) "," (WRITE) "," (OFFLINE) }
        h2 { "Claude Code" }
        pre { "claude mcp add --transport http remem-team " (url) "/mcp" }
        h2 { "A custom connector" }
        pre { (url) "/mcp" }
    };
    page(title, None, body)
}

/// Asks for a new password, or for the one that the account has.
pub fn password(title: &str, account: &str, is_new: bool, problem: Option<&Failure>) -> Response {
    let body = html! {
        form method="post" {
            label { "Name" input name="name" value=(account) readonly autocomplete="username"; }
            @if is_new {
                label { "Choose a password" input type="password" name="password" required minlength=(SHORTEST_PASSWORD) autocomplete="new-password" autofocus; }
                small { "At least " (SHORTEST_PASSWORD) " characters." }
            } @else {
                label { "Your password on this server" input type="password" name="password" required autocomplete="current-password" autofocus; }
            }
            div { button { "Continue" } }
        }
    };
    page(title, problem, body)
}

pub fn sign_in(request: &Request, name: &str, problem: Option<&Failure>) -> Response {
    let body = html! {
        p { "To connect " b { bdi { (request.client_name) } } " to your team's memory." }
        form method="post" {
            label { "Name" input name="name" value=(name) required autocomplete="username" autocapitalize="none" autofocus; }
            label { "Password" input type="password" name="password" required autocomplete="current-password"; }
            small { "No account, or no password? Ask whoever runs this server for a link." }
            div { button { "Sign in" } }
        }
    };
    page("Sign in", problem, body)
}

pub fn consent(request: &Request, account: &str, workspaces: &[(Workspace, Role)], ticket: &str) -> Response {
    let destination = Url::parse(&request.redirect_uri)
        .ok()
        .filter(|url| !http::is_loopback(url))
        .map(|url| url.origin().ascii_serialization());
    let body = html! {
        p { b { bdi { (request.client_name) } } " asks to use your team's memory as " b { (account) } "." }
        p { "Access goes to " b { (destination.as_deref().unwrap_or("a program on this computer")) } ". "
            small { "The name is the program's own claim. Allow it only if you have just started this yourself." } }
        form method="post" action="/oauth/consent" {
            input type="hidden" name="ticket" value=(ticket);
            fieldset {
                legend { "Workspace" }
                @for (workspace, role) in workspaces {
                    label { input type="radio" name="workspace" value=(workspace.id) required checked[workspaces.len() == 1]; " " (workspace.name) " " small { "(" (role) ")" } }
                }
            }
            fieldset {
                legend { "Permissions" }
                label { input type="checkbox" checked disabled; " Search and read memories and code" }
                @if request.writes && workspaces.iter().any(|(_, role)| *role > Role::Reader) {
                    label { input type="checkbox" name="write" value="yes" checked; " Save, retire and forget memories, and publish code" }
                }
                @if request.lasts { label { input type="checkbox" checked disabled; " Stay signed in" } }
            }
            button name="decision" value="allow" { "Allow" }
            button.quiet name="decision" value="deny" formnovalidate { "Deny" }
        }
    };
    page("Allow access?", None, body)
}
