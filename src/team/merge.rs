//! Making one memory of the server's copy and a member's.

use std::collections::BTreeSet;

use crate::{memory::revision::Revision, store::record::Record, transfer::Entry};

/// The later edit is what it says, and the other joins its history. An edit is always dated after what it edited, so
/// clocks decide only between edits that knew nothing of each other. The status is the server's unless it was `restated`.
pub fn merge(server: Entry, member: &Entry, restated: bool) -> Entry {
    let Record { id, created_at, author, status, superseded_by, .. } = server.record.clone();
    let (status, superseded_by) =
        if restated { (member.record.status, member.record.superseded_by.clone()) } else { (status, superseded_by) };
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
    let (said, mut history) =
        (Revision::of(&earlier.record), later.history.into_iter().chain(earlier.history).collect::<BTreeSet<_>>());
    if !history.iter().chain([&Revision::of(&later.record)]).any(|known| known.says_the_same(&said)) {
        history.insert(said);
    }
    let record = Record { id, created_at, author, status, superseded_by, ..later.record };
    Entry { record, history: history.into_iter().collect(), ..later }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::time::Time;

    fn texts(entry: &Entry) -> BTreeSet<String> {
        entry.history.iter().map(|old| old.text.clone()).chain([entry.record.text.clone()]).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Three machines with wrong clocks edit, send and receive in any order.
        #[test]
        fn copies_converge_and_no_text_is_lost(steps in prop::collection::vec((0..3usize, 0..3u8, 0..20i64), 0..30)) {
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
                    1 => server = merge(server, copy, false),
                    _ => *copy = merge(server.clone(), copy, false),
                }
            }
            let server = machines.iter().fold(server, |server, copy| merge(server, copy, false));
            prop_assert_eq!(texts(&server), written);
            for copy in &machines {
                for again in [merge(server.clone(), copy, false), merge(server.clone(), &server, false)] {
                    prop_assert_eq!((&again.record, &again.history), (&server.record, &server.history));
                }
            }
        }
    }
}
