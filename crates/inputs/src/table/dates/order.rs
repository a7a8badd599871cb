//! Whether `03/04/05` has its day, its month or its year first.

use super::written::{Unordered, full_year};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum First {
    Day,
    Month,
    Year,
}

impl First {
    /// The year, month and day.
    pub(super) fn arrange(self, date: Unordered) -> [i16; 3] {
        let [year, month, day] = match (self, date.fields) {
            (Self::Day, [day, month, year]) | (Self::Month, [month, day, year]) => {
                [year, month, day]
            }
            (Self::Year, fields) => fields,
        };
        [if date.has_short_year { full_year(year) } else { year }, month, day]
    }
}

/// What a column's cells show of their order. Each row is the first of its kind.
#[derive(Default)]
pub(super) struct OrderEvidence {
    day_first: Option<usize>,
    month_first: Option<usize>,
    ambiguous: Option<usize>,
    starts_with_year: bool,
    /// Whether a cell cannot be a short year, a month and a day.
    has_year_last: bool,
    /// The values of the first and of the last field, as bits.
    seen: [u128; 2],
}

pub(super) enum Unsettled {
    Ambiguous(usize),
    /// The later row contradicts the earlier.
    Contradictory([usize; 2]),
}

impl OrderEvidence {
    pub(super) fn add(&mut self, row: usize, date: Unordered) {
        let [first, second, last] = date.fields;
        match (first, second) {
            (0 | 32.., _) => self.starts_with_year = true,
            (13.., ..=12) => _ = self.day_first.get_or_insert(row),
            (..=12, 13..) => _ = self.month_first.get_or_insert(row),
            (..=12, _) if first != second => _ = self.ambiguous.get_or_insert(row),
            _ => {}
        }
        self.has_year_last |= !date.has_short_year || second > 12 || !(1..=31).contains(&last);
        self.seen[0] |= 1 << (first % 100);
        self.seen[1] |= 1 << (last % 100);
    }

    /// The order that the cells show, or else the `assumed` one. `None` if it does not matter.
    pub(super) fn settle(&self, assumed: Option<First>) -> Result<Option<First>, Unsettled> {
        // Days take nearly every value up to 31, and years seldom do.
        let [firsts, lasts] = self.seen.map(u128::count_ones);
        let ends_in_days = lasts >= 28 && firsts < 28;
        let is_year_first = self.starts_with_year || ends_in_days || assumed == Some(First::Year);
        if is_year_first && !self.has_year_last {
            return Ok(Some(First::Year));
        }
        let assumed = assumed.filter(|&first| first != First::Year);
        match (self.day_first, self.month_first, self.ambiguous) {
            (Some(a), Some(b), _) => Err(Unsettled::Contradictory([a.min(b), a.max(b)])),
            (Some(_), None, _) => Ok(Some(First::Day)),
            (None, Some(_), _) => Ok(Some(First::Month)),
            (None, None, Some(row)) if assumed.is_none() => Err(Unsettled::Ambiguous(row)),
            _ => Ok(assumed),
        }
    }
}
