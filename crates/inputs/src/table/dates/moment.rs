use jiff::civil::{Date, date};

/// In seconds.
pub(crate) const DAY: f64 = 86_400.0;

/// A date, a time of day, or both, as the local calendar and clock show them.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) date: Option<Date>,
    /// Since midnight.
    pub(crate) seconds: f64,
    /// How many seconds the clock is ahead of UTC. It is 0 if the cell does not say.
    pub(super) offset: f64,
}

impl Moment {
    /// Seconds since 1970, or since midnight for a time alone.
    pub(crate) fn instant(self) -> f64 {
        let midnight = self.date.map_or(0, |day| day.duration_since(date(1970, 1, 1)).as_secs());
        midnight as f64 + self.seconds - self.offset
    }
}
