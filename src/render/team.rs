//! Sharing, syncing, and a team server's administration.

use std::fmt::{self, Display, Formatter};

use super::{gist, label};
use crate::{
    ledger::admin::{Done, Roster},
    ops::sharing::Proposal,
    store::record::Status,
    sync::{code::Publication, memories::Synced},
    text::{count, one_line},
};

/// The alternate form, `{:#}`, lists everything.
impl Display for Proposal {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let most = if out.alternate() { usize::MAX } else { 15 };
        writeln!(out, "Team: {}", self.team)?;
        match &self.others {
            None => writeln!(out, "Project: {}, which the team has already", self.name),
            Some(others) if others.is_empty() => writeln!(out, "Project: {}, new to the team", self.name),
            Some(others) => writeln!(
                out,
                "Project: {}, new to the team. To join an existing one, give its name: {}.",
                self.name,
                others.join(", ")
            ),
        }?;
        if let Some(memories) = &self.memories {
            let verb = if self.may_write { "Uploads" } else { "You may only read. Once you may write, it uploads" };
            match count(memories.len(), "memory") {
                _ if memories.is_empty() => writeln!(out, "{verb} each memory that you save in this project."),
                some => writeln!(out, "{verb} {some}, history included, and each later one in this project:"),
            }?;
            for memory in memories.iter().rev().take(most).map(|memory| &memory.record) {
                let status =
                    if memory.status == Status::Current { String::new() } else { format!(" [{}]", memory.status) };
                writeln!(out, "{}{status}: {}", label(memory), gist(memory, 120))?;
            }
            if memories.len() > most {
                writeln!(out, "and {} more, which --dry-run lists", memories.len() - most)?;
            }
            writeln!(
                out,
                "Sessions, summaries, pins, workstreams, global memories and other projects stay on this machine."
            )?;
        }
        match &self.code {
            Some(code) if out.alternate() => code.fmt(out),
            Some(code) => writeln!(
                out,
                "Publishes the committed files of each branch that you index: {} on this one, which --dry-run lists.",
                count(code.taken.len(), "file")
            ),
            None => Ok(()),
        }
    }
}

impl Display for Synced {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.sent + self.received + self.waiting {
            0 => write!(out, "{}: up to date", self.project),
            _ => write!(out, "{}: sent {}, received {}", self.project, self.sent, self.received),
        }?;
        let waiting = if self.may_write { "not sent" } else { "kept here, since this sign-in may only read" };
        let rest = [(self.forgotten, "forgotten by the team"), (self.waiting, waiting)];
        rest.iter()
            .filter(|(number, _)| *number > 0)
            .try_for_each(|(number, what)| write!(out, "; {number} {what}"))?;
        writeln!(out, ".")
    }
}

impl Display for Publication {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unchanged => writeln!(out, "The team has this commit already; nothing was sent."),
            Self::Behind { commit } => writeln!(
                out,
                "Not published: the team has the newer commit {:.12}. If that was taken back, your next commit replaces it; the server's operator can erase it with `remem team unpublish`.",
                one_line(commit, 64)
            ),
            Self::Diverged { commit } => writeln!(
                out,
                "Not published: this branch lacks the team's commit {:.12}. Pull it, or push the branch first.",
                one_line(commit, 64)
            ),
            Self::Published { files, sent, verified } => {
                let state = if *verified {
                    "The team can search it."
                } else {
                    "The server accepted it; publication is unverified."
                };
                writeln!(out, "Published the commit: {}, {sent} sent. {state}", count(*files, "file"))
            }
        }
    }
}

impl Display for Done {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Message(line) | Self::Link(line) | Self::Token(line) => writeln!(out, "{line}"),
            Self::Workspaces(all) if all.is_empty() => {
                writeln!(out, "No workspace yet. `remem team create NAME` makes one.")
            }
            Self::Workspaces(all) => all.iter().try_for_each(|Roster { name, members, projects }| {
                let members: Vec<_> =
                    members.iter().map(|member| format!("{} ({})", member.name, member.role)).collect();
                writeln!(out, "{name}\n  members: {}\n  projects: {}", members.join(", "), projects.join(", "))
            }),
            Self::Events(events) => events.iter().try_for_each(|event| {
                writeln!(out, "{} {}: {} {}", event.at.minute(), event.member, event.action, event.subject)
            }),
        }
    }
}
