//! Memories: what an agent or a user chose to keep.
//!
//! An edit keeps the id and files the old text as a revision. A replacement is a new memory, and the old one stays as
//! superseded. Only forgetting destroys anything.

pub mod anchor;
pub mod capture;
pub mod govern;
pub mod revision;
pub mod workstream;

use anyhow::Result;

use crate::{
    refuse,
    text::{one_line, redact::redact},
};

pub const MAX_TEXT_BYTES: usize = 100_000;
pub const MAX_LABEL_BYTES: usize = 500;

/// A memory's text as it may be stored.
pub fn clean_text(text: &str) -> Result<String> {
    if text.len() > MAX_TEXT_BYTES {
        refuse!(
            "the text is too long: {} bytes, and the limit is {MAX_TEXT_BYTES}. Save the conclusion, or split it",
            text.len()
        );
    }
    match redact(&text.replace("\r\n", "\n").replace('\0', "")).trim_start_matches('\u{feff}').trim() {
        "" if text.trim().is_empty() => refuse!("the text is empty; say what should be remembered"),
        "" => refuse!("the text is empty once its <private> part is removed, so nothing was saved"),
        cleaned => Ok(cleaned.to_owned()),
    }
}

/// A title, topic or name as it may be stored. A blank one is none.
pub fn clean_label(field: &str, label: Option<&str>) -> Result<Option<String>> {
    let Some(label) = label else { return Ok(None) };
    if label.len() > MAX_LABEL_BYTES {
        refuse!("the {field} is too long: {} bytes, and the limit is {MAX_LABEL_BYTES}. Shorten it", label.len());
    }
    Ok(Some(one_line(&redact(label), MAX_LABEL_BYTES)).filter(|label| !label.is_empty()))
}
