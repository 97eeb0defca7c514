//! How a failure becomes an exit code.

use std::{io, process::ExitCode};

/// A request that was turned down before anything changed. It exits 2, where other failures exit 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// The team server needs a sign-in first. It exits 3.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignedOut(pub String);

/// Returns early with a [`Refused`] error.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::system::error::Refused(format!($($message)*)).into())
    };
}

/// Prints a failure, unless it only means that the reader of our output has gone.
pub fn report(program: &str, error: &anyhow::Error, message: &str) -> ExitCode {
    let closed_pipe = error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe);
    if closed_pipe {
        return ExitCode::SUCCESS;
    }
    eprintln!("{program}: {message}");
    ExitCode::from(match () {
        _ if error.is::<Refused>() => 2,
        _ if error.is::<SignedOut>() => 3,
        _ => 1,
    })
}
