//! Calling the server, and renewing the token when it asks for that.

use std::{io::Read, time::Duration};

use anyhow::{Context, Result, bail};
use reqwest::{
    StatusCode,
    blocking::{self, RequestBuilder},
    redirect::Policy,
};
use serde::de::DeserializeOwned;
use url::Url;

use super::login::{Login, Tokens};
use crate::{
    refuse,
    system::{download, files::Lock, home::Home, http},
    team::protocol::{Call, Identify, Issued, MAX_BODY_BYTES, Problem},
    text::one_line,
};

/// Being offline is normal for a laptop, so jobs that nobody watches treat this as no failure.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach {server}: {cause}. Nothing is lost; try again later")]
pub struct Unreachable {
    server: String,
    cause: String,
}

/// A server, before or without a sign-in.
pub(super) struct Server {
    pub url: String,
    pub http: blocking::Client,
}

impl Server {
    /// Takes the address with or without `/mcp`.
    pub fn at(typed: &str) -> Result<Self> {
        let Some(url) = Url::parse(typed.trim()).ok().filter(http::is_private) else {
            refuse!("{:?} cannot be used; give the server's address, starting with https://", one_line(typed, 200));
        };
        let origin = url.origin().ascii_serialization();
        if download::offline() && !http::is_loopback(&url) {
            return Err(Unreachable { server: origin, cause: "REMEM_OFFLINE is set".to_owned() }.into());
        }
        let limits = |builder: blocking::ClientBuilder| {
            builder.redirect(Policy::none()).connect_timeout(Duration::from_secs(10)).timeout(Duration::from_secs(90))
        };
        Ok(Self { url: origin, http: http::client(&url, limits)? })
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.url))
    }

    /// `None` if the server does not accept the token or grant.
    pub fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Option<T>> {
        let unreachable = |cause: String| Unreachable { server: self.url.clone(), cause };
        let response = match request.send().map_err(|error| anyhow::Error::from(error).root_cause().to_string()) {
            Err(cause) if cause.contains("invalid peer certificate") => {
                bail!(
                    "{} is not trusted ({cause}); if your team has a CA of its own, add it to this machine's trusted ones",
                    self.url
                )
            }
            response => response.map_err(unreachable)?,
        };
        let (status, mut body) = (response.status(), Vec::new());
        response
            .take(2 * MAX_BODY_BYTES as u64)
            .read_to_end(&mut body)
            .map_err(|error| unreachable(error.to_string()))?;
        let foreign = || {
            format!("{} does not answer like a remem server of this version ({status}); check the address", self.url)
        };
        match serde_json::from_slice::<Problem>(if status.is_success() { b"" } else { &body }) {
            _ if status.is_success() => serde_json::from_slice(&body).map(Some).with_context(foreign),
            _ if status.is_server_error() => Err(unreachable(format!("it answered {status}")).into()),
            Ok(problem) if status == StatusCode::UNAUTHORIZED || problem.error == "invalid_grant" => Ok(None),
            Ok(problem) => refuse!("{}", one_line(&problem.error_description, 1000)),
            Err(_) if status == StatusCode::PAYLOAD_TOO_LARGE => {
                bail!("{} takes no request of this size; its proxy must allow {} MB", self.url, MAX_BODY_BYTES >> 20)
            }
            Err(_) => bail!(foreign()),
        }
    }

    pub fn call<C: Call>(&self, token: &str, request: &C) -> Result<Option<C::Answer>> {
        self.send(self.post(C::PATH).bearer_auth(token).json(request))
    }

    pub fn tokens(&self, client: &str, grant: &[(&str, &str)]) -> Result<Option<Tokens>> {
        let resource = format!("{}/mcp", self.url);
        let form = [grant, &[("client_id", client), ("resource", &resource)]].concat();
        let issued = self.send::<Issued>(self.post("/oauth/token").form(&form))?;
        Ok(issued.map(|issued| Tokens {
            client: client.to_owned(),
            access: issued.access_token,
            refresh: issued.refresh_token,
        }))
    }
}

pub struct Client {
    pub login: Login,
    home: Home,
    server: Server,
}

impl Client {
    /// Also learns the member's present role, and the team's projects.
    pub fn connect(home: &Home) -> Result<Self> {
        let login = Login::current(home)?;
        let mut client = Self { server: Server::at(&login.server)?, home: home.clone(), login };
        let identity = client.call(&Identify {})?;
        if identity != client.login.identity {
            client.change_login(|_, login| Ok(Login { identity, ..login }))?;
        }
        Ok(client)
    }

    pub fn call<C: Call>(&mut self, request: &C) -> Result<C::Answer> {
        for _ in 0..3 {
            let Some(used) = self.login.tokens.clone() else { break };
            if let Some(answer) = self.server.call(&used.access, request)? {
                return Ok(answer);
            }
            self.change_login(|server, login| {
                let tokens = match &used.refresh {
                    // Another process has renewed it, and a refresh token works only once.
                    _ if login.tokens.as_ref() != Some(&used) => login.tokens,
                    Some(refresh) => {
                        server.tokens(&used.client, &[("grant_type", "refresh_token"), ("refresh_token", refresh)])?
                    }
                    None => None,
                };
                Ok(Login { tokens, ..login })
            })?;
        }
        Err(self.login.signed_out())
    }

    fn change_login(&mut self, change: impl FnOnce(&Server, Login) -> Result<Login>) -> Result<()> {
        let _alone = Lock::wait(&self.home.lock("login"))?;
        let stored = Login::load(&self.home)?.filter(|stored| stored.team() == self.login.team());
        self.login = change(&self.server, stored.ok_or_else(|| self.login.signed_out())?)?;
        self.login.save(&self.home)
    }
}
