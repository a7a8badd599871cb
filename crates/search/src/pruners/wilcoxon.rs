use super::{Progress, Pruner};
use crate::error::require;
use crate::options::options;
use crate::{Result, ranking};

/// Past this many differences the statistic is taken to be normal, as in SciPy.
const MAX_EXACT: usize = 50;

options! {
    /// For an objective that is a mean over cases, such as folds, each of which is reported under its own step.
    /// It prunes a trial that Wilcoxon's signed-rank test finds worse than the best trial on the same cases.
    pub struct Wilcoxon {
        /// The one-sided p-value below which it prunes (0.1).
        p_threshold(f64): f64 = 0.1;
        /// The cases that both trials must have reported (2).
        startup_steps(usize): usize = 2;
    }
}

impl Pruner for Wilcoxon {
    fn should_prune(&self, &Progress { trial, trials, direction, .. }: &Progress) -> bool {
        let Some(best) = ranking::best(trials, &[direction]) else { return false };
        let [own, least] = [trial, best]
            .map(|it| direction.loss(it.reports.values().sum::<f64>() / it.reports.len() as f64));
        let shared = trial
            .reports
            .iter()
            .filter_map(|(step, value)| Some(direction.loss(value - best.reports.get(step)?)));
        let differences = Vec::from_iter(shared);
        (own - least).is_finite()
            && own > least
            && differences.len() >= self.startup_steps.max(2)
            && p_value(&differences) < self.p_threshold
    }

    fn check(&self) -> Result<()> {
        require(
            (0.0..=1.0).contains(&self.p_threshold),
            "p_threshold",
            self.p_threshold,
            "from 0 to 1",
        )
    }
}

/// The chance of so large a sum of the positive differences' ranks. A zero gives half of its rank to either side.
fn p_value(differences: &[f64]) -> f64 {
    let mut sizes = Vec::from_iter(differences.iter().map(|it| it.abs()));
    sizes.sort_by(f64::total_cmp);
    // Doubled, so that the mean rank of a tie is whole.
    let rank = |it: &f64| {
        sizes.partition_point(|size| *size < it.abs())
            + sizes.partition_point(|size| *size <= it.abs())
            + 1
    };
    let ranks = Vec::from_iter(differences.iter().filter(|&&it| it != 0.0).map(rank));
    let (found, total) = (
        differences.iter().filter(|&&it| it > 0.0).map(rank).sum::<usize>(),
        ranks.iter().sum::<usize>(),
    );
    if differences.len() > MAX_EXACT {
        let variance = differences.iter().map(|it| (rank(it) as f64).powi(2)).sum::<f64>() / 4.0;
        return libm::erfc((found as f64 - total as f64 / 2.0) / (2.0 * variance).sqrt()) / 2.0;
    }
    let mut chances = vec![0.0; total + 1];
    chances[0] = 1.0;
    for rank in ranks {
        for sum in (0..=total).rev() {
            chances[sum] =
                (chances[sum] + sum.checked_sub(rank).map_or(0.0, |before| chances[before])) / 2.0;
        }
    }
    chances[found..].iter().sum()
}
