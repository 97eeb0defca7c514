//! Signing in through the browser: OAuth with PKCE, and a listener on loopback for the answer.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
    net::TcpListener,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{Router, extract::RawQuery, http::StatusCode, routing::get};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use url::Url;

use super::{
    client::Server,
    login::{Login, Tokens},
};
use crate::{
    refuse,
    store::id,
    system::{
        error::SignedOut,
        files::{self, Lock},
        home::Home,
        process::{has_screen, leave_running, open_in_browser, own_job},
    },
    team::protocol::{Identify, OFFLINE, READ, WRITE, challenge_of},
    text::{one_line, time::Time},
};

const LONGEST_WAIT: Duration = Duration::from_secs(300);
const QUIET_AFTER_DECLINE_MS: i64 = 3_600_000;

/// `show` gets the address of the sign-in page.
pub fn sign_in(home: &Home, url: &str, show: impl FnOnce(&str) -> Result<()>) -> Result<Login> {
    let server = Server::at(url)?;
    // A hook offers no second sign-in while this one is open.
    let _open = Lock::attempt(&home.lock("sign-in"))?;
    let about: Option<Value> =
        server.send(server.http.get(format!("{}/.well-known/oauth-authorization-server", server.url)))?;
    if let Some(issuer) =
        about.as_ref().and_then(|about| about["issuer"].as_str()).filter(|issuer| *issuer != server.url)
    {
        refuse!("that server goes by {}; sign in with that address", one_line(issuer, 200));
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (redirect, state, verifier) =
        (format!("http://{}/callback", listener.local_addr()?), id::secret(), id::secret());
    let registration =
        json!({ "client_name": "remem", "redirect_uris": [redirect], "token_endpoint_auth_method": "none" });
    let registered: Value = server.send(server.post("/oauth/register").json(&registration))?.unwrap_or_default();
    let client = registered["client_id"].as_str().context("the server did not register this machine")?;
    let query = [
        ("response_type", "code"),
        ("client_id", client),
        ("redirect_uri", &redirect),
        ("scope", &format!("{READ} {WRITE} {OFFLINE}")),
        ("state", &state),
        ("code_challenge", &challenge_of(&verifier)),
        ("code_challenge_method", "S256"),
        ("resource", &format!("{}/mcp", server.url)),
    ];
    show(Url::parse_with_params(&format!("{}/oauth/authorize", server.url), query)?.as_str())?;
    let answer = wait_for_answer(listener, state)?;
    let Some(code) = answer.get("code").filter(|_| answer.get("iss") == Some(&server.url)) else {
        return Err(SignedOut("the sign-in was declined, so nothing changed".to_owned()).into());
    };
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", &redirect),
        ("code_verifier", &verifier),
    ];
    keep(home, &server, server.tokens(client, &grant)?.context("the sign-in took too long; try again")?)
}

pub fn sign_in_with_token(home: &Home, url: &str, token: &str) -> Result<Login> {
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        refuse!("that is no token; give the one line that `remem team token` printed, on standard input");
    }
    keep(home, &Server::at(url)?, Tokens { client: String::new(), access: token.to_owned(), refresh: None })
}

fn keep(home: &Home, server: &Server, tokens: Tokens) -> Result<Login> {
    let Some(identity) = server.call(&tokens.access, &Identify {})? else {
        return Err(SignedOut(format!("{} does not accept that token; ask for a new one", server.url)).into());
    };
    let login = Login { server: server.url.clone(), identity, tokens: Some(tokens) };
    let _alone = Lock::wait(&home.lock("login"))?;
    let earlier = Login::load(home).ok().flatten();
    login.save(home)?;
    let _ = earlier.as_ref().map(revoke);
    let _ = std::fs::remove_file(home.declined_sign_in());
    Ok(login)
}

/// Returns the login that ended, and whether the server could be told.
pub fn sign_out(home: &Home) -> Result<Option<(Login, bool)>> {
    let _alone = Lock::wait(&home.lock("login"))?;
    let Some(login) = Login::load(home)?.filter(|login| login.tokens.is_some()) else { return Ok(None) };
    Login { tokens: None, ..login.clone() }.save(home)?;
    let is_revoked = revoke(&login).is_ok();
    Ok(Some((login, is_revoked)))
}

/// A CI token is left alone, since other jobs use it too.
fn revoke(login: &Login) -> Result<()> {
    let Some(tokens) = login.tokens.as_ref().filter(|tokens| !tokens.client.is_empty()) else { return Ok(()) };
    let (server, token) = (Server::at(&login.server)?, tokens.refresh.as_ref().unwrap_or(&tokens.access));
    server
        .send::<Value>(server.post("/oauth/revoke").form(&[("token", token), ("client_id", &tokens.client)]))
        .map(drop)
}

/// For hooks: opens a sign-in without waiting, if someone is there to see it and has not just turned one down.
pub fn offer_sign_in(home: &Home) -> Result<()> {
    let _deciding = Lock::wait(&home.lock("offer-sign-in"))?;
    let was_declined = Time::modified(&home.declined_sign_in())
        .is_some_and(|at| at.is_within(QUIET_AFTER_DECLINE_MS) || at > Time::now());
    if has_screen() && !was_declined && Lock::attempt(&home.lock("sign-in"))?.is_some() {
        // It counts as declined until it succeeds.
        files::write_atomically(&home.declined_sign_in(), b"")?;
        leave_running(own_job("sign-in-as-offered")?.current_dir("/"))?;
    }
    Ok(())
}

pub fn sign_in_as_offered(home: &Home) -> Result<()> {
    let Some(login) = Login::load(home)? else { return Ok(()) };
    sign_in(home, &login.server, |page| Ok(open_in_browser(page)?))
        .map(drop)
        .or_else(|_| files::write_atomically(&home.declined_sign_in(), b""))
}

/// The query that the browser comes back with. Where it cannot, as over SSH, the user pastes its address.
fn wait_for_answer(listener: TcpListener, state: String) -> Result<HashMap<String, String>> {
    let (sender, mut answers) = mpsc::unbounded_channel();
    let take = move |query: &str| {
        let answer: HashMap<String, String> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        answer.get("state") == Some(&state) && sender.send(answer).is_ok()
    };
    if io::stdin().is_terminal() {
        let take = take.clone();
        thread::spawn(move || {
            io::stdin()
                .lines()
                .map_while(Result::ok)
                .any(|line| line.trim().split_once('?').is_some_and(|(_, query)| take(query)))
        });
    }
    let callback = move |RawQuery(query): RawQuery| {
        std::future::ready(match take(&query.unwrap_or_default()) {
            true => (StatusCode::OK, "remem has your answer. You can close this tab.\n"),
            false => (StatusCode::BAD_REQUEST, "This is not the sign-in that remem is waiting for.\n"),
        })
    };
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        tokio::spawn(
            axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().route("/callback", get(callback)))
                .into_future(),
        );
        let answer = tokio::time::timeout(LONGEST_WAIT, answers.recv()).await.ok().flatten();
        // Lets the page reach the browser.
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(answer.ok_or(SignedOut("nobody signed in within five minutes; try again".to_owned()))?)
    })
}
