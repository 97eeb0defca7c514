//! `remem project`.

use anyhow::Result;

use super::Context;
use crate::text::count;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the projects and where they are
    List,
    /// Move everything of one project into another
    Merge {
        /// The project that ends, by name or directory
        source: String,
        /// The project that stays [default: the current one]
        target: Option<String>,
    },
    /// Stop capturing and injecting in a project and its subfolders
    Exclude {
        /// A name or a directory [default: the current project]
        name: Option<String>,
    },
    /// Reverse an exclusion
    Include {
        /// A name or a directory [default: the current project]
        name: Option<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, .. }, remem) = (context, context.open()?);
        let or_here = |name: Option<String>| name.map_or_else(|| caller.clone(), |name| caller.naming(&name));
        match self {
            Self::List => out.list(&remem.projects(caller)?, "No projects yet. One appears with its first memory."),
            Self::Merge { source, target } => {
                let (source, target, moved) = remem.merge_projects(&caller.naming(&source), &or_here(target))?;
                out.show_as(
                    &target,
                    format!("Merged {} into {}: {} moved.\n", source.name, target.name, count(moved, "record")),
                )
            }
            Self::Exclude { name } => {
                let project = remem.set_excluded(&or_here(name), true)?;
                out.show_as(&project, format!("{} is excluded: nothing is captured or injected there. What it holds stays until you forget it.\n", project.name))
            }
            Self::Include { name } => {
                let project = remem.set_excluded(&or_here(name), false)?;
                out.show_as(&project, format!("{} is included again.\n", project.name))
            }
        }
    }
}
