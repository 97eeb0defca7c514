//! Stretches of time named in a sentence: "last week", "in March", "3 days ago".

use std::ops::Range;

use anyhow::Result;
use jiff::{Span, ZonedDateTime, civil::Date};

use super::time::Time;

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub start: Time,
    pub end: Time,
}

impl Period {
    pub const ALWAYS: Self = Self { start: Time(i64::MIN), end: Time(i64::MAX) };

    /// The period between two typed bounds. A named day or month counts whole, at either end.
    pub fn between(since: Option<&str>, until: Option<&str>) -> Result<Self> {
        let bound = |text: &str| match Self::exactly(text, &Time::now().local()) {
            Some(period) => Ok(period),
            None => Time::parse(text).map(|time| Self { start: time, end: Time(time.0 + 1) }),
        };
        let [since, until] =
            [since, until].map(|text| text.filter(|text| !text.trim().is_empty()).map_or(Ok(Self::ALWAYS), bound));
        let period = Self { start: since?.start, end: until?.end };
        if period.start >= period.end {
            crate::refuse!("`since` is later than `until`; swap them");
        }
        Ok(period)
    }

    pub fn contains(self, time: Time) -> bool {
        (self.start..self.end).contains(&time)
    }

    /// The period that the whole of `text` names.
    pub fn exactly(text: &str, now: &ZonedDateTime) -> Option<Self> {
        let lowered = text.to_ascii_lowercase();
        let words: Vec<&str> = ["in"].into_iter().chain(split(&lowered).map(|(_, word)| word)).collect();
        let mut readings = [&words[1..], &words[..]].into_iter();
        readings
            .find_map(|words| days_named(words, now.date()).filter(|&(_, used)| used == words.len()))
            .and_then(|(days, _)| Self::of(days, now))
    }

    /// The first period named in `text`, and where its words are.
    pub fn find(text: &str, now: impl Fn() -> ZonedDateTime) -> Option<(Self, Range<usize>)> {
        let lowered = text.to_ascii_lowercase();
        let (offsets, words): (Vec<usize>, Vec<&str>) = split(&lowered).unzip();
        // Most queries name no date, and this pass spares them the look-up of the time zone.
        let first =
            (0..words.len()).find(|&index| days_named(&words[index..], Date::constant(2024, 12, 31)).is_some())?;
        let now = now();
        let (days, used) = days_named(&words[first..], now.date())?;
        let last = first + used - 1;
        Some((Self::of(days, &now)?, offsets[first]..offsets[last] + words[last].len()))
    }

    fn of(days: Range<Date>, now: &ZonedDateTime) -> Option<Self> {
        let midnight = |day: Date| Some(day.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().into());
        Some(Self { start: midnight(days.start)?, end: midnight(days.end)? })
    }
}

fn split(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).trim_end_matches("'s"));
    words.filter(|word| !word.is_empty()).map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// The days that the first words name, and how many words that took.
fn days_named(words: &[&str], today: Date) -> Option<(Range<Date>, usize)> {
    let back = |unit: Unit, times: i64| unit.containing(today.checked_sub(unit.span(times)?).ok()?);
    let recent = |unit: Unit, times: i64| Some(today.checked_sub(unit.span(times)?).ok()?..today.tomorrow().ok()?);
    let word = |index: usize| words.get(index).copied().unwrap_or("");
    let relative = match (word(0), word(1), word(2)) {
        ("today" | "tonight", ..) => back(Unit::Day, 0).zip(Some(1)),
        ("yesterday", ..) => back(Unit::Day, 1).zip(Some(1)),
        ("this", "morning" | "afternoon" | "evening", _) => back(Unit::Day, 0).zip(Some(2)),
        ("last", "night", _) => back(Unit::Day, 1).zip(Some(2)),
        ("this", unit, _) => Unit::named(unit).and_then(|unit| back(unit, 0)).zip(Some(2)),
        ("last" | "on", day, _) if let Some(day) = weekday(day) => {
            today.nth_weekday(-1, day).ok().and_then(|day| Unit::Day.containing(day)).zip(Some(2))
        }
        ("last", unit, _) if let Some(unit) = Unit::named(unit) => back(unit, 1).zip(Some(2)),
        ("past", unit, _) if let Some(unit) = Unit::named(unit) => recent(unit, 1).zip(Some(2)),
        ("last" | "past", times, unit) => {
            Unit::named(unit).zip(number(times)).and_then(|(unit, times)| recent(unit, times)).zip(Some(3))
        }
        (times, unit, "ago") => {
            Unit::named(unit).zip(number(times)).and_then(|(unit, times)| back(unit, times)).zip(Some(3))
        }
        _ => None,
    };
    relative.or_else(|| calendar([word(0), word(1), word(2), word(3)], today))
}

