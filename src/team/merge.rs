//! Making one memory of the server's copy and a member's.

use std::collections::BTreeSet;

use crate::{memory::revision::Revision, store::record::Record, transfer::Entry};

/// The later edit is what it says, and the other joins its history; the later change of status holds too. Each is dated
/// after what it changed, so clocks decide only between changes that knew nothing of each other.
pub fn merge(server: Entry, member: &Entry) -> Entry {
    let Record { id, created_at, author, .. } = server.record.clone();
    let Record { status, superseded_by, restated_at, .. } =
        if member.record.restated_at > server.record.restated_at { &member.record } else { &server.record }.clone();
    let (mut later, earlier) = if member.record.updated_at > server.record.updated_at {
        (member.clone(), server)
    } else {
        (server, member.clone())
    };
    if later.record.updated_at == earlier.record.updated_at {
        // Saving a memory again adds files without editing it.
        let added: Vec<_> =
            earlier.files.into_iter().filter(|file| later.files.iter().all(|known| known.path != file.path)).collect();
        later.files.extend(added);
        later.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
    let sayings = [&earlier.record, &later.record].map(Revision::of);
    // Saving a memory again can also relabel it, and that must not undo an edit that it knew nothing of.
    let has_said = |history: &[Revision], text: &str| history.iter().any(|old| old.text == text);
    if has_said(&earlier.history, &later.record.text) && !has_said(&later.history, &earlier.record.text) {
        (later.record.text, later.record.editor) = (earlier.record.text, earlier.record.editor);
    }
    let mut history: BTreeSet<_> = later.history.into_iter().chain(earlier.history).collect();
    for said in sayings {
        if !history.iter().chain([&Revision::of(&later.record)]).any(|known| known.says_the_same(&said)) {
            history.insert(said);
        }
    }
    let record = Record { id, created_at, author, status, superseded_by, restated_at, ..later.record };
    Entry { record, history: history.into_iter().collect(), ..later }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        store::record::{Kind, Status},
        text::time::Time,
    };

    fn texts(entry: &Entry) -> BTreeSet<String> {
        entry.history.iter().map(|old| old.text.clone()).chain([entry.record.text.clone()]).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Three machines with wrong clocks edit, relabel, retire, send and receive in any order.
        #[test]
        fn copies_converge_and_no_text_is_lost(steps in prop::collection::vec((0..3usize, 0..5u8, 0..20i64), 0..40)) {
            let (mut server, mut written) = (Entry::default(), BTreeSet::from([String::new()]));
            let mut machines = vec![server.clone(); 3];
            for (number, (who, step, clock)) in steps.into_iter().enumerate() {
                let copy = &mut machines[who];
                match step {
                    0 => {
                        copy.history.push(Revision::of(&copy.record));
                        copy.record.updated_at = Time(clock.max(copy.record.updated_at.0 + 1));
                        copy.record.text = number.to_string();
                        written.insert(number.to_string());
                    }
                    1 => {
                        copy.record.updated_at = Time(clock.max(copy.record.updated_at.0 + 1));
                        copy.record.kind = [Kind::Fix, Kind::Lesson][number % 2];
                    }
                    2 => {
                        copy.record.restated_at = Some(Time(clock.max(copy.record.restated_at.map_or(0, |at| at.0 + 1))));
                        copy.record.status = [Status::Current, Status::Retired][number % 2];
                    }
                    3 => server = merge(server, copy),
                    _ => *copy = merge(server.clone(), copy),
                }
            }
            let server = machines.iter().fold(server, merge);
            prop_assert_eq!(texts(&server), written);
            for copy in &machines {
                for again in [merge(server.clone(), copy), merge(server.clone(), &server)] {
                    prop_assert_eq!((&again.record, &again.history), (&server.record, &server.history));
                }
            }
        }
    }
}
