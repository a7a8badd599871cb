//! Samplers pick the parameters of a trial.
//!
//! A sampler answers with a *position* from 0 to 1, and the study turns that into a value, whatever
//! the type, step and scale. The study also moves it away from any point that has been tried.

mod auto;
mod cma_es;
mod gp;
mod grid;
mod nsga2;
mod quasi_random;
mod random;
mod tpe;

pub use auto::Auto;
pub use cma_es::CmaEs;
pub use gp::Gp;
pub use grid::Grid;
pub use nsga2::Nsga2;
pub use quasi_random::QuasiRandom;
pub use random::Random;
pub use tpe::Tpe;

use rand::RngExt;

use crate::seed::{self, Generator};
use crate::{Direction, Distribution, Error, Result, TrialRecord, TrialState};

/// The names that [`by_name`] knows. The first is the default.
pub const NAMES: &[&str] =
    &["auto", "tpe", "gp", "nsga2", "random", "grid", "quasi-random", "cma-es"];

/// The sampler with one of the [`NAMES`], with its default settings.
pub fn by_name(name: &str) -> Result<Box<dyn Sampler>> {
    Ok(match name {
        "auto" => Auto::default().into(),
        "tpe" => Tpe::default().into(),
        "gp" => Gp::default().into(),
        "nsga2" => Nsga2::default().into(),
        "random" => Random::default().into(),
        "grid" => Grid::default().into(),
        "quasi-random" => QuasiRandom::default().into(),
        "cma-es" => CmaEs::default().into(),
        _ => return Err(Error::unknown_name("sampler", name, NAMES)),
    })
}

/// Picks parameters. A study can be resumed exactly if the answer depends on the request alone.
///
/// It holds no lock of the study while it picks, but the threads of one worker take turns with it.
pub trait Sampler: Send {
    /// The position of the requested parameter, from 0 to 1.
    ///
    /// A sampler that picks several parameters together adds the others to the trial's `plan`.
    /// The study then takes them from there, without a call.
    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64;

    /// Its name among the [`NAMES`], by which a stored study goes on with it.
    #[doc(hidden)]
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// For a grid, how many evenly spaced values it takes from a continuous or logarithmic range.
    fn resolution(&self) -> Option<u64> {
        None
    }

    /// Checks the settings, when the study is opened.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl<S: Sampler + 'static> From<S> for Box<dyn Sampler> {
    fn from(sampler: S) -> Self {
        Box::new(sampler)
    }
}

/// A parameter that a trial has asked for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The parameter's name.
    pub name: &'a str,
    /// The values that it can take.
    pub distribution: &'a Distribution,
    /// The trial that asks, with the parameters that it has so far.
    pub trial: &'a TrialRecord,
    /// Every trial of the study, by number.
    pub trials: &'a [TrialRecord],
    /// Whether the study minimizes or maximizes its objective, or the first of several.
    pub direction: Direction,
    /// That of each objective.
    pub directions: &'a [Direction],
    /// The study's seed.
    pub seed: u64,
    /// The trial's index among those that are not retries.
    pub index: usize,
}

impl Request<'_> {
    /// A uniform position that depends only on the seed, the index and the name.
    pub fn uniform(&self) -> f64 {
        self.generator().random()
    }

    /// Whether fewer than `count` trials have told anything. A rejected one tells little.
    fn is_starting(&self, count: usize) -> bool {
        let thirds = |trial: &TrialRecord| {
            if trial.state.counts() { 3 } else { usize::from(trial.state == TrialState::Rejected) }
        };
        let mut told = 0;
        count > 0
            && !self.trials.iter().any(|trial| {
                told += thirds(trial);
                told / 3 >= count
            })
    }

    fn generator(&self) -> Generator {
        seed::generator(self.seed, self.index, self.name)
    }
}

/// A position for a parameter that the trial has not yet asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub(crate) name: String,
    pub(crate) distribution: Distribution,
    pub(crate) position: f64,
}

impl Proposal {
    /// It is used if the trial asks for `name` with the same `distribution`.
    pub fn new(name: &str, distribution: &Distribution, position: f64) -> Self {
        Self { name: name.into(), distribution: distribution.clone(), position }
    }
}

/// Adds all but the first of a joint sample to the plan, and returns the first.
fn plan_the_rest(
    group: &[(&str, &Distribution)],
    positions: &[f64],
    plan: &mut Vec<Proposal>,
) -> f64 {
    let rest = group.iter().zip(positions).skip(1);
    plan.extend(rest.map(|((name, space), &position)| Proposal::new(name, space, position)));
    positions[0]
}
