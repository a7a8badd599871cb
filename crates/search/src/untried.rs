//! Keeps trials off the points that others have tried.
//!
//! An objective defines its space as it runs, so all that is known of the space is the tree that
//! the trials' parameters trace: a node is a question, and an edge is an answer. A finished trial
//! ends at a leaf. An unfinished one may yet go deeper, so it reserves one leaf below its node.

use std::collections::BTreeMap;

use crate::scale::Scale;
use crate::{Distribution, Param, TrialRecord, TrialState};

/// Which points count as tried.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Untried {
    /// Into how many values a grid cuts a range that has no natural ones.
    pub resolution: Option<u64>,
    /// Failures before this trial say nothing about their points: nothing worked then.
    pub failures_from: usize,
}

impl Untried {
    /// Whether a new trial is sure to find a point of its own.
    pub(crate) fn any_left(self, trials: &[TrialRecord]) -> bool {
        let visitors: Vec<_> = trials.iter().filter(|trial| self.occupies(trial)).collect();
        self.room(&visitors, 0) > 0
    }

    /// The value nearest to `position` that leaves `trial` an untried point, if there is one.
    pub(crate) fn nearest(
        self,
        trials: &[TrialRecord],
        trial: &TrialRecord,
        distribution: &Distribution,
        position: f64,
    ) -> f64 {
        let Some(answers) = Answers::of(distribution, self.resolution) else {
            return distribution.scale().raw_at(position);
        };
        let depth = trial.params.len();
        let on_the_path = |other: &&TrialRecord| {
            let same = |(a, b): (&Param, &Param)| a.raw == b.raw && a.name == b.name;
            other.params.len() > depth && other.params.iter().zip(&trial.params).all(same)
        };
        let visitors = trials.iter().filter(on_the_path).filter(|other| self.occupies(other));
        let branches = answers.group(visitors, depth);
        let has_room =
            |index: &u64| branches.get(index).is_none_or(|branch| self.room(branch, depth + 1) > 0);

        let wanted = answers.index_at(position);
        let outwards = (0..=branches.len() as u64)
            .flat_map(|distance| [wanted.checked_add(distance), wanted.checked_sub(distance)]);
        let found = outwards.flatten().filter(|&index| index < answers.count()).find(has_room);
        answers.nth(found.unwrap_or(wanted))
    }

    fn occupies(self, trial: &TrialRecord) -> bool {
        match trial.state {
            TrialState::Lost => false,
            TrialState::Failed => trial.number >= self.failures_from && !trial.params.is_empty(),
            TrialState::Running if trial.heartbeat.is_some() => true,
            TrialState::Running | TrialState::Waiting => !trial.params.is_empty(),
            TrialState::Complete | TrialState::Pruned => true,
        }
    }

    /// A lower bound on the free leaves below the node that `visitors` reached in `depth` answers.
    fn room(self, visitors: &[&TrialRecord], depth: usize) -> u64 {
        let Some(question) = visitors.iter().rev().find_map(|trial| trial.params.get(depth)) else {
            return u64::from(visitors.is_empty());
        };
        let Some(answers) = Answers::of(&question.distribution, self.resolution) else {
            return u64::MAX;
        };
        let deeper = visitors.iter().copied().filter(|trial| trial.params.len() > depth);
        let branches = answers.group(deeper, depth);
        let unvisited = answers.count() - branches.len() as u64;
        let room = (branches.values())
            .map(|branch| self.room(branch, depth + 1))
            .fold(unvisited, u64::saturating_add);
        let waits_here =
            |trial: &&&TrialRecord| trial.params.len() == depth && !trial.state.is_finished();
        room.saturating_sub(visitors.iter().filter(waits_here).count() as u64)
    }
}

/// The values of a distribution that has finitely many, in order.
enum Answers {
    All { scale: Scale, count: u64 },
    Grid(Vec<f64>),
}

impl Answers {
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
            Self::All { scale, .. } => scale.member(raw).map(|raw| scale.nearest_index(raw)),
            Self::Grid(values) => values.iter().position(|&value| value == raw).map(|i| i as u64),
        }
    }

    /// Sorts trials by the answer that they gave at `depth`.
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
