//! A date as numbers: a trend, and its place in the cycles that training covers.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::numeric::Scale;
use crate::table::dates::{DAY, DateFormat, Moment};

/// The part of a cycle that counts as all of it: seven daily rows span six days.
const COVERAGE: f64 = 0.85;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calendar {
    pub(super) format: DateFormat,
    /// Of the seconds since 1970.
    pub(super) trend: Scale,
    cycles: Vec<Cycle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cycle {
    TimeOfDay,
    Weekday,
    TimeOfYear,
    DayOfMonth,
}

impl Calendar {
    /// `None` if the `moments` are all the same, and no missing cell is there to tell from them.
    pub(super) fn fit(format: DateFormat, moments: &[Moment], has_missing: bool) -> Option<Self> {
        let instants = Vec::from_iter(moments.iter().map(|moment| moment.instant()));
        let span = instants.iter().copied().reduce(f64::max)?
            - instants.iter().copied().reduce(f64::min)?;
        let varies = |cycle: Cycle| {
            moments.iter().any(|&moment| cycle.position(moment) != cycle.position(moments[0]))
        };
        let is_useful = |&cycle: &Cycle| {
            // The weekday of the first of each month varies, and means nothing.
            let is_meant = cycle != Cycle::Weekday || varies(Cycle::DayOfMonth);
            span >= COVERAGE * cycle.days() * DAY && varies(cycle) && is_meant
        };
        let cycles = [Cycle::TimeOfDay, Cycle::Weekday, Cycle::TimeOfYear, Cycle::DayOfMonth];
        let cycles = cycles.into_iter().filter(is_useful).collect();
        (span > 0.0 || has_missing).then(|| Self {
            format,
            trend: Scale::of_input(&instants),
            cycles,
        })
    }

    pub(super) fn width(&self) -> usize {
        1 + self.cycles.iter().map(|cycle| cycle.width()).sum::<usize>()
    }

    /// Writes the inputs that follow the trend.
    pub(super) fn write_cycles(&self, moment: Moment, mut out: &mut [f32]) {
        for &cycle in &self.cycles {
            let position = cycle.position(moment);
            if cycle == Cycle::DayOfMonth {
                out[0] = (2.0 * position - 1.0) as f32;
            } else {
                let (sine, cosine) = (TAU * position).sin_cos();
                (out[0], out[1]) = (sine as f32, cosine as f32);
            }
            out = &mut out[cycle.width()..];
        }
    }
}

impl Cycle {
    fn days(self) -> f64 {
        match self {
            Self::TimeOfDay => 1.0,
            Self::Weekday => 7.0,
            Self::TimeOfYear => 365.0,
            Self::DayOfMonth => 30.0,
        }
    }

    fn width(self) -> usize {
        if self == Self::DayOfMonth { 1 } else { 2 }
    }

    /// From 0 to 1, by the local clock.
    fn position(self, moment: Moment) -> f64 {
        let Some(date) = moment.date.filter(|_| self != Self::TimeOfDay) else {
            return if self == Self::TimeOfDay { moment.seconds / DAY } else { 0.0 };
        };
        let day = f64::from(date.day() - 1);
        match self {
            Self::Weekday => f64::from(date.weekday().to_monday_zero_offset()) / 7.0,
            // By months, so that a leap year moves no date.
            Self::TimeOfYear => (f64::from(date.month() - 1) + day / 31.0) / 12.0,
            _ => day / 30.0,
        }
    }
}
