//! Dates that are written as one number.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};

use super::moment::{DAY, Moment};
use crate::table::column_names::{ends_in_word, has_word};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum DateUnit {
    Year,
    /// A spreadsheet's days.
    SerialDays,
    /// As in 202010.
    YearMonth,
    /// As in 20201015.
    YearMonthDay,
    UnixSeconds,
    UnixMilliseconds,
}

/// Where each unit has its usual dates. No two overlap, so a column's own numbers show its unit.
const USUAL_RANGES: [(DateUnit, std::ops::Range<f64>); 6] = [
    (DateUnit::Year, 1e3..3e3),
    (DateUnit::SerialDays, 1e4..8e4),
    (DateUnit::YearMonth, 18e4..22e4),
    (DateUnit::YearMonthDay, 18e6..22e6),
    (DateUnit::UnixSeconds, 5e8..4.2e9),
    (DateUnit::UnixMilliseconds, 5e11..4.2e12),
];

impl DateUnit {
    /// The unit in whose usual range all of the `values` lie.
    pub(super) fn shown_by(values: &[f64]) -> Option<Self> {
        let (unit, range) = USUAL_RANGES
            .iter()
            .find(|(_, range)| values.first().is_some_and(|first| range.contains(first)))?;
        values.iter().all(|value| range.contains(value)).then_some(*unit)
    }

    /// The unit of the median, for numbers that are known to be dates though some are unusual.
    pub(super) fn likeliest(values: &[f64]) -> Option<Self> {
        let mut sizes = Vec::from_iter(values.iter().map(|value| value.abs()));
        sizes.sort_unstable_by(f64::total_cmp);
        let median = *sizes.get(sizes.len() / 2)?;
        Self::shown_by(&[median]).or(match median {
            3e7..1e10 => Some(Self::UnixSeconds),
            1e10..1e13 => Some(Self::UnixMilliseconds),
            _ => None,
        })
    }

    pub(super) fn moment(self, value: f64) -> Option<Moment> {
        let after = |start: Date, seconds: f64| {
            let since = SignedDuration::try_from_secs_f64(seconds).ok()?;
            DateTime::from(start).checked_add(since).ok()
        };
        let from_digits = |digits: f64| {
            let whole =
                (value.fract() == 0.0 && (1e7..1e8).contains(&digits)).then_some(digits as i32)?;
            let (year, month, day) = (whole / 10_000, whole / 100 % 100, whole % 100);
            Date::new(year as i16, month as i8, day as i8).ok().map(DateTime::from)
        };
        let (time, milliseconds) = match self {
            Self::Year => (from_digits(value * 1e4 + 101.0), 0.0),
            Self::YearMonth => (from_digits(value * 100.0 + 1.0), 0.0),
            Self::YearMonthDay => (from_digits(value), 0.0),
            Self::SerialDays => (after(date(1899, 12, 30), (value * DAY).round()), 0.0),
            Self::UnixSeconds => (after(date(1970, 1, 1), value), 0.0),
            Self::UnixMilliseconds => {
                (after(date(1970, 1, 1), value.div_euclid(1e3)), value.rem_euclid(1e3))
            }
        };
        let seconds = time?.time().duration_since(Time::midnight()).as_secs_f64();
        Some(Moment {
            date: Some(time?.date()),
            seconds: seconds + milliseconds / 1e3,
            offset: 0.0,
        })
    }
}

/// Whether the name of a column of numbers says that they are dates, and their range agrees.
pub(crate) fn holds_numeric_dates(name: &str, values: &[f64]) -> bool {
    let is_date = has_word(name, &["date", "datetime"]);
    let is_time =
        has_word(name, &["time", "timestamp", "unixtime"]) || ends_in_word(name, &["at", "ts"]);
    (is_date || is_time)
        && match DateUnit::shown_by(values) {
            Some(DateUnit::UnixSeconds | DateUnit::UnixMilliseconds) => true,
            Some(DateUnit::SerialDays | DateUnit::YearMonthDay) => is_date,
            _ => false,
        }
}
