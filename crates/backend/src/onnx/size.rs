//! Whole numbers that depend on the batch size and the length.
//!
//! Rust code reads a size as a plain number, so one trace cannot tell it from a constant. Several can.

use std::ops::{Add, Sub};

/// The coefficients of 1, the batch size, the length, and their product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Size(pub(super) [i64; 4]);

impl Size {
    pub(super) const BATCH: Self = Self([0, 1, 0, 0]);
    pub(super) const LENGTH: Self = Self([0, 0, 1, 0]);

    pub(super) fn fixed(self) -> Option<i64> {
        matches!(self.0, [_, 0, 0, 0]).then_some(self.0[0])
    }

    fn at(self, [batch, length]: [i64; 2]) -> i64 {
        self.0.iter().zip([1, batch, length, batch * length]).map(|(a, b)| a * b).sum()
    }
}

impl From<i64> for Size {
    fn from(value: i64) -> Self {
        Self([value, 0, 0, 0])
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|term| self.0[term] + other.0[term]))
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|term| self.0[term] - other.0[term]))
    }
}

/// The batch size and the length of each trace. The last one only tests what the others give.
pub(super) struct Probes(pub(super) Vec<[i64; 2]>);

impl Probes {
    pub(super) fn new(longest: Option<i64>) -> Self {
        let Some(longest) = longest else { return Self(vec![[2, 0], [3, 0], [5, 0]]) };
        let [short, long] = [longest / 3, 2 * longest / 3];
        Self(vec![[2, short], [3, short], [2, long], [3, long], [5, longest]])
    }

    /// The size that has these `values` in the traces, if there is one.
    pub(super) fn fit(&self, values: &[i64]) -> Option<Size> {
        if values.iter().all(|value| *value == values[0]) {
            return Some(values[0].into());
        } else if values.iter().any(|value| value.unsigned_abs() > 1 << 40) {
            return None;
        }
        let line = |first: usize| {
            let slope = values[first + 1] - values[first];
            [values[first] - slope * self.0[first][0], slope]
        };
        let [constant, batch] = line(0);
        let size = match self.0[..] {
            [[_, short], _, [_, long], _, _] => {
                let [length, both] = [0, 1].map(|at| (line(2)[at] - line(0)[at]) / (long - short));
                Size([constant - length * short, batch - both * short, length, both])
            }
            _ => Size([constant, batch, 0, 0]),
        };
        self.0.iter().zip(values).all(|(probe, value)| size.at(*probe) == *value).then_some(size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_sums_and_products_and_nothing_else() {
        let probes = Probes::new(Some(37));
        let fit = |size: fn(i64, i64) -> i64| {
            probes.fit(&Vec::from_iter(probes.0.iter().map(|&[batch, length]| size(batch, length))))
        };
        assert_eq!(fit(|_, _| i64::MAX), Some(i64::MAX.into()));
        assert_eq!(fit(|batch, length| 4 * batch * (length - 1) + 7), Some(Size([7, -4, 0, 4])));
        assert_eq!(fit(|_, length| length / 4), None);
        assert_eq!(fit(|_, length| length * length), None);
        assert_eq!(fit(|batch, _| batch.min(4)), None);
    }
}
