mod acquisition;
mod cholesky;
mod descent;
mod layout;
mod process;
mod targets;

use self::acquisition::{Acquisition, Term};
use self::layout::Layout;
use self::process::{Fits, Process};
use super::{Proposal, QuasiRandom, Request, Sampler};
use crate::error::require;
use crate::options::options;
use crate::{Result, TrialRecord, TrialState, ranking};

options! {
    /// Bayesian optimization with a Gaussian process, which needs the fewest trials.
    ///
    /// It has a Matérn kernel with a length for each parameter, and picks the point of the highest expected
    /// improvement. It learns from the trials how the space branches, and models each constraint too.
    /// Of several objectives, each trial improves another random mix (ParEGO).
    pub struct Gp {
        /// It follows a Sobol sequence until this many trials are complete or pruned (8).
        startup_trials(usize): usize = 8;
        /// The most trials that it models (300), as its time grows with their cube. Of more, it takes the
        /// best and the latest.
        max_trials(usize): usize = 300;
    }
    state { fits: Fits }
}

impl Gp {
    /// The finished trials to learn from, by number.
    fn observed<'a>(&self, request: &Request<'a>) -> Vec<&'a TrialRecord> {
        let leaders = ranking::leaders(request.trials, request.directions, self.max_trials / 2);
        let tells = |trial: &&TrialRecord| {
            trial.state.is_finished() && trial.state != TrialState::Lost && !trial.params.is_empty()
        };
        let others = request.trials.iter().rev().filter(|trial| !leaders.contains(&trial.number));
        let all = leaders.iter().map(|&number| &request.trials[number]).chain(others);
        let mut observed = Vec::from_iter(all.filter(tells).take(self.max_trials));
        observed.sort_by_key(|trial| trial.number);
        observed
    }
}

impl Sampler for Gp {
    fn name(&self) -> Option<&'static str> {
        Some("gp")
    }

    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        if request.is_starting(self.startup_trials) {
            return QuasiRandom::default().sample(request, plan);
        }
        let observed = self.observed(request);
        let Some(layout) = Layout::new(request, &observed) else { return request.uniform() };
        let is_running = |trial: &&TrialRecord| {
            trial.state == TrialState::Running
                && trial.number != request.trial.number
                && !trial.params.is_empty()
        };
        let running = Vec::from_iter(
            request
                .trials
                .iter()
                .rev()
                .filter(is_running)
                .take(self.max_trials / 2)
                .map(|trial| layout.point_of(trial)),
        );
        let mut generator = request.generator();
        let mut model = |slot: usize, values: &[(&TrialRecord, f64)]| {
            let (points, values): (Vec<_>, Vec<_>) =
                values.iter().map(|(trial, value)| (layout.point_of(trial), *value)).unzip();
            Process::fit(&layout.is_choice, points, &values, slot == 0, self.fits.slot(slot))
                .map(|process| process.expecting(&running))
        };

        let (losses, mut terms) = (targets::losses(request, &observed, &mut generator), Vec::new());
        let mut feasible = Vec::from_iter(
            losses
                .iter()
                .filter(|(trial, _)| trial.state == TrialState::Complete && trial.is_feasible()),
        );
        feasible.sort_by(|a, b| a.1.total_cmp(&b.1));
        let starts = Vec::from_iter(feasible.iter().map(|(trial, _)| layout.point_of(trial)));
        if !feasible.is_empty() {
            terms.extend(model(0, &losses).map(|process| Term::improvement(process, &starts)));
        }
        for (index, excesses) in targets::constraints(&observed).iter().enumerate() {
            terms.extend(model(index + 1, excesses).map(Term::feasibility));
        }
        if terms.is_empty() {
            return request.uniform();
        }
        layout.propose(
            &Acquisition { layout: &layout, terms }.maximize(&starts, &mut generator),
            plan,
        )
    }

    fn check(&self) -> Result<()> {
        require(self.max_trials >= 4, "max_trials", self.max_trials, "at least 4")
    }
}
