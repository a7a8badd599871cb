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
    /// Of several objectives, it models each and improves the hypervolume.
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
        let leaders = ranking::survivors(request.trials, request.directions, self.max_trials / 2);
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
        let (mut generator, objectives) = (request.generator(), request.directions.len());
        let mut model = |slot: usize, values: &[(&TrialRecord, f64)]| {
            let (points, values): (Vec<_>, Vec<_>) =
                values.iter().map(|(trial, value)| (layout.point_of(trial), *value)).unzip();
            Process::fit(
                &layout.is_choice,
                points,
                &values,
                (slot, objectives) == (0, 1),
                self.fits.slot(slot),
            )
            .map(|process| process.expecting(&running))
        };

        let (count, searched_around) = if objectives == 1 { (10, 5) } else { (100, 15) };
        let leaders = ranking::leaders(request.trials, request.directions, count);
        let feasible = leaders.into_iter().map(|number| &request.trials[number]);
        let feasible = feasible.filter(|it| it.state == TrialState::Complete && it.is_feasible());
        let mut starts = Vec::from_iter(feasible.map(|trial| layout.point_of(trial)));
        let widens = request.index.is_multiple_of(4);
        let of_objectives = (0..objectives)
            .filter(|_| !starts.is_empty())
            .filter_map(|index| model(index, &targets::losses(request, &observed, index)));
        let mut terms = Vec::from_iter(Term::improvement(of_objectives.collect(), &starts, widens));
        for (index, excesses) in targets::constraints(&observed).iter().enumerate() {
            terms.extend(model(objectives + index, excesses).map(Term::feasibility));
        }
        starts.truncate(searched_around);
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