fn calendar(words: [&str; 4], today: Date) -> Option<(Range<Date>, usize)> {
    if let Some(day) =
        Some(words[0]).filter(|word| word.len() == 10).and_then(|word| word.replace('/', "-").parse().ok())
    {
        return Unit::Day.containing(day).zip(Some(1));
    }
    let (unit, month, day, used) = match words {
        [a, b, ..] if let (Some(month), Some(day)) = (month(a), day(b)) => (Unit::Day, month, day, 2),
        [a, b, ..] if let (Some(day), Some(month)) = (day(a), month(b)) => (Unit::Day, month, day, 2),
        [a, "of", b, _] if let (Some(day), Some(month)) = (day(a), month(b)) => (Unit::Day, month, day, 3),
        [a, b, ..] if let (Some(month), Some(_)) = (month(a), year(b)) => (Unit::Month, month, 1, 1),
        ["in" | "during" | "last", a, b, _] if let (Some(month), None) = (month(a), day(b)) => {
            (Unit::Month, month, 1, 2)
        }
        ["in" | "during", a, ..] if year(a).is_some() => (Unit::Year, 1, 1, 1),
        _ => return None,
    };
    match year(words[used]) {
        Some(year) => unit.containing(Date::new(year, month, day).ok()?).zip(Some(used + 1)),
        // Without a year, people mean the last one that has begun.
        None => {
            let mut dates = (0..8).filter_map(|years| Date::new(today.year() - years, month, day).ok());
            unit.containing(dates.find(|&date| date <= today)?).zip(Some(used))
        }
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    fn named(word: &str) -> Option<Self> {
        let units = [("day", Self::Day), ("week", Self::Week), ("month", Self::Month), ("year", Self::Year)];
        units.into_iter().find(|(name, _)| word.trim_end_matches('s') == *name).map(|(_, unit)| unit)
    }

    fn span(self, times: i64) -> Option<Span> {
        match self {
            Self::Day => Span::new().try_days(times),
            Self::Week => Span::new().try_weeks(times),
            Self::Month => Span::new().try_months(times),
            Self::Year => Span::new().try_years(times),
        }
        .ok()
    }

    fn containing(self, day: Date) -> Option<Range<Date>> {
        let first = match self {
            Self::Day => day,
            Self::Week => day.checked_sub(Self::Day.span(day.weekday().to_monday_zero_offset().into())?).ok()?,
            Self::Month => day.first_of_month(),
            Self::Year => day.first_of_year(),
        };
        Some(first..first.checked_add(self.span(1)?).ok()?)
    }
}

fn number(word: &str) -> Option<i64> {
    let names = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let named = (1..).zip(names).find(|&(_, name)| name == word).map(|(number, _)| number);
    named.or((word == "a").then_some(1)).or(word.parse().ok())
}

fn month(word: &str) -> Option<i8> {
    let names = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    (1..).zip(names).find(|&(_, name)| word == name || word == &name[..3]).map(|(month, _)| month)
}

fn weekday(word: &str) -> Option<jiff::civil::Weekday> {
    let names = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    jiff::civil::Weekday::from_monday_zero_offset((0..).zip(names).find(|&(_, name)| name == word)?.0).ok()
}

fn day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1990..2100).contains(year))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wednesday() -> ZonedDateTime {
        "2026-04-15T09:00[UTC]".parse().unwrap()
    }

    #[test]
    fn sentences_name_periods() {
        for (sentence, words, start, end) in [
            ("what did we do yesterday?", "yesterday", "2026-04-14", "2026-04-15"),
            ("the outage last week", "last week", "2026-04-06", "2026-04-13"),
            ("decided in March", "in March", "2026-03-01", "2026-04-01"),
            ("decided in October", "in October", "2025-10-01", "2025-11-01"),
            ("on 7 July, 2023 we met", "7 July, 2023", "2023-07-07", "2023-07-08"),
            ("two days ago", "two days ago", "2026-04-13", "2026-04-14"),
            ("over the past 3 days", "past 3 days", "2026-04-12", "2026-04-16"),
            ("fixed last Friday", "last Friday", "2026-04-10", "2026-04-11"),
            ("releases in 2024", "in 2024", "2024-01-01", "2025-01-01"),
        ] {
            let (period, at) = Period::find(sentence, wednesday).unwrap();
            assert_eq!(
                (&sentence[at], &period.start.to_string()[..10], &period.end.to_string()[..10]),
                (words, start, end)
            );
        }
    }

    #[test]
    fn ordinary_words_are_no_dates() {
        for sentence in ["this may fail", "the last commit", "march through the list", "port 2024"] {
            assert_eq!(Period::find(sentence, wednesday), None, "{sentence}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_found_period_is_never_empty(text in "((last|past|in|of|ago|days|years|feb|29|31st|2024|9999999|é|this) ){0,6}") {
            if let Some((period, at)) = Period::find(&text, wednesday) {
                prop_assert!(period.start < period.end && text.get(at).is_some());
            }
        }
    }
}
