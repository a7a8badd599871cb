//! Maps every distribution to and from the unit interval, so that samplers need no cases.

/// The part of a step by which a value may miss the grid and still be on it. It is Optuna's.
const TOLERANCE: f64 = 1e-8;

/// A valid distribution as numbers.
///
/// A *raw* value is one of those numbers (Optuna's internal representation), and its *position* is where it lies in the unit interval.
/// Each value of a stepped scale owns the cell of half a step to either side.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    pub low: f64,
    pub high: f64,
    pub step: Option<f64>,
    pub log: bool,
}

impl Scale {
    /// How many values there are, unless the scale is continuous.
    pub(crate) fn count(self) -> Option<u64> {
        match self.step {
            Some(step) => Some(((self.high - self.low) / step + TOLERANCE) as u64 + 1),
            None => (self.low == self.high).then_some(1),
        }
    }

    pub(crate) fn nth(self, index: u64) -> f64 {
        let step = self.step.unwrap_or(0.0);
        let raw = self.low + index as f64 * step;
        // A fractional step leaves noise, as in 3 × 0.1 = 0.30000000000000004.
        let digits = 10f64.powi(10 - (step.log10().floor() as i32).max(-12));
        let can_round = step.fract() != 0.0 && raw.abs() * digits < 1e15 && step * digits >= 1e10;
        (if can_round { (raw * digits).round() / digits + 0.0 } else { raw })
            .clamp(self.low, self.high)
    }

    pub(crate) fn last(self) -> f64 {
        self.count().map_or(self.high, |count| self.nth(count - 1))
    }

    /// The index of the value that is nearest to `raw`, on a scale that has a count.
    pub(crate) fn nearest_index(self, raw: f64) -> u64 {
        let last = self.count().map_or(0, |count| count - 1);
        (((raw - self.low) / self.step.unwrap_or(1.0)).round() as u64).min(last)
    }

    /// The scale's own value for `raw`, if it has one.
    pub(crate) fn snap(self, raw: f64) -> Option<f64> {
        let Some(step) = self.step else {
            return (self.low..=self.high).contains(&raw).then_some(raw);
        };
        let nearest = self.nth(self.nearest_index(raw));
        ((nearest - raw).abs() <= TOLERANCE * step).then_some(nearest)
    }

    /// The value whose cell holds `position`. Anything outside the unit interval gives an end.
    pub(crate) fn raw_at(self, position: f64) -> f64 {
        if position.is_nan() || position <= 0.0 {
            return self.low;
        } else if position >= 1.0 {
            return self.last();
        }
        let (start, length) = self.span();
        let transformed = start + position * length;
        let raw = if self.log { transformed.exp() } else { transformed };
        match self.step {
            Some(_) => self.nth(self.nearest_index(raw)),
            None => raw.clamp(self.low, self.high),
        }
    }

    /// The position of `raw` or, if that is out of range, of the nearer end.
    pub(crate) fn position_of(self, raw: f64) -> f64 {
        let (start, length) = self.span();
        let offset = self.transform(raw.clamp(self.low, self.high)) - start;
        if length > 0.0 { (offset / length).clamp(0.0, 1.0) } else { 0.5 }
    }

    /// The length of the cell of `raw` in the unit interval: 0 on a continuous scale.
    pub(crate) fn cell_length(self, raw: f64) -> f64 {
        let Some(step) = self.step else { return 0.0 };
        let cell = self.transform(raw + step / 2.0) - self.transform(raw - step / 2.0);
        let (_, length) = self.span();
        if cell < length { cell / length } else { 1.0 }
    }

    /// Where the cells start and how far they stretch, in the logarithm if the scale has one.
    pub(crate) fn span(self) -> (f64, f64) {
        let margin = self.step.unwrap_or(0.0) / 2.0;
        let start = self.transform(self.low - margin);
        (start, self.transform(self.high + margin) - start)
    }

    fn transform(self, raw: f64) -> f64 {
        if self.log { raw.ln() } else { raw }
    }
}
