//! Commands about the store as a whole.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};

use super::{Context, output};
use crate::{
    ops::transfer::{Export, Import},
    store,
    text::count,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import memories and messages; repeating it adds nothing
    Import(Import),
    /// Write this project's records as JSON Lines, or its memories as Markdown
    Export(Export),
    /// Fetch both models and give every record its vector now
    Embed,
    /// What a server runs in the background. It ends when its standard input closes
    #[command(hide = true)]
    EmbedGently,
    /// What a thorough search leaves running when its model is missing
    #[command(hide = true)]
    FetchModels,
    /// Copy the whole store to a new file, safely while it is in use
    Backup {
        /// The file to write
        file: PathBuf,
    },
    /// Show what is stored, and where
    Status,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, home, .. }, remem) = (context, context.open()?);
        match self {
            Self::Import(request) => {
                let report = remem.import(caller, &request)?;
                out.show(&report)?;
                if report.skipped > 0 {
                    bail!(
                        "these were skipped; importing again after correcting them adds only them:\n{}",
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
            Self::Embed => {
                let embedded = output::with_progress("Embedding {wide_bar} {pos}/{len} ({eta})", |progress| {
                    remem.embed(progress)
                })?;
                out.show_as(
                    &embedded,
                    format!("Embedded {}. Search now goes by meaning too.\n", count(embedded, "record")),
                )
            }
            Self::EmbedGently => {
                let _ = rustix::process::nice(19);
                std::thread::spawn(|| {
                    let _ = io::copy(&mut io::stdin(), &mut io::sink());
                    std::process::exit(0)
                });
                remem.embed_gently().map(drop)
            }
            Self::FetchModels => remem.fetch_due_models(),
            Self::Backup { file } => {
                store::back_up(&remem.store, &file)?;
                out.show_as(
                    &file,
                    format!(
                        "Saved {}. To restore it, close your agents, delete any -wal and -shm files beside {}, and copy it over that.\n",
                        file.display(),
                        home.store().display()
                    ),
                )
            }
            Self::Status => out.show(&remem.status(caller)?),
        }
    }
}
