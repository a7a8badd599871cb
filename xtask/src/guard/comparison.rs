//! When a benchmark's times show a slowdown, and when more of them are needed.

/// The slowdown that is tolerated, however clearly it is measured.
const TOLERANCE: f64 = 1.10;
/// The noise, in standard errors. It is wide since each of many benchmarks is judged many times.
const NOISE: f64 = 6.0;
const PAIRS_TO_PASS: usize = 2;
const PAIRS_TO_FAIL: usize = 16;
const MAX_PAIRS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Passed,
    /// It looks slower than is tolerated, but by less than the noise.
    TooNoisy,
    Slower,
}

/// One benchmark's times, each old one taken back to back with a new one.
pub(super) struct Comparison {
    pub(super) name: String,
    pairs: Vec<(f64, f64)>,
}

/// The logarithm of a ratio or a time.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub(super) value: f64,
    pub(super) standard_error: f64,
}

impl Comparison {
    pub(super) fn new(name: String) -> Self {
        Self { name, pairs: Vec::new() }
    }

    pub(super) fn add(&mut self, old: f64, new: f64) {
        self.pairs.push((old, new));
    }

    pub(super) fn pairs(&self) -> usize {
        self.pairs.len()
    }

    /// The typical old time and new time.
    pub(super) fn times(&self) -> [f64; 2] {
        [self.estimate(|old, _| old), self.estimate(|_, new| new)].map(|time| time.value.exp())
    }

    /// The new time over the old.
    pub(super) fn change(&self) -> Estimate {
        self.estimate(|old, new| new / old)
    }

    /// `None` asks for another pair.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        let pairs = self.pairs();
        if pairs < PAIRS_TO_PASS {
            return None;
        }
        let Estimate { value: change, standard_error } = self.change();
        let excess = change - TOLERANCE.ln();
        if excess.abs() < standard_error && pairs < MAX_PAIRS {
            None
        } else if excess <= 0.0 {
            Some(Verdict::Passed)
        } else if change > NOISE * standard_error && pairs >= PAIRS_TO_FAIL {
            Some(Verdict::Slower)
        } else {
            (pairs >= MAX_PAIRS).then_some(Verdict::TooNoisy)
        }
    }

    /// The 20% trimmed mean, with Tukey and McLaughlin's standard error.
    fn estimate(&self, of_pair: fn(f64, f64) -> f64) -> Estimate {
        let mut values: Vec<f64> = self.pairs.iter().map(|&(a, b)| of_pair(a, b).ln()).collect();
        values.sort_by(f64::total_cmp);
        let cut = values.len() / 5;
        let kept = &values[cut..values.len() - cut];
        let clamped: Vec<f64> =
            values.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();
        let centre = mean(&clamped);
        let squares: f64 = clamped.iter().map(|value| (value - centre).powi(2)).sum();
        let count = kept.len() as f64;
        Estimate { value: mean(kept), standard_error: (squares / count / (count - 1.0)).sqrt() }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[cfg(test)]
impl Comparison {
    /// Takes these ratios of new to old over and over, until it has a verdict.
    pub(super) fn of_ratios(name: &str, old: f64, ratios: &[f64]) -> Self {
        let mut comparison = Self::new(name.into());
        while comparison.verdict().is_none() {
            comparison.add(old, old * ratios[comparison.pairs() % ratios.len()]);
        }
        comparison
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slowdown_beyond_both_the_noise_and_a_tenth_fails() {
        for (ratios, verdict, pairs) in [
            (&[1.0][..], Verdict::Passed, 2),
            (&[0.5], Verdict::Passed, 2),
            (&[1.09], Verdict::Passed, 2),
            (&[1.11], Verdict::Slower, 16),
            (&[2.0, 2.6], Verdict::Slower, 16),
            // One disturbed run neither fails a benchmark nor saves it.
            (&[3.0, 1.0, 1.0, 1.0, 1.0], Verdict::Passed, 5),
            (&[0.4, 1.3, 1.3, 1.3, 1.3, 1.3, 1.3, 1.3], Verdict::Slower, 16),
            (&[2.0, 0.8], Verdict::TooNoisy, 40),
        ] {
            let comparison = Comparison::of_ratios("", 1.0, ratios);
            assert_eq!(
                (comparison.verdict(), comparison.pairs()),
                (Some(verdict), pairs),
                "{ratios:?}"
            );
        }
    }

    #[test]
    fn the_estimate_is_a_trimmed_mean_with_a_winsorised_error() {
        let mut comparison = Comparison::new(String::new());
        for logarithm in [-9.0, 1.0, 2.0, 6.0, 50.0] {
            comparison.add(1.0, f64::exp(logarithm));
        }
        // 1, 1, 2, 6 and 6 lie 26.8 in squares from their mean, and three values are kept.
        let change = comparison.change();
        assert!((change.value - 3.0).abs() < 1e-12);
        assert!((change.standard_error - f64::sqrt(26.8 / 6.0)).abs() < 1e-12);
    }
}
