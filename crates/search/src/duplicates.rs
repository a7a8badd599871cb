//! Keeps a trial from repeating the parameters of another.
//!
//! An objective defines its space as it runs, so all that is known of the space is the tree of the
//! trials' parameters, as in Optuna's `BruteForceSampler`: a node is a parameter, and an edge is a
//! value. A finished trial ends at a leaf. An unfinished one may yet go deeper, so it reserves one
//! leaf below its node.

use std::collections::BTreeMap;

use crate::scale::Scale;
use crate::{Distribution, Param, TrialRecord, TrialState};

/// Which points count as tried.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DuplicateFilter {
    /// Into how many values a grid cuts a range that has no natural ones.
    pub resolution: Option<u64>,
    /// Failures before this trial say nothing about their points: nothing worked then.
    pub failures_from: usize,
}

impl DuplicateFilter {
    /// Whether a new trial is sure to find an untried point.
    pub(crate) fn any_left(self, trials: &[TrialRecord]) -> bool {
        let first = trials
            .iter()
            .rev()
            .filter(|trial| self.counts_as_tried(trial))
            .find_map(|trial| trial.params.first());
        if first
            .is_some_and(|param| DiscreteValues::of(&param.distribution, self.resolution).is_none())
        {
            return true;
        }
        let on_path: Vec<_> = trials.iter().filter(|trial| self.counts_as_tried(trial)).collect();
        self.free_leaves(&on_path, 0) > 0
    }

    /// The value nearest to `position` that leaves `trial` an untried point, if there is one.
    pub(crate) fn nearest_untried(
        self,
        trials: &[TrialRecord],
        trial: &TrialRecord,
        distribution: &Distribution,
        position: f64,
    ) -> f64 {
        let Some(values) = DiscreteValues::of(distribution, self.resolution) else {
            return distribution.scale().raw_at(position);
        };
        let depth = trial.params.len();
        let shares_prefix = |other: &&TrialRecord| {
            let same = |(a, b): (&Param, &Param)| a.raw == b.raw && a.name == b.name;
            other.params.len() > depth && other.params.iter().zip(&trial.params).all(same)
        };
        let on_path =
            trials.iter().filter(shares_prefix).filter(|other| self.counts_as_tried(other));
        let branches = values.group(on_path, depth);
        let is_free = |index: &u64| {
            branches.get(index).is_none_or(|branch| self.free_leaves(branch, depth + 1) > 0)
        };

        let wanted = values.index_at(position);
        let outwards = (0..=branches.len() as u64)
            .flat_map(|distance| [wanted.checked_add(distance), wanted.checked_sub(distance)]);
        let found = outwards.flatten().filter(|&index| index < values.count()).find(is_free);
        values.nth(found.unwrap_or(wanted))
    }

    fn counts_as_tried(self, trial: &TrialRecord) -> bool {
        match trial.state {
            TrialState::Lost => false,
            TrialState::Failed => trial.number >= self.failures_from && !trial.params.is_empty(),
            TrialState::Running if trial.heartbeat.is_some() => true,
            TrialState::Running | TrialState::Waiting => !trial.params.is_empty(),
            TrialState::Complete | TrialState::Pruned | TrialState::Rejected => true,
        }
    }

    /// A lower bound on the free leaves below the node at `depth` that `on_path` lead to.
    fn free_leaves(self, on_path: &[&TrialRecord], depth: usize) -> u64 {
        let Some(param) = on_path.iter().rev().find_map(|trial| trial.params.get(depth)) else {
            return u64::from(on_path.is_empty());
        };
        let Some(values) = DiscreteValues::of(&param.distribution, self.resolution) else {
            return u64::MAX;
        };
        let deeper = on_path.iter().copied().filter(|trial| trial.params.len() > depth);
        let branches = values.group(deeper, depth);
        let unvisited = values.count() - branches.len() as u64;
        let free = (branches.values())
            .map(|branch| self.free_leaves(branch, depth + 1))
            .fold(unvisited, u64::saturating_add);
        let waits_here =
            |trial: &&&TrialRecord| trial.params.len() == depth && !trial.state.is_finished();
        free.saturating_sub(on_path.iter().filter(waits_here).count() as u64)
    }
}

/// The values of a distribution that has finitely many, in order.
enum DiscreteValues {
    All { scale: Scale, count: u64 },
    Grid(Vec<f64>),
}

impl DiscreteValues {
    fn of(distribution: &Distribution, resolution: Option<u64>) -> Option<Self> {
        let scale = distribution.scale();
        match (scale.count(), resolution) {
            (count, Some(points)) if count.is_none_or(|count| scale.log && count > points) => {
                let (first, last) = (scale.position_of(scale.low), scale.position_of(scale.high));
                let position = |point| first + (last - first) * point as f64 / (points - 1) as f64;
                let mut values: Vec<_> = (0..points).map(|i| scale.raw_at(position(i))).collect();
                values.dedup();
                Some(Self::Grid(values))
            }
            (count, _) => count.map(|count| Self::All { scale, count }),
        }
    }

    fn count(&self) -> u64 {
        match self {
            Self::All { count, .. } => *count,
            Self::Grid(values) => values.len() as u64,
        }
    }

    fn nth(&self, index: u64) -> f64 {
        match self {
            Self::All { scale, .. } => scale.nth(index),
            Self::Grid(values) => values[index as usize],
        }
    }

    fn index_at(&self, position: f64) -> u64 {
        match self {
            Self::All { scale, .. } => scale.nearest_index(scale.raw_at(position)),
            Self::Grid(_) => ((position * self.count() as f64) as u64).min(self.count() - 1),
        }
    }

    fn index_of(&self, raw: f64) -> Option<u64> {
        match self {
            Self::All { scale, .. } => scale.snap(raw).map(|raw| scale.nearest_index(raw)),
            Self::Grid(values) => values.iter().position(|&value| value == raw).map(|i| i as u64),
        }
    }

    /// Groups trials by their value at `depth`.
    fn group<'a>(
        &self,
        trials: impl Iterator<Item = &'a TrialRecord>,
        depth: usize,
    ) -> BTreeMap<u64, Vec<&'a TrialRecord>> {
        let mut branches = BTreeMap::<_, Vec<_>>::new();
        for trial in trials {
            if let Some(index) = self.index_of(trial.params[depth].raw) {
                branches.entry(index).or_default().push(trial);
            }
        }
        branches
    }
}
