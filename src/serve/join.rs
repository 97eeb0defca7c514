//! One-time links: joining a workspace, and choosing a new password. Opening one spends nothing, since chat apps open links too.

use anyhow::Result;
use axum::{
    Form,
    extract::{Path, State, rejection::FormRejection},
    http::StatusCode,
    response::Response,
};

use super::{
    Failure, Server, Shared,
    guard::Sender,
    oauth::Credentials,
    pages::{self, Sorry},
};
use crate::{
    ledger::{
        Db,
        accounts::hash_password,
        tickets::{Purpose, Ticket},
        workspaces::Workspace,
    },
    team::Member,
};

struct Link {
    account: String,
    title: String,
    /// False for someone who has a password from another workspace, which the link must not replace.
    sets_password: bool,
}

fn gone() -> anyhow::Error {
    Failure::new(StatusCode::NOT_FOUND, "not_found", "This link was used already, or has expired. Ask for a new one.")
        .into()
}

impl Link {
    fn open(db: &mut Db, secret: &str) -> Result<Self> {
        let Ticket { account, purpose } = Ticket::look_at(db, secret)?.ok_or_else(gone)?;
        match purpose {
            Purpose::Join { workspace, .. } => Ok(Self {
                title: format!("Join {workspace}"),
                sets_password: db.password_of(&account)?.is_none(),
                account,
            }),
            Purpose::ResetPassword => Ok(Self { title: "New password".to_owned(), sets_password: true, account }),
            Purpose::Consent(_) => Err(gone()),
        }
    }

    fn form(&self, problem: Option<&Failure>) -> Response {
        pages::password(&self.title, &self.account, self.sets_password, problem)
    }

    /// Returns what to tell the member.
    fn follow(&self, server: &Server, secret: &str, password: &str, sender: &Sender) -> Result<String> {
        let hash = match self.sets_password {
            true => Some(hash_password(password)?),
            false => server.check_password(&self.account, password, sender).map(|()| None)?,
        };
        server.ledger.write(|db| match (Ticket::spend(db, secret)?.ok_or_else(gone)?.purpose, &hash) {
            (Purpose::ResetPassword, Some(hash)) => {
                db.change_password(&self.account, hash).map(|()| "Your password is changed".to_owned())
            }
            (Purpose::Join { workspace, role }, hash) => {
                if hash.as_ref().map(|hash| db.create_account(&self.account, hash)).transpose()? == Some(false) {
                    return Err(gone());
                }
                Workspace::named(db, &workspace)?.admit(db, &Member { name: self.account.clone(), role })?;
                Ok(format!("You have joined {workspace}"))
            }
            _ => Err(gone()),
        })
    }
}

pub async fn ask(State(server): State<Shared>, Path(secret): Path<String>) -> Result<Response, Sorry> {
    Ok(server.work(move |server| server.ledger.read(|db| Link::open(db, &secret))).await?.form(None))
}

pub async fn accept(
    State(server): State<Shared>,
    Path(secret): Path<String>,
    sender: Sender,
    form: Result<Form<Credentials>, FormRejection>,
) -> Result<Response, Sorry> {
    let Form(form) = form?;
    let answer = move |server: &Shared| {
        let link = server.ledger.read(|db| Link::open(db, &secret))?;
        Ok(match link.follow(server, &secret, &form.password, &sender) {
            Ok(news) => pages::connect(&news, &server.url),
            Err(problem) => link.form(Some(&problem.into())),
        })
    };
    Ok(server.work_in(Some(&server.hashing), answer).await?)
}
