//! Storing what was read. The cursor moves in the same transaction as the messages, so a kill loses and repeats nothing.

use std::{os::unix::ffi::OsStrExt, path::PathBuf};

use anyhow::Result;
use rusqlite::Connection;

use super::{
    Session, Speaker, summary,
    transcript::{Cursor, Message, ReadTurn},
};
use crate::{
    memory::anchor::{self, Anchor},
    store::{
        Sql, Writer,
        index::{Doc, Scope},
        record::{Record, is_forgotten, is_known},
    },
    system::host::Host,
    text::time::Time,
};

/// Part of one transcript.
pub struct Batch {
    pub host: Host,
    pub path: PathBuf,
    /// The file's stamp from before it was read, if this batch reaches its end.
    pub stamp: Option<String>,
    pub header: Cursor,
    pub checkpoint: Cursor,
    pub counts: (u32, u32),
    pub turns: Vec<ReadTurn>,
    /// Its project and the top of its working tree. `None` if it has no turns.
    pub place: Option<(Scope, PathBuf)>,
}

/// Where to go on reading a transcript, or `None` if it has not changed.
pub fn cursor(db: &Connection, path: &std::path::Path, stamp: Option<&str>) -> Result<Option<Cursor>> {
    let known =
        db.first("SELECT stamp, cursor FROM transcripts WHERE path = ?", [path.as_os_str().as_bytes()], |row| {
            <(Option<String>, String)>::try_from(row)
        })?;
    Ok(match known {
        Some((Some(seen), _)) if Some(seen.as_str()) == stamp => None,
        known => Some(known.and_then(|(_, cursor)| serde_json::from_str(&cursor).ok()).unwrap_or_default()),
    })
}

impl Batch {
    pub fn messages(&self) -> impl Iterator<Item = &Record> {
        self.turns.iter().flat_map(|turn| &turn.messages).map(|message| &message.record)
    }

    /// Returns how many messages were new.
    pub fn store(mut self, writer: &mut Writer) -> Result<usize> {
        let sql = "INSERT INTO transcripts VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
                   ON CONFLICT DO UPDATE SET stamp = ?3, cursor = ?4, lines = lines + ?5, understood = understood + ?6";
        let (path, cursor) = (self.path.as_os_str().as_bytes(), serde_json::to_string(&self.checkpoint)?);
        writer.run(sql, (path, self.host.to_string(), &self.stamp, cursor, self.counts.0, self.counts.1))?;
        let Some((project, root)) = self.place.take() else { return Ok(0) };
        let name = self
            .header
            .session
            .clone()
            .unwrap_or_else(|| self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let session = Session {
            project,
            host: self.host.to_string(),
            name,
            parent: self.header.parent,
            branch: self.header.branch,
            ..Session::default()
        };
        let parent = session.parent.clone().map(|name| Session { name, ..session.clone() });
        if is_forgotten(writer, &session.tombstone())?
            || parent.map_or(Ok(false), |parent| is_forgotten(writer, &parent.tombstone()))?
        {
            return Ok(0);
        }
        let mut appender = Appender::new(writer, session, root)?;
        self.turns.into_iter().try_for_each(|turn| appender.add(writer, turn))?;
        if appender.has_changed {
            let key = appender.session.save(writer)?;
            summary::refresh(writer, key)?;
        }
        Ok(appender.added)
    }
}

struct Appender {
    session: Session,
    root: PathBuf,
    /// `None` until the session has a row. A transcript that only repeats others gets none.
    next: Option<Doc>,
    turn: u32,
    added: usize,
    has_changed: bool,
}

impl Appender {
    fn new(writer: &Writer, session: Session, root: PathBuf) -> Result<Self> {
        let stored = Session::select(
            writer,
            "name = ? AND host = ? AND project = ?",
            (&session.name, &session.host, session.project),
        )?
        .pop();
        let next = stored.as_ref().map(|stored| writer.next_key(stored.key)).transpose()?;
        let turn = next
            .map(|next| writer.value("SELECT turn FROM records WHERE key = ?", [next.0 - 1]))
            .transpose()?
            .flatten()
            .unwrap_or(0);
        let (started_at, ended_at) =
            stored.map_or((Time(i64::MAX), Time(0)), |stored| (stored.started_at, stored.ended_at));
        Ok(Self {
            session: Session { started_at, ended_at, ..session },
            root,
            next,
            turn,
            added: 0,
            has_changed: false,
        })
    }

    fn add(&mut self, writer: &mut Writer, turn: ReadTurn) -> Result<()> {
        let added_before = self.added;
        let files =
            turn.changed_files.iter().filter_map(|file| std::path::Path::new(file).strip_prefix(&self.root).ok());
        let anchors: Vec<Anchor> =
            files.map(|path| Anchor { path: path.to_string_lossy().into_owned(), blob: None }).collect();
        let is_only_a_withdrawal = turn.messages.is_empty();
        for (position, message) in turn.messages.into_iter().enumerate() {
            let is_actions = Speaker::Actions.said(&message.record);
            if let Some(key) = self.put(writer, message, position == 0)?.filter(|_| is_actions) {
                anchor::add(writer, key, &anchors)?;
            }
        }
        // Withdrawn turns leave recall, but the text stays. A turn that was stored already has had its withdrawal.
        if let Some(next) =
            self.next.filter(|_| turn.withdrawn > 0 && (is_only_a_withdrawal || self.added > added_before))
        {
            let sql = "UPDATE records SET status = 'retired' WHERE key > ?1 AND key < ?2 AND turn IN \
                       (SELECT DISTINCT turn FROM records WHERE key > ?1 AND key < ?2 AND status = 'current' ORDER BY turn DESC LIMIT ?3)";
            self.has_changed |= writer.run(sql, (Doc::new(next.group(), 0), next, turn.withdrawn))? > 0;
        }
        Ok(())
    }

    /// Returns the message's key if it was written.
    fn put(
        &mut self,
        writer: &mut Writer,
        Message { mut record, terms, alias }: Message,
        opens_turn: bool,
    ) -> Result<Option<Doc>> {
        if is_known(writer, &record.id)? {
            // A turn that was read while it ran has gained actions since, or was interrupted.
            let old = record.detail.is_some().then(|| Record::with_id(writer, &record.id)).transpose()?.flatten();
            let Some(old) = old.filter(|old| old.detail != record.detail && old.text.len() <= record.text.len()) else {
                return Ok(None);
            };
            writer.update(&old, &Record { text: record.text, detail: record.detail, ..old.clone() })?;
            self.has_changed = true;
            return Ok(Some(old.key));
        } else if alias.map_or(Ok(false), |alias| is_known(writer, &alias))? {
            return Ok(None);
        }
        let session = &mut self.session;
        (session.started_at, session.ended_at) =
            (session.started_at.min(record.created_at), session.ended_at.max(record.created_at));
        record.key = self.next.map_or_else(|| writer.next_key(session.save(writer)?), Ok)?;
        self.turn += u32::from(opens_turn && (Speaker::User.said(&record) || Speaker::Agent.said(&record)));
        (record.project, record.turn, record.host) = (session.project, Some(self.turn), Some(session.host.clone()));
        writer.insert_with(&record, &terms)?;
        (self.next, self.added, self.has_changed) = (Some(Doc(record.key.0 + 1)), self.added + 1, true);
        Ok(Some(record.key))
    }
}
