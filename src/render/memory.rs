//! Receipts, hits, full records and governance.

use std::fmt::{self, Display, Formatter};

use super::{brief, cautions, gist, label, mention};
use crate::{
    memory::{
        capture::{Captured, Outcome},
        govern::Action,
    },
    ops::{capture::Receipt, govern::Governed, read::Detail, review::Review, search::Results},
    text::{count, indent, one_line},
};

impl Display for Receipt {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Captured { memory, outcome, replaced } = &self.captured;
        let verb = match outcome {
            Outcome::Saved => "saved",
            Outcome::AlreadySaved => "was already saved",
            Outcome::CurrentAgain => "is current again",
        };
        let place = if memory.project == crate::store::record::GLOBAL { "every project" } else { &self.project };
        writeln!(out, "#{} {verb} as a {} for {place}.", memory.id, memory.kind)?;
        replaced.iter().try_for_each(|old| writeln!(out, "{}", mention("Replaces", old, 120)))?;
        if self.redacted {
            writeln!(out, "  Secrets or private text were removed first.")?;
        }
        if let Some(similar) = &self.similar {
            writeln!(out, "{}", mention("Similar to", similar, 160))?;
            writeln!(out, "  If the new one replaces that, save it again with supersedes {}.", similar.id)?;
        }
        Ok(())
    }
}

/// The result of an edit.
impl Display for Captured {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "#{} updated: {}", self.memory.id, gist(&self.memory, 120))?;
        self.replaced.iter().try_for_each(|old| writeln!(out, "{}", mention("Replaces", old, 120)))
    }
}

/// The alternate form, `{:#}`, adds each hit's signals.
impl Display for Results {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for repair in self.repairs.iter().filter(|_| !self.hits.is_empty()) {
            writeln!(out, "No record has \"{}\"; searched for \"{}\" instead.", repair.typed, repair.searched)?;
        }
        for hit in &self.hits {
            let record = &hit.shown.record;
            let title = record.title.as_ref().map(|title| format!(": {}", one_line(title, 90))).unwrap_or_default();
            let alike = if hit.alike > 0 { format!(" (+{} like it)", hit.alike) } else { String::new() };
            writeln!(out, "{}{}{title}{alike}\n  {}", label(record), cautions(&hit.shown), hit.snippet)?;
            if out.alternate() {
                writeln!(out, "  score {:.2} from {}", hit.score, hit.signals)?;
            }
        }
        self.advice.iter().chain(&self.fallback).try_for_each(|note| writeln!(out, "{note}"))
    }
}

impl Display for Detail {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let record = &self.shown.record;
        let title = record.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
        writeln!(out, "{}{}{title}\n{}", label(record), cautions(&self.shown), indent(&record.text))?;
        let files = self.files.iter().map(|file| match self.shown.stale.iter().find(|stale| stale.path == file.path) {
            Some(stale) => format!("{} ({})", file.path, stale.drift),
            None => file.path.clone(),
        });
        let source = [
            ("project", Some(self.shown.project.clone())),
            ("created", Some(record.created_at.minute())),
            ("host", record.host.clone()),
            ("session", self.session.as_ref().map(|session| session.name.clone())),
            ("branch", record.branch.clone()),
            ("commit", record.commit.as_ref().map(|commit| commit.chars().take(12).collect())),
            ("topic", record.topic.clone()),
            ("workstream", record.workstream.clone()),
            ("ref", record.reference.clone()),
            ("files", (!self.files.is_empty()).then(|| files.collect::<Vec<_>>().join(", "))),
        ];
        let source: Vec<String> =
            source.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))).collect();
        writeln!(out, "{}", indent(&format!("-- {}", source.join("; "))))?;
        self.turns.iter().try_for_each(|turn| turn.fmt(out))?;
        for revision in self.history.iter().rev().take(20) {
            writeln!(out, "  Before an edit, from {}: {}", revision.at.minute(), one_line(&revision.text, 600))?;
        }
        for (relation, records) in
            [("Replaced", &self.replaced), ("Before it", &self.before), ("After it", &self.after)]
        {
            records.iter().try_for_each(|other| writeln!(out, "{}", mention(relation, other, 600)))?;
        }
        Ok(())
    }
}

impl Display for Governed {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (done, effect) = match self.action {
            Action::Retire => ("Retired", "Retired records leave recall and can be restored."),
            Action::Restore => ("Restored", "Restored records are current again."),
            Action::Forget => ("Forgot", "Forgetting erases them and their history for good."),
            Action::Pin => ("Pinned", "Pinned memories open every session."),
            Action::Unpin => ("Unpinned", "They stay searchable."),
        };
        let records = count(self.records.len(), "record");
        match self.done {
            true => writeln!(out, "{done} {records}.")?,
            false => writeln!(out, "Preview, nothing changed: would {} {records}. {effect}", self.action)?,
        }
        // What was just erased is not repeated into a transcript.
        let is_erased = self.done && self.action == Action::Forget;
        for record in self.records.iter().take(100) {
            writeln!(
                out,
                "{}{}",
                label(record),
                if is_erased { String::new() } else { format!(": {}", gist(record, 160)) }
            )?;
        }
        if self.records.len() > 100 {
            writeln!(out, "and {} more", self.records.len() - 100)?;
        }
        self.replaced.iter().try_for_each(|old| writeln!(out, "{}", mention("In place of", old, 120)))?;
        if self.action == Action::Forget
            && self.records.iter().all(|record| record.kind == crate::store::record::Kind::Summary)
        {
            writeln!(
                out,
                "A summary's messages stay. To erase them too, forget the session's id, which reading any of them gives."
            )?;
        }
        if self.stays_with_team {
            writeln!(
                out,
                "The project is not shared, so the team keeps its copy. Sharing it again forgets your own memories there too."
            )?;
        }
        if !self.echoes.is_empty() {
            writeln!(out, "These say the same and stay unless they are forgotten too:")?;
        }
        self.echoes.iter().try_for_each(|echo| writeln!(out, "  {}", label(echo)))
    }
}

impl Display for Review {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let duplicates = self
            .duplicates
            .iter()
            .map(|(newer, older)| format!("{}\n{}", brief(newer, 160), mention("Like", older, 160)));
        let sections: [(&str, Vec<String>); 3] = [
            ("Stale: their files have changed", self.stale.iter().map(|shown| brief(shown, 160)).collect()),
            ("Possible duplicates", duplicates.collect()),
            ("Never used, and over a month old", self.never_used.iter().map(|shown| brief(shown, 160)).collect()),
        ];
        if sections.iter().all(|(_, lines)| lines.is_empty()) {
            return writeln!(out, "Nothing needs review.");
        }
        sections
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .try_for_each(|(heading, lines)| writeln!(out, "{heading}\n{}\n", lines.join("\n")))?;
        writeln!(out, "Settle each with `remem review --confirm ID`, `remem edit ID` or `remem retire ID`.")
    }
}
