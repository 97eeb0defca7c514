//! A running team server with one workspace and project, and a browser's part in signing in.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::LazyLock,
};

use regex::Regex;
use reqwest::blocking::{Client, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use url::Url;

use super::{REMEM, Ran, Run, Running, Sandbox, free_port, postgres::Postgres, terminal::Terminal};

pub const PASSWORD: &str = "correct horse é staple";

pub static HTTP: LazyLock<Client> = LazyLock::new(|| {
    remem::system::http::choose_cryptography();
    Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0).build().unwrap()
});

/// Makes two tests of each function, one for each ledger.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&mut $crate::support::team::Team::start(None)) })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&mut $crate::support::team::Team::start(Some($crate::support::postgres::Postgres::start()))) })*
        }
    };
}
pub(crate) use on_both;

pub struct Team {
    pub url: String,
    pub server: Option<Running>,
    pub postgres: Option<Postgres>,
    pub machine: Sandbox,
}

impl Team {
    pub fn start(postgres: Option<Postgres>) -> Self {
        let mut team =
            Self { url: format!("http://127.0.0.1:{}", free_port()), server: None, postgres, machine: Sandbox::new() };
        team.resume();
        team.admin(&["create", "acme"]).ok();
        team.admin(&["project", "acme", "shop"]).ok();
        team
    }

    pub fn command(&self) -> Command {
        let mut command = self.machine.command(REMEM);
        command.envs(self.postgres.iter().map(|postgres| ("REMEM_DATABASE_URL", &postgres.url)));
        command
    }

    /// Another process that serves the same team at `url`.
    pub fn replica(&self, url: &str) -> Running {
        let log = File::options().create(true).append(true).open(self.machine.home.join("log")).unwrap();
        let options = ["serve", "--listen", url.trim_start_matches("http://"), "--public-url", &self.url];
        let mut server = Running(self.command().args(options).stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let first = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next();
        assert!(first.is_some(), "{}", self.log());
        server
    }

    pub fn resume(&mut self) {
        self.server = Some(self.replica(&self.url));
    }

    pub fn stop(&mut self) {
        let mut server = self.server.take().unwrap();
        kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
        assert!(server.0.wait().unwrap().success());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.machine.home.join("log")).unwrap()
    }

    pub fn admin(&self, arguments: &[&str]) -> Ran {
        self.command().arg("team").args(arguments).run()
    }

    /// Runs a statement on the ledger, and returns the text of its first column.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        match &self.postgres {
            Some(cluster) => postgres::Client::connect(&cluster.url, postgres::NoTls)
                .unwrap()
                .query(sql, &[])
                .unwrap()
                .iter()
                .map(|row| row.get(0))
                .collect(),
            None => remem::store::Sql::column(
                &rusqlite::Connection::open(self.machine.data().join("server/ledger.db")).unwrap(),
                sql,
                [],
            )
            .unwrap(),
        }
    }

    pub fn invite(&self, workspace: &str, name: &str, role: &str) {
        let link = self.admin(&["invite", workspace, name, "--role", role]).ok();
        let page = HTTP.post(link.trim()).form(&[("password", PASSWORD)]).send().unwrap().text().unwrap();
        assert!(page.contains("You have joined"), "{page}");
    }

    pub fn agent(&self, workspace: &str, name: &str, scope: &str) -> Remote {
        Remote {
            url: self.url.clone(),
            token: self.admin(&["token", workspace, name, "--scope", scope]).ok().trim().to_owned(),
        }
    }

    /// A new member's machine, signed in through the pages.
    pub fn laptop(&self, name: &str, role: &str) -> Sandbox {
        self.invite("acme", name, role);
        let laptop = Sandbox::new();
        self.log_in(&laptop, name);
        laptop
    }

    pub fn log_in(&self, laptop: &Sandbox, name: &str) {
        through_browser(laptop.command(REMEM).args(["login", &self.url]), name);
    }
}

pub const SIGN_IN_LINK: &str = r"(http://[\d.:]+/oauth/authorize\?[!-~]+)[^!-~]";

/// Runs a command that prints a sign-in link, and follows that.
pub fn through_browser(command: &mut Command, name: &str) {
    let mut login = Terminal::run(command);
    let _ = HTTP.get(consent(&login.expect(SIGN_IN_LINK), name, &[])).send();
    login.ends_with(0);
}

pub fn submit_password(link: &str, name: &str, password: &str) -> Response {
    HTTP.post(link).form(&[("name", name), ("password", password)]).send().unwrap()
}

/// Signs in and allows all that is offered, but for `choices`. An empty one clears its box. Returns where the browser is sent.
pub fn consent(link: &str, name: &str, choices: &[(&str, &str)]) -> Url {
    let page = submit_password(link, name, PASSWORD).text().unwrap();
    let fields = Regex::new(r#"<input[^>]* name="(\w+)" value="([^"]*)""#).unwrap();
    let mut form: HashMap<&str, &str> = fields.captures_iter(&page).map(|field| field.extract().1.into()).collect();
    form.extend([("decision", "allow")].iter().chain(choices).copied());
    form.retain(|_, value| !value.is_empty());
    let answer = HTTP.post(Url::parse(link).unwrap().join("/oauth/consent").unwrap()).form(&form).send().unwrap();
    location(&answer).unwrap_or_else(|| panic!("{page}"))
}

pub fn location(response: &Response) -> Option<Url> {
    response.headers().get("location").map(|target| target.to_str().unwrap().parse().unwrap())
}

/// An MCP client with a bearer token.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    pub token: String,
}

impl Remote {
    pub fn post(&self, method: &str, params: Value) -> reqwest::blocking::RequestBuilder {
        let request = HTTP
            .post(format!("{}/mcp", self.url))
            .bearer_auth(&self.token)
            .header("accept", "application/json, text/event-stream");
        request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    pub fn status(&self) -> u16 {
        self.post("tools/list", json!({})).send().unwrap().status().as_u16()
    }

    pub fn request(&self, method: &str, params: Value) -> Value {
        self.post(method, params).send().unwrap().json::<Value>().unwrap()["result"].take()
    }

    pub fn tools(&self) -> Vec<String> {
        self.request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The project is the shop unless the arguments say otherwise.
    pub fn attempt(&self, tool: &str, mut arguments: Value) -> Result<String, String> {
        arguments.as_object_mut().unwrap().entry("project").or_insert(json!("shop"));
        let sent = self.post("tools/call", json!({ "name": tool, "arguments": arguments })).send();
        let reply: Value = sent.and_then(Response::json).map_err(|error| error.to_string())?;
        let text = reply["result"]["content"][0]["text"].as_str().ok_or(reply.to_string())?.to_owned();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        self.attempt(tool, arguments).unwrap()
    }

    #[track_caller]
    pub fn refusal(&self, tool: &str, arguments: Value) -> String {
        self.attempt(tool, arguments).unwrap_err()
    }

    #[track_caller]
    pub fn capture(&self, text: &str) -> String {
        super::ids(&self.call("agent_capture", json!({ "text": text }))).remove(0)
    }

    #[track_caller]
    pub fn search(&self, query: &str) -> String {
        self.call("agent_search", json!({ "query": query }))
    }
}
