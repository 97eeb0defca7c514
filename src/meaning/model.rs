//! The model files: pinned by checksum, and checked again whenever one has changed on disk.

use std::{fs, path::PathBuf};

use anyhow::Result;

use crate::{
    system::{
        download::{self, Download},
        files::{self, Lock},
        home::Home,
        variable,
    },
    text::time::Time,
};

/// How long unattended fetches leave a failed download alone.
const RETRY_AFTER_MS: i64 = 30 * 60 * 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    Embedder,
    Reranker,
}

struct File {
    name: &'static str,
    sha256: &'static str,
}

/// Both models have the same vocabulary.
const VOCABULARY: File =
    File { name: "vocab.txt", sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3" };

impl Model {
    fn repository(self) -> &'static str {
        match self {
            Self::Embedder => "sentence-transformers/all-MiniLM-L6-v2",
            Self::Reranker => "cross-encoder/ms-marco-MiniLM-L6-v2",
        }
    }

    fn files(self) -> [File; 2] {
        let sha256 = match self {
            Self::Embedder => "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            Self::Reranker => "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        };
        [VOCABULARY, File { name: "model.safetensors", sha256 }]
    }

    fn folder(self, home: &Home) -> PathBuf {
        home.models().join(self.repository().replace('/', "--"))
    }

    /// The vocabulary and the weights, if both are whole.
    pub(super) fn on_disk(self, home: &Home) -> Option<[PathBuf; 2]> {
        let is_whole = |file: &File| {
            let path = self.folder(home).join(file.name);
            let (Some(stamp), note) = (files::stamp(&path), path.with_extension("verified")) else { return false };
            fs::read_to_string(&note).is_ok_and(|verified| verified == stamp)
                || download::checksum_of(&path)
                    .is_ok_and(|found| found == file.sha256)
                    .then(|| drop(files::write_atomically(&note, stamp.as_bytes())))
                    .is_some()
        };
        self.files().iter().all(is_whole).then(|| self.files().map(|file| self.folder(home).join(file.name)))
    }

    pub fn is_on_disk(self, home: &Home) -> bool {
        self.on_disk(home).is_some()
    }

    /// Downloads what is missing or damaged.
    pub fn fetch(self, home: &Home) -> Result<()> {
        let _alone = Lock::wait(&home.models().join("fetch.lock"))?;
        if self.is_on_disk(home) {
            return Ok(());
        }
        let (folder, hub) = (self.folder(home), variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()));
        files::sweep_staging(&folder);
        let fetched = self.files().iter().try_for_each(|File { name, sha256 }| {
            let url =
                format!("{}/{}/resolve/main/{name}", hub.to_string_lossy().trim_end_matches('/'), self.repository());
            Download { url: &url, sha256, max_bytes: 100 << 20 }.to(&folder.join(name))
        });
        if let Some(error) = fetched.as_ref().err().filter(|_| !download::offline()) {
            files::write_atomically(&folder.join("failed"), format!("{error:#}").as_bytes())?;
        }
        fetched
    }

    /// Notes that a search has asked for this model. The embedder is always wanted.
    pub fn want(self, home: &Home) {
        let _ = files::create_private_dir(&self.folder(home));
    }

    /// Whether a job that nobody watches should fetch it now.
    pub fn is_due(self, home: &Home) -> bool {
        let has_just_failed =
            Time::modified(&self.folder(home).join("failed")).is_some_and(|at| at.is_within(RETRY_AFTER_MS));
        (self == Self::Embedder || self.folder(home).exists())
            && !download::offline()
            && !has_just_failed
            && !self.is_on_disk(home)
    }
}
