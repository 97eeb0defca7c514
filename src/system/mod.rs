//! The machine underneath: paths, settings, files, processes and the verified download.

pub mod download;
pub mod error;
pub mod files;
pub mod home;
pub mod host;
pub mod http;
pub mod lines;
pub mod process;
pub mod settings;

use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

/// The version of this build, which every manifest repeats.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// An environment variable, where an empty value counts as unset.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Whether a switch such as `REMEM_OFFLINE=1` is on.
pub fn switch(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

/// Lower-case hexadecimal, as checksums and git ids are written.
pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(content))
}

/// Locks a mutex, whether or not a thread has panicked with it: a server goes on after a bug in one call.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
