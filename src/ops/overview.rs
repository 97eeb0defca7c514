//! Sessions in numbers, and one session turn by turn.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Caller, Remem};
use crate::{
    hosts::activity,
    project::Project,
    sessions::{Outcome, Session, Turn},
    store::{
        Sql,
        index::{Doc, Scope},
        record::Record,
    },
    text::time::Time,
};

const SESSIONS_PER_PAGE: usize = 30;
const MESSAGES_PER_PAGE: u32 = 120;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub sessions: usize,
    pub turns: usize,
    pub actions: usize,
    pub memories: usize,
    pub outcomes: BTreeMap<Outcome, usize>,
}

impl Tally {
    fn add(&mut self, other: &Self) {
        (self.sessions, self.turns) = (self.sessions + other.sessions, self.turns + other.turns);
        (self.actions, self.memories) = (self.actions + other.actions, self.memories + other.memories);
        other.outcomes.iter().for_each(|(&outcome, count)| *self.outcomes.entry(outcome).or_default() += count);
    }
}

/// Each session's tally by day, kept until the session grows or anything is forgotten. Hooks then need keep no counts.
#[derive(Default)]
pub(super) struct Tallies {
    sessions: FxHashMap<i64, (Option<Doc>, BTreeMap<i64, Tally>)>,
    tombstones: usize,
}

#[derive(Default, Serialize)]
pub struct Overview {
    pub total: Tally,
    /// By days since 1970, in the user's time zone.
    pub days: BTreeMap<i64, Tally>,
    pub projects: BTreeMap<String, Tally>,
    pub hosts: BTreeMap<String, Tally>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Browse {
    pub all_projects: bool,
    pub host: Option<String>,
    /// The host's id for a session.
    pub session: Option<String>,
    /// The `next` of the page before.
    pub from: i64,
}

#[derive(Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<i64>,
}

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub session: Session,
    pub project: String,
    pub opening: Option<String>,
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct Explored {
    pub session: Described,
    pub turns: Page<Turn>,
    /// What the hooks gave it, and when.
    pub injected: Vec<(Time, Vec<Record>)>,
}

impl Remem {
    pub fn overview(&self, caller: &Caller, request: &Browse) -> Result<Overview> {
        let (scope, mut overview) = (self.scope(caller, request)?, Overview::default());
        let names: FxHashMap<Scope, String> =
            Project::all(&self.store)?.into_iter().map(|project| (project.key, project.name)).collect();
        let mut count = |day: i64, project: Scope, host: Option<&str>, tally: &Tally| {
            overview.total.add(tally);
            overview.days.entry(day).or_default().add(tally);
            overview
                .projects
                .entry(names.get(&project).map_or("global", String::as_str).to_owned())
                .or_default()
                .add(tally);
            host.into_iter().for_each(|host| {
                overview.hosts.entry(if host.is_empty() { "imported" } else { host }.to_owned()).or_default().add(tally)
            });
        };
        self.store.read(|| {
            let sessions = Session::select(&self.store, "?1 IS NULL OR project = ?1", [scope])?;
            self.with_tallies(&sessions, |session, days| days.iter().for_each(|(&day, tally)| count(day, session.project, Some(&session.host), tally)))?;
            let sql = "SELECT project, updated_at FROM records INDEXED BY records_by_kind \
                       WHERE kind != 'message' AND kind != 'summary' AND status = 'current' AND (?1 IS NULL OR project IN (?1, 0))";
            let (offset, mut memories) = (utc_offset(), FxHashMap::<(Scope, i64), usize>::default());
            for (project, time) in self.store.all(sql, [scope], |row| <(Scope, i64)>::try_from(row))? {
                *memories.entry((project, (time + offset).div_euclid(Time::DAY))).or_default() += 1;
            }
            memories.into_iter().for_each(|((project, day), memories)| count(day, project, None, &Tally { memories, ..Tally::default() }));
            Ok(())
        })?;
        Ok(overview)
    }

