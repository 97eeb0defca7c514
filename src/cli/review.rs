//! `remem review`.

use anyhow::Result;

use super::{Context, memory::text_from_editor, output};
use crate::{
    memory::govern::Action,
    ops::{capture::Edit, govern::Govern},
    render::brief,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Command {
    /// Vouch for these memories as they are
    #[arg(long, value_name = "ID", num_args = 1..)]
    confirm: Vec<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, .. }, remem) = (context, context.open()?);
        let confirm = |id: &str| {
            remem.confirm(caller, id).and_then(|memory| out.show_as(&memory, format!("#{} confirmed.\n", memory.id)))
        };
        if !self.confirm.is_empty() {
            return self.confirm.iter().try_for_each(|id| confirm(id));
        }
        let review = remem.review(caller)?;
        out.show(&review)?;
        let mut seen = std::collections::HashSet::new();
        let listed =
            review.stale.iter().chain(review.duplicates.iter().map(|(newer, _)| newer)).chain(&review.never_used);
        for shown in listed.filter(|shown| output::is_interactive() && !out.json && seen.insert(shown.record.key)) {
            let id = shown.record.id.clone();
            match output::ask(&format!("\n{}\n[c]onfirm, [e]dit, [r]etire, [s]kip or [Q]uit?", brief(shown, 600)))?
                .chars()
                .next()
            {
                Some('c') => confirm(&id)?,
                Some('e') => out.show(
                    &remem.edit(caller, &Edit { text: Some(text_from_editor(remem, &id)?), id, ..Edit::default() })?,
                )?,
                Some('r') => {
                    out.show(&remem.govern(caller, &Govern { action: Action::Retire, ids: vec![id], confirm: true })?)?
                }
                Some('s') => {}
                _ => break,
            }
        }
        Ok(())
    }
}
