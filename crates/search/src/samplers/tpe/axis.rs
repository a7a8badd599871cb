//! One parameter's positions in all trials, kept from trial to trial.

use crate::{Distribution, TrialRecord};

#[derive(Debug, Clone)]
pub(super) struct Axis {
    pub distribution: Distribution,
    /// By trial number.
    pub observations: Vec<Option<Observation>>,
    /// The numbers of the trials that have an observation, by position.
    pub sorted: Vec<usize>,
    /// The trials that lack the parameter, and may yet ask for it.
    pending: Vec<usize>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Observation {
    pub position: f64,
    /// The length of the cell that a discrete value stands for.
    pub cell: f64,
}

impl Axis {
    pub(super) fn new(distribution: &Distribution) -> Self {
        let (observations, sorted, pending) = Default::default();
        Self { distribution: distribution.clone(), observations, sorted, pending }
    }

    pub(super) fn has(&self, trial: usize) -> bool {
        self.observations[trial].is_some()
    }

    /// The observation of a trial that [has](Self::has) one.
    pub(super) fn at(&self, trial: usize) -> Observation {
        self.observations[trial].unwrap_or_default()
    }

    /// Adds the values of `name` that are new. A value outside the current range is left out.
    pub(super) fn update(&mut self, name: &str, trials: &[TrialRecord]) {
        let scale = self.distribution.scale();
        let mut unseen = std::mem::take(&mut self.pending);
        unseen.extend(self.observations.len()..trials.len());
        self.observations.resize(trials.len(), None);
        for number in unseen {
            match trials[number].find(name) {
                Some(param) if (scale.low..=scale.high).contains(&param.raw) => {
                    let position = scale.position_of(param.raw);
                    let before =
                        |&other: &usize| (self.at(other).position, other) < (position, number);
                    self.sorted.insert(self.sorted.partition_point(before), number);
                    let cell = scale.cell_length(param.raw);
                    self.observations[number] = Some(Observation { position, cell });
                }
                None if !trials[number].state.is_finished() => self.pending.push(number),
                _ => {}
            }
        }
    }
}