    /// Latest first.
    pub fn sessions(&self, caller: &Caller, request: &Browse) -> Result<Page<Described>> {
        let condition = format!(
            "(?1 IS NULL OR project = ?1) AND (?2 IS NULL OR host = ?2) ORDER BY ended_at DESC, key LIMIT {} OFFSET ?3",
            SESSIONS_PER_PAGE + 1
        );
        let mut sessions =
            Session::select(&self.store, &condition, (self.scope(caller, request)?, &request.host, request.from))?;
        let next = (sessions.len() > SESSIONS_PER_PAGE).then_some(request.from + SESSIONS_PER_PAGE as i64);
        sessions.truncate(SESSIONS_PER_PAGE);
        Ok(Page { items: sessions.into_iter().map(|session| self.describe(session)).collect::<Result<_>>()?, next })
    }

    pub fn explore(&self, caller: &Caller, request: &Browse) -> Result<Explored> {
        let wanted = (&request.session, request.host.as_deref().unwrap_or(""), self.scope(caller, request)?);
        let session = Session::select(&self.store, "name = ? AND host = ? AND project = ?", wanted)?
            .pop()
            .context("there is no such session; it may have been forgotten")?;
        let (items, next) = Turn::page(
            &self.store,
            Doc::new(session.key, request.from.clamp(0, Doc::POSITIONS - 1)),
            MESSAGES_PER_PAGE,
        )?;
        let mut injected = Vec::new();
        for injection in activity::given_to(self.home(), &session.name)
            .into_iter()
            .filter(|injection| !injection.ids.is_empty())
            .take(200)
        {
            injected.push((
                injection.at,
                injection
                    .ids
                    .iter()
                    .filter_map(|id| Record::with_id(&self.store, id).transpose())
                    .collect::<Result<_>>()?,
            ));
        }
        Ok(Explored {
            session: self.describe(session)?,
            turns: Page { items, next: next.map(Doc::position) },
            injected,
        })
    }

    fn scope(&self, caller: &Caller, request: &Browse) -> Result<Option<Scope>> {
        (!request.all_projects).then(|| Ok(self.place(caller)?.key())).transpose()
    }

    fn describe(&self, session: Session) -> Result<Described> {
        let mut tally = Tally::default();
        self.with_tallies(std::slice::from_ref(&session), |_, days| days.values().for_each(|day| tally.add(day)))?;
        let opening = self.store.value(
            "SELECT substr(text, 1, 200) FROM records WHERE key > ? AND key <= ? AND status = 'current' LIMIT 1",
            Doc::span(session.key),
        )?;
        Ok(Described {
            project: Project::at(&self.store, session.project)?.map(|project| project.name).unwrap_or_default(),
            session,
            opening,
            tally,
        })
    }

    fn with_tallies(&self, sessions: &[Session], mut visit: impl FnMut(&Session, &BTreeMap<i64, Tally>)) -> Result<()> {
        let (mut tallies, tombstones, offset) =
            (self.tallies.borrow_mut(), self.store.count("SELECT count(*) FROM tombstones", [])?, utc_offset());
        if tombstones != tallies.tombstones {
            *tallies = Tallies { tombstones, ..Tallies::default() };
        }
        for session in sessions {
            let last =
                self.store.value("SELECT max(key) FROM records WHERE key BETWEEN ? AND ?", Doc::span(session.key))?;
            let (seen, days) = tallies.sessions.entry(session.key).or_default();
            if *seen != last {
                let day_of = |time: Time| (time.0 + offset).div_euclid(Time::DAY);
                (*seen, *days) =
                    (last, [(day_of(session.started_at), Tally { sessions: 1, ..Tally::default() })].into());
                for turn in Turn::page(&self.store, Doc::new(session.key, 0), u32::MAX)?.0 {
                    let tally = Tally {
                        turns: 1,
                        actions: turn.actions.len(),
                        outcomes: [(turn.outcome, 1)].into(),
                        ..Tally::default()
                    };
                    days.entry(day_of(turn.at)).or_default().add(&tally);
                }
            }
            visit(session, days);
        }
        Ok(())
    }
}

/// In milliseconds.
fn utc_offset() -> i64 {
    i64::from(Time::now().local().offset().seconds()) * 1000
}
