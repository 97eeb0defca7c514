//! Commands about the store as a whole.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};

use super::Context;
use crate::ops::transfer::{Export, Import};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import memories and messages; repeating it adds nothing
    Import(Import),
    /// Write this project's records to standard output
    Export(Export),
    /// Copy the whole store to a new file, safely while it is in use
    Backup { file: PathBuf },
    /// Show what is stored, and where
    Status,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, home }, remem) = (context, context.open()?);
        match self {
            Self::Import(request) => {
                let report = remem.import(caller, &request)?;
                out.show(&report)?;
                if report.skipped > 0 {
                    bail!(
                        "the rest was kept, and importing again after correcting these adds only them:\n{}",
                        report.problems.join("\n")
                    );
                }
                Ok(())
            }
            Self::Export(request) => {
                let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
                remem.export(caller, &request, &mut stdout)?;
                Ok(stdout.flush()?)
            }
            Self::Backup { file } => {
                remem.store.back_up_to(&file)?;
                out.show_as(
                    &file,
                    format!(
                        "Saved {}. To restore it, close your agents and copy it over {}.\n",
                        file.display(),
                        home.store().display()
                    ),
                )
            }
            Self::Status => out.show(&remem.status(caller)?),
        }
    }
}
