//! Moving records in and out. Every source is read into [`Entry`] values, and one [`Importer`] stores them.

mod entry;
pub mod export;
mod importer;
pub mod jsonl;

pub use self::{
    entry::Entry,
    importer::{ImportReport, Importer, Projects},
};
