//! Reading a transcript into turns, from where the last reading stopped.
//!
//! [`claude`] and [`codex`] know their formats and tell a [`Builder`] what happened. Unknown records are counted and
//! passed over, and a bad line costs only itself.

mod builder;
mod claude;
mod clean;
mod codex;
mod lines;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::builder::Builder;
pub use self::{
    builder::{Message, ReadTurn},
    clean::{NOTES_TAG, message, said},
    lines::without_lone_surrogates,
};
use crate::{system::host::Host, text::time::Time};

/// All that a later reading needs to know of the lines before `offset`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    offset: u64,
    /// A hash of the bytes just before `offset`. If they differ, the file was rewritten.
    seal: u64,
    pub session: Option<String>,
    pub parent: Option<String>,
    pub directory: Option<PathBuf>,
    pub branch: Option<String>,
    pub origin: Option<String>,
    /// A session that a program ran for itself, such as another tool's summariser.
    pub is_machinery: bool,
    time: Time,
    /// When a fork was made. Turns from before that are replayed under new timestamps.
    forked_at: Option<Time>,
    /// Codex's id for the turn, where it has one.
    turn_id: Option<String>,
    /// Names the turn by the prompts so far, for formats without ids.
    chain: String,
    /// Names the turn by the host's id for it.
    turn: Option<String>,
}

pub struct Transcript {
    host: Host,
    file: File,
    input: Box<dyn BufRead + Send>,
    line: Vec<u8>,
    builder: Builder,
    /// Lines read, and how many of them were of a known kind.
    pub counts: (u32, u32),
}

impl Transcript {
    pub fn open(host: Host, path: &Path, cursor: Cursor) -> Result<Self> {
        // Opening a pipe would block.
        ensure!(
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_file(),
            "{} is not a file",
            path.display()
        );
        let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
        let mut cursor = if !is_compressed && seal(&file, cursor.offset).is_ok_and(|seal| seal == cursor.seal) {
            cursor
        } else {
            Cursor::default()
        };
        if cursor.offset == 0 {
            cursor.time = Time::modified(path).unwrap_or_default();
        }
        file.seek(SeekFrom::Start(cursor.offset))?;
        let source: Box<dyn Read + Send> =
            if is_compressed { Box::new(zstd::Decoder::new(file.try_clone()?)?) } else { Box::new(file.try_clone()?) };
        Ok(Self {
            host,
            file,
            input: Box::new(BufReader::with_capacity(1 << 16, source)),
            line: Vec::new(),
            builder: Builder::new(cursor),
            counts: (0, 0),
        })
    }

    /// What is known of the session so far.
    pub fn header(&self) -> &Cursor {
        &self.builder.cursor
    }

    /// Reads only until the session's directory is known, so that an excluded project's talk is never read.
    pub fn read_header(&mut self) -> io::Result<()> {
        while self.header().directory.is_none() && self.builder.finished.is_empty() && self.read_line()? {}
        Ok(())
    }

    /// Reads about `bytes` more, and returns the turns that a later prompt has closed, or `None` at the end.
    pub fn read(&mut self, bytes: u64) -> io::Result<Option<Vec<ReadTurn>>> {
        let enough = self.header().offset + bytes;
        while self.header().offset < enough {
            if self.header().is_machinery || !self.read_line()? {
                return Ok(None);
            }
        }
        Ok(Some(std::mem::take(&mut self.builder.finished)))
    }

    /// The remaining turns. `final_reply` is the host's word that the last turn is over, and how it ended.
    pub fn finish(&mut self, final_reply: Option<&str>) -> Vec<ReadTurn> {
        self.builder.finish(final_reply)
    }

    /// Where to go on from once the turns returned so far are stored: the start of a turn that is still open.
    pub fn checkpoint(&self) -> Cursor {
        let cursor = &self.builder.checkpoint;
        Cursor { seal: seal(&self.file, cursor.offset).unwrap_or(0), ..cursor.clone() }
    }

    fn read_line(&mut self) -> io::Result<bool> {
        let (length, is_complete) = lines::read(&mut self.input, &mut self.line)?;
        let mut parse = |line: &str| match self.host {
            Host::Claude => claude::read(line.trim_start_matches('\u{feff}'), &mut self.builder),
            Host::Codex => codex::read(line.trim_start_matches('\u{feff}'), &mut self.builder),
        };
        let text = String::from_utf8_lossy(&self.line);
        let understood = parse(&text).or_else(|_| parse(&lines::without_lone_surrogates(&text)));
        // The host may be writing this line now. If it parses, it lacks only its line feed.
        if length == 0 || (!is_complete && understood.is_err()) {
            return Ok(false);
        }
        self.counts = (
            self.counts.0 + u32::from(!text.trim().is_empty()),
            self.counts.1 + u32::from(understood.unwrap_or(false)),
        );
        self.builder.cursor.offset += length;
        Ok(true)
    }
}

fn seal(file: &File, offset: u64) -> io::Result<u64> {
    let mut bytes = vec![0; offset.min(4096) as usize];
    file.read_exact_at(&mut bytes, offset.saturating_sub(4096))?;
    Ok(xxh3_64(&bytes))
}

/// The text parts of a message or tool result, which is a string or a list of blocks.
fn text_parts(content: &serde_json::Value) -> impl Iterator<Item = &str> {
    let blocks = content
        .as_array()
        .into_iter()
        .flatten()
        .filter(|block| block["type"].as_str().is_some_and(|kind| kind.to_lowercase().ends_with("text")));
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
}

fn text_of(content: &serde_json::Value) -> String {
    text_parts(content).collect::<Vec<_>>().join("\n")
}
