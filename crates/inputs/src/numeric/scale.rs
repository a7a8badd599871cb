use super::compression::Compression;
use super::statistics::{is_constant, mean_and_std};

/// The gain in log-likelihood for each value from which an input is compressed. A log-normal
/// column has it when its logarithm has a deviation of 0.8.
const INPUT_GAIN: f64 = 0.5;

/// A target needs a deviation of 1, as compressing it also changes which errors count.
const TARGET_GAIN: f64 = 0.75;

/// How a column's numbers are standardised: any compression, less the mean, over the deviation.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Scale {
    /// The mean of the training values, after any compression.
    pub mean: f64,
    /// Their standard deviation. It is 1 if they are constant.
    pub std: f64,
    /// What comes first, for a column with long tails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compression: Option<Compression>,
    /// The least that [`restore`](Self::restore) returns: 0 for a target with no negative value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<f64>,
}

impl Scale {
    /// Fits the training values of an input.
    pub fn of_input(values: &[f64]) -> Self {
        Self::with(values, Compression::fit(values, INPUT_GAIN))
    }

    /// Fits the training values of a regression's target.
    pub fn of_target(values: &[f64]) -> Self {
        // With many zeros, as of insurance claims, a typical value is far below the expected one.
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        let compression =
            Compression::fit(values, TARGET_GAIN).filter(|_| zeros * 5 < values.len());
        let floor = values.iter().all(|&value| value >= 0.0).then_some(0.0);
        Self { floor, ..Self::with(values, compression) }
    }

    fn with(values: &[f64], compression: Option<Compression>) -> Self {
        let compressed = compression.map(|c| Vec::from_iter(values.iter().map(|&x| c.apply(x))));
        let (mean, std) = mean_and_std(compressed.as_deref().unwrap_or(values).iter().copied());
        let has_spread = std > 0.0 && !is_constant(values);
        Self { mean, std: if has_spread { std } else { 1.0 }, compression, floor: None }
    }

    /// A value in the column's own units, standardised.
    pub fn apply(&self, value: f64) -> f64 {
        (compress(self.compression, value) - self.mean) / self.std
    }

    /// A standardised value, such as a model's prediction, in the column's own units.
    pub fn restore(&self, standardised: f64) -> f64 {
        let value = standardised * self.std + self.mean;
        let value = self.compression.map_or(value, |compression| compression.invert(value));
        // Unlike `max`, this keeps NaN.
        self.floor.filter(|&floor| value < floor).unwrap_or(value)
    }
}

fn compress(compression: Option<Compression>, value: f64) -> f64 {
    compression.map_or(value, |compression| compression.apply(value))
}
