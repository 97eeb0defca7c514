//! Telling SQLite's failures apart, and putting them into words.

use rusqlite::ErrorCode;

use crate::system::home::Home;

pub fn error_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    matches!(error_code(error), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// An error as the user should read it. SQLite's own words name neither the file nor a way out.
pub fn explain(error: &anyhow::Error, home: &Home) -> String {
    let store = home.store();
    let store = store.display();
    match error_code(error) {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => format!(
            "the store {store} is damaged ({error}) and was left as it is. Move it aside with its -wal and -shm files, then put a backup in its place or start afresh"
        ),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            format!("another process keeps the store {store} locked, so nothing was changed. Try again in a moment")
        }
        Some(ErrorCode::DiskFull) => {
            format!("the disk is full ({error}), so nothing was changed in {store}. Free some space and try again")
        }
        Some(ErrorCode::SystemIoFailure) => format!(
            "cannot read or write {store} ({error}). Check that the disk is not full or failing, then try again"
        ),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            format!(
                "the store {store} is read-only or out of reach ({error}). Make it and its folder writable, or set REMEM_HOME"
            )
        }
        _ => format!("{error:#}"),
    }
}
