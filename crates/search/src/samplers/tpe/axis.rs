//! One parameter's positions in all trials, kept from trial to trial.

use crate::{Distribution, TrialRecord};

#[derive(Debug, Clone)]
pub(super) struct Axis {
    pub distribution: Distribution,
    /// By trial number. The position is NaN where a trial has none.
    pub observations: Vec<Observation>,
    /// Each position and the number of its trial, in order.
    pub sorted: Vec<(f64, usize)>,
    /// The trials that lack the parameter, and may yet ask for it.
    pending: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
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
        !self.observations[trial].position.is_nan()
    }

    /// Adds the values of `name` that are new. A value outside the current range is left out.
    pub(super) fn update(&mut self, name: &str, trials: &[TrialRecord]) {
        let scale = self.distribution.scale();
        let mut unseen = std::mem::take(&mut self.pending);
        unseen.extend(self.observations.len()..trials.len());
        self.observations.resize(trials.len(), Observation { position: f64::NAN, cell: 0.0 });
        for number in unseen {
            match trials[number].find(name) {
                Some(param) if (scale.low..=scale.high).contains(&param.raw) => {
                    let position = scale.position_of(param.raw);
                    let place = self.sorted.partition_point(|&other| other < (position, number));
                    self.sorted.insert(place, (position, number));
                    let cell = scale.cell_length(param.raw);
                    self.observations[number] = Observation { position, cell };
                }
                None if !trials[number].state.is_finished() => self.pending.push(number),
                _ => {}
            }
        }
    }
}
