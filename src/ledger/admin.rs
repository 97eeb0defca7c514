//! What an operator can ask for. The doc comments here are the help of `remem team`.

use anyhow::Result;
use serde::Serialize;

use super::{
    Db, PUBLIC_URL,
    code::Code,
    grants::Grant,
    tickets::{Purpose, Ticket},
    workspaces::{Event, OPERATOR, Workspace},
};
use crate::{
    refuse,
    team::{Member, Role, checked_name},
};

#[derive(Debug, clap::Args)]
pub struct Who {
    /// The workspace's name
    workspace: String,
    /// The member's name
    name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Scope {
    #[value(alias = "remem.read")]
    Read,
    #[value(alias = "remem.write")]
    Write,
}

#[derive(Debug, clap::Subcommand)]
pub enum Task {
    /// Create a workspace, sealed from all others
    Create {
        /// The workspace's name
        workspace: String,
    },
    /// List the workspaces, with their members and projects
    List,
    /// Add an empty project; `remem share` does that too
    Project {
        /// The workspace's name
        workspace: String,
        /// The project's name
        name: String,
    },
    /// Print a link with which one person can join, once, within seven days
    #[group(skip)]
    Invite {
        #[command(flatten)]
        who: Who,
        /// What they may do
        #[arg(long, default_value = "member")]
        role: Role,
    },
    /// Change a member's role
    #[group(skip)]
    Role {
        #[command(flatten)]
        who: Who,
        /// What they may do
        role: Role,
    },
    /// Remove a member, a CI token or an invitation; their memories stay
    Remove(Who),
    /// End all sign-ins and tokens of a member, who can sign in again
    Revoke(Who),
    /// Print a link with which a member can choose a new password, once, within a day
    Reset {
        /// The member's name
        name: String,
    },
    /// Print a token for CI, which acts under this name
    #[group(skip)]
    Token {
        #[command(flatten)]
        who: Who,
        /// What it may do
        #[arg(long, default_value = "read")]
        scope: Scope,
        /// How long it lasts
        #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(i64).range(1..=3650))]
        days: i64,
    },
    /// Show who edited, retired, forgot, published or was let in
    Log {
        /// The workspace's name
        workspace: String,
        /// How many of the latest entries
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Remove a project's published code
    Unpublish {
        /// The workspace's name
        workspace: String,
        /// The project's name
        name: String,
        /// Only this branch
        #[arg(long)]
        branch: Option<String>,
    },
    /// Erase a project's memories and code from the server; members' machines keep their copies
    Drop {
        /// The workspace's name
        workspace: String,
        /// The project's name
        name: String,
        /// Go ahead
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Done {
    Message(String),
    Link(String),
    Token(String),
    Workspaces(Vec<Roster>),
    Events(Vec<Event>),
}

#[derive(Serialize)]
pub struct Roster {
    pub name: String,
    pub members: Vec<Member>,
    pub projects: Vec<String>,
}

impl Who {
    fn find(&self, db: &mut Db) -> Result<(Workspace, String)> {
        Ok((Workspace::named(db, &self.workspace)?, checked_name("member", &self.name)?))
    }
}

impl Task {
    pub fn run(&self, db: &mut Db) -> Result<Done> {
        Ok(Done::Message(match self {
            Self::Create { workspace } => format!(
                "Created {0}. Next: `remem team invite {0} NAME --role admin`.",
                Workspace::create(db, workspace)?.name
            ),
            Self::List => {
                let workspaces = Workspace::all(db)?;
                let roster = |workspace: Workspace| {
                    Ok(Roster {
                        members: workspace.members(db)?,
                        projects: workspace.projects(db)?,
                        name: workspace.name,
                    })
                };
                return workspaces.into_iter().map(roster).collect::<Result<_>>().map(Done::Workspaces);
            }
            Self::Project { workspace, name } => Workspace::named(db, workspace)?
                .add_project(db, name)
                .map(|()| format!("{workspace} has the project {name}."))?,
            Self::Invite { who, role } => return invite(db, who, *role),
            Self::Role { who, role } => {
                let (workspace, name) = who.find(db)?;
                let before = workspace.member(db, &name)?.role;
                workspace.admit(db, &Member { name: name.clone(), role: *role })?;
                let next = if before == Role::Reader && *role > before {
                    " If they signed in as a reader, they must sign in again to write."
                } else {
                    ""
                };
                format!("{name} is now {role} in {}.{next}", workspace.name)
            }
            Self::Remove(who) => {
                let (workspace, name) = who.find(db)?;
                if drop_invitations(db, &workspace, &name)? == 0 {
                    workspace.member(db, &name)?;
                }
                workspace.remove(db, &name).map(|()| {
                    format!("Removed {name} from {}. What their machine has synced stays there.", workspace.name)
                })?
            }
            Self::Revoke(who) => {
                let (workspace, name) = who.find(db)?;
                workspace.member(db, &name).and_then(|_| workspace.sign_out(db, &name))?;
                format!("{name} is signed out of {} everywhere.", workspace.name)
            }
            Self::Reset { name } => {
                let account = checked_name("member", name)?;
                if db.password_of(&account)?.is_none_or(|hash| hash.is_empty()) {
                    refuse!("nobody called {account} has a password here; invite them");
                }
                return link(db, Ticket { account, purpose: Purpose::ResetPassword });
            }
            Self::Token { who, scope, days } => return token(db, who, *scope == Scope::Write, *days),
            Self::Log { workspace, limit } => {
                return Workspace::named(db, workspace)?.events(db, (*limit).into()).map(Done::Events);
            }
            Self::Unpublish { workspace, name, branch } => {
                let (workspace, project) = (&Workspace::named(db, workspace)?, &checked_name("project", name)?);
                if (Code { workspace, project }).remove(db, branch.as_deref())? == 0 {
                    refuse!("{} has no such published code; check the project and the branch", workspace.name);
                }
                workspace.log(
                    db,
                    OPERATOR,
                    [("unpublish", format!("{project} {}", branch.as_deref().unwrap_or("*")).as_str())],
                )?;
                workspace.begin_edition(db)?;
                "Removed. Members who share this project's code publish it again with their next index.".to_owned()
            }
            Self::Drop { workspace, name, yes } => drop_project(db, workspace, name, *yes)?,
        }))
    }
}

fn drop_project(db: &mut Db, workspace: &str, name: &str, is_confirmed: bool) -> Result<String> {
    let (workspace, project) = (&Workspace::named(db, workspace)?, &checked_name("project", name)?);
    if !workspace.projects(db)?.contains(project) {
        refuse!("{} has no project {project}; `remem team list` shows what it has", workspace.name);
    } else if !is_confirmed {
        refuse!("this erases all memories and code of {project} from the server, for good; add --yes to go ahead");
    }
    workspace.drop_project(db, project)?;
    Code { workspace, project }.remove(db, None)?;
    workspace.begin_edition(db)?;
    workspace.log(db, OPERATOR, [("drop", project.as_str())])?;
    Ok(format!("Dropped {project}. Members' machines stop sharing it, and keep their copies."))
}

fn drop_invitations(db: &mut Db, to: &Workspace, name: &str) -> Result<usize> {
    db.drop_tickets(name, |purpose| matches!(purpose, Purpose::Join { workspace, .. } if *workspace == to.name))
}

fn invite(db: &mut Db, who: &Who, role: Role) -> Result<Done> {
    let (workspace, account) = who.find(db)?;
    if workspace.members(db)?.iter().any(|member| member.name == account) {
        refuse!(
            "{account} is in {} already; `remem team role` changes their role, and `remem team reset` their password",
            workspace.name
        );
    } else if db.password_of(&account)?.is_some_and(|hash| hash.is_empty()) {
        refuse!("{account} is the name of a CI token; choose another");
    }
    drop_invitations(db, &workspace, &account)?;
    workspace.log(db, OPERATOR, [("invite", account.as_str())])?;
    link(db, Ticket { account, purpose: Purpose::Join { workspace: workspace.name, role } })
}

fn link(db: &mut Db, ticket: Ticket) -> Result<Done> {
    let Some(url) = db.setting(PUBLIC_URL)? else {
        refuse!("a link needs the server's address; start `remem serve` first")
    };
    Ok(Done::Link(format!("{url}/join/{}", ticket.issue(db)?)))
}

fn token(db: &mut Db, who: &Who, writes: bool, days: i64) -> Result<Done> {
    let (workspace, name) = who.find(db)?;
    if !db.create_account(&name, "")? && db.password_of(&name)?.is_some_and(|hash| !hash.is_empty()) {
        refuse!("{name} is a person; give the token a name of its own, such as ci");
    }
    if writes || !workspace.members(db)?.iter().any(|member| member.name == name) {
        workspace.admit(db, &Member { name: name.clone(), role: if writes { Role::Member } else { Role::Reader } })?;
    }
    workspace.log(db, OPERATOR, [("issue token", name.as_str())])?;
    Grant::for_ci(db, &workspace, &name, writes, days).map(Done::Token)
}
