use super::statistics::{is_constant, mean_and_std, min_and_max};

/// In fewer values, a long tail may be chance.
const MIN_VALUES: usize = 30;
const SAMPLE_SIZE: usize = 2000;

/// `asinh((value - centre) / width)`: linear near the centre, and a logarithm far from it.
///
/// Without it, a few large values would leave all the others alike after standardising.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Compression {
    /// The value that becomes 0.
    pub centre: f64,
    /// How far from the centre it stays nearly linear.
    pub width: f64,
}

impl Compression {
    /// Inverting more than this would overflow.
    #[doc(hidden)]
    pub const LARGEST: f64 = 300.0;

    /// The one that makes `values` likeliest under a normal distribution, as a Box–Cox transform is
    /// chosen, if it gains at least `min_gain` for each value.
    pub(super) fn fit(values: &[f64], min_gain: f64) -> Option<Self> {
        if values.len() < MIN_VALUES || is_constant(values) {
            return None;
        }
        let sample = sorted_sample(values)?;
        let uncompressed = -mean_and_std(sample.iter().copied()).1.ln();
        let candidates = [0.0, sample[sample.len() / 2]].into_iter().flat_map(|centre| {
            let mut distances = Vec::from_iter(sample.iter().map(|value| (value - centre).abs()));
            distances.retain(|&distance| distance > 0.0);
            distances.sort_unstable_by(f64::total_cmp);
            [0, 10, 50, 80]
                .map(|percent| Self { centre, width: distances[distances.len() * percent / 100] })
        });
        candidates
            .map(|candidate| (candidate.log_likelihood(&sample) - uncompressed, candidate))
            .filter(|(gain, _)| gain.is_finite() && *gain >= min_gain)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, best)| best)
    }

    pub(super) fn apply(self, value: f64) -> f64 {
        ((value - self.centre) / self.width).asinh()
    }

    pub(super) fn invert(self, compressed: f64) -> f64 {
        compressed.clamp(-Self::LARGEST, Self::LARGEST).sinh() * self.width + self.centre
    }

    /// The mean over `sample`, less a constant.
    fn log_likelihood(self, sample: &[f64]) -> f64 {
        let compressed = Vec::from_iter(sample.iter().map(|&value| self.apply(value)));
        let log_slopes = sample.iter().map(|value| -(value - self.centre).hypot(self.width).ln());
        log_slopes.sum::<f64>() / sample.len() as f64 - mean_and_std(compressed.into_iter()).1.ln()
    }
}

/// Some of the values and both extremes, unless there are under four different ones.
fn sorted_sample(values: &[f64]) -> Option<Vec<f64>> {
    // An odd stride keeps clear of rows that alternate.
    let stride = values.len().div_ceil(SAMPLE_SIZE) | 1;
    let (min, max) = min_and_max(values.iter().copied());
    let mut sample = Vec::from_iter(values.iter().copied().step_by(stride).chain([min, max]));
    sample.sort_unstable_by(f64::total_cmp);

    // A value that fills most rows, as a background of zeros does, says nothing about the tails.
    let runs = || sample.chunk_by(|a, b| a == b);
    let distinct = runs().count();
    let longest = (distinct / 10).max(10);
    (distinct >= 4).then(|| runs().flat_map(|run| run.iter().take(longest)).copied().collect())
}
