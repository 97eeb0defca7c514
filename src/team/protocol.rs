//! What a member's machine and the server say to each other. Each request is JSON, posted to its [`Call::PATH`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Change, Member};

pub const READ: &str = "remem.read";
pub const WRITE: &str = "remem.write";
pub const OFFLINE: &str = "offline_access";

pub const MAX_BODY_BYTES: usize = 32 << 20;
/// How much one request or answer carries, unless a single item is larger.
pub const BATCH_BYTES: usize = 2 << 20;
pub const BATCH_CHANGES: usize = 4000;

pub trait Call: Serialize + DeserializeOwned + Send + 'static {
    const PATH: &str;
    const WRITES: bool;
    type Answer: Serialize + DeserializeOwned + Send + 'static;
}

macro_rules! calls {
    ($($request:ty: $path:literal, writes $writes:literal -> $answer:ty;)*) => {$(
        impl Call for $request {
            const PATH: &str = concat!("/api/v1/", $path);
            const WRITES: bool = $writes;
            type Answer = $answer;
        }
    )*};
}

calls! {
    Identify: "identify", writes false -> Identity;
    Pull: "pull", writes false -> Page;
    Push: "push", writes true -> Vec<Refusal>;
    Look: "code/look", writes false -> Option<String>;
    Offer: "code/offer", writes true -> Verdict;
    Upload: "code/upload", writes true -> ();
    Verify: "code/verify", writes false -> Verified;
}

#[derive(Serialize, Deserialize)]
pub struct Identify {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub workspace: String,
    pub workspace_id: String,
    pub member: Member,
    pub projects: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Pull {
    pub project: String,
    pub after: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Page {
    /// Each is a [`Change`], passed on as the ledger has it.
    pub changes: Vec<Box<serde_json::value::RawValue>>,
    /// Where the next page starts. An empty page is the last.
    pub cursor: i64,
}

/// Also creates the project.
#[derive(Serialize, Deserialize)]
pub struct Push {
    pub project: String,
    pub changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub id: String,
    pub reason: String,
}

/// Asks which commit of a branch is published.
#[derive(Serialize, Deserialize)]
pub struct Look {
    pub project: String,
    pub branch: String,
}

#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub project: String,
    pub branch: String,
    pub commit: String,
    /// In seconds since 1970.
    pub committed_at: i64,
    /// The commits before it, latest first.
    pub ancestors: Vec<String>,
    /// A commit that it may take the place of without descending from it, as after a rebase.
    pub replaces: Option<String>,
    /// Blob ids by path.
    pub files: BTreeMap<String, String>,
    pub allow_removals: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accepted,
    /// The server has this newer commit.
    Behind(String),
    /// The server has this commit, which the offered one neither follows nor replaces.
    Diverged(String),
    /// Upload these blobs, and offer again.
    Missing(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub struct Upload {
    pub project: String,
    /// Text by blob id.
    pub blobs: BTreeMap<String, String>,
}

/// Has the server index a branch for a while.
#[derive(Serialize, Deserialize)]
pub struct Verify(pub Look);

#[derive(Serialize, Deserialize)]
pub struct Verified {
    /// How many of its files cannot be searched yet.
    pub missing: usize,
}

/// The body of every error, in the shape that OAuth gives its own.
#[derive(Debug, Serialize, Deserialize)]
pub struct Problem {
    pub error: String,
    #[serde(default)]
    pub error_description: String,
}

#[derive(Serialize, Deserialize)]
pub struct Issued {
    pub access_token: String,
    pub token_type: String,
    pub expires_in: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<String>,
    pub scope: String,
}

/// PKCE's S256.
pub fn challenge_of(verifier: &str) -> String {
    use base64::Engine;
    use sha2::Digest;
    base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(sha2::Sha256::digest(verifier))
}
