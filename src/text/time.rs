//! Instants, and the spellings of them that people type.

use std::{fmt, path::Path, sync::LazyLock};

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime, civil::DateTime, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::period::Period;
use crate::refuse;

/// Milliseconds since 1970, written as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub const DAY: i64 = 86_400_000;

    pub fn now() -> Self {
        Timestamp::now().into()
    }

    /// Now, or just after this instant if the clock is behind it. So an edit is always later than what it edits.
    pub fn next(self) -> Self {
        Self::now().max(Self(self.0 + 1))
    }

    /// Whether this was within the last `milliseconds`. A time in the future is not: the clock has been set back.
    pub fn is_within(self, milliseconds: i64) -> bool {
        (0..milliseconds).contains(&(Self::now().0 - self.0))
    }

    /// Seconds or milliseconds: as seconds, the larger numbers would lie past the year 5000.
    pub fn from_epoch(number: i64) -> Self {
        Self(if number.unsigned_abs() < 100_000_000_000 { number * 1000 } else { number })
    }

    /// When a file was last written.
    pub fn modified(path: &Path) -> Option<Self> {
        Some(Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?.into())
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }

    pub fn local(self) -> ZonedDateTime {
        self.timestamp().to_zoned_datetime(zone())
    }

    /// The day in the user's time zone.
    pub fn date(self) -> String {
        self.local().date().to_string()
    }

    pub fn minute(self) -> String {
        self.local().strftime("%Y-%m-%d %H:%M").to_string()
    }

    /// Reads a written instant. One without a zone is taken as local time, and a day as its start.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(instant) = text.parse::<Timestamp>() {
            return Ok(instant.into());
        }
        let civil = |text: &str| text.parse::<DateTime>().ok();
        let spelled =
            match text.strip_suffix("UTC").or(text.strip_suffix("GMT")).and_then(|rest| civil(rest.trim_end())) {
                Some(time) => time.to_zoned_datetime(TimeZone::UTC).ok(),
                None => civil(&text.replace('/', "-")).and_then(|time| time.to_zoned_datetime(zone()).ok()),
            };
        let epoch = || text.parse().ok().filter(|_| (9..=13).contains(&text.len())).map(Self::from_epoch);
        let spelled = spelled.or_else(|| jiff::fmt::rfc2822::parse(text).ok()).map(|time| time.timestamp().into());
        match spelled.or_else(epoch).or_else(|| Some(Period::exactly(text, &Self::now().local())?.start)) {
            Some(time) => Ok(time),
            None => refuse!(
                "cannot read {:?} as a date; write it like 2026-03-01 or 2026-03-01T10:00:00Z",
                super::clip(text, 60)
            ),
        }
    }
}

/// The user's time zone. Asking jiff for it lists the whole zone database, which takes a third of a hook's time.
fn zone() -> TimeZone {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
        let file =
            std::env::var_os("TZ").map_or("/etc/localtime".into(), |name| Path::new("/usr/share/zoneinfo").join(name));
        std::fs::read(file).ok().and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
    });
    ZONE.clone()
}

impl From<Timestamp> for Time {
    fn from(instant: Timestamp) -> Self {
        Self(instant.as_millisecond())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(out)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Self::parse(&text),
            serde_json::Value::Number(number) => Self::parse(&number.as_f64().unwrap_or(0.0).trunc().to_string()),
            other => Self::parse(&other.to_string()),
        }
        .map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        let spellings = [
            "2026-03-01T10:00:00Z",
            "2026-03-01 12:00:00+02:00",
            "2026-03-01 10:00 UTC",
            "1772359200",
            "1772359200000",
            "Sun, 1 Mar 2026 10:00:00 GMT",
        ];
        for text in spellings {
            assert_eq!(Time::parse(text).unwrap(), Time(1_772_359_200_000), "{text}");
        }
        for text in ["2026/03/01", "1 March 2026", "Mar 1, 2026"] {
            assert_eq!(Time::parse(text).unwrap().date(), "2026-03-01", "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_refused() {
        assert!(Time::parse("01/02/2026").unwrap_err().to_string().contains("2026-03-01"));
    }
}
