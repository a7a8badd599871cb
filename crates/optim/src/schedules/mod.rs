//! Schedules: a factor for each optimizer step, which multiplies every group's learning rate.
//!
//! A schedule has no state. It is a function of the optimizer's step count and reported scores, so
//! it never changes the configured learning rate, and is restored with the optimizer.
//!
//! ```
//! use gradkiln_optim::schedules::{Cosine, Position, Schedule};
//!
//! let schedule = Cosine::new(4).with_warmup(2);
//! assert_eq!([0, 1, 2, 6].map(|step| schedule.factor(Position::at(step))), [0.0, 0.5, 1.0, 0.0]);
//! ```

mod compose;
mod constant;
mod cosine;
mod cyclic;
mod exponential;
mod linear;
mod multi_step;
mod one_cycle;
mod plateau;
mod polynomial;
mod step_decay;
mod tanh;
mod warmup_stable_decay;

use gradkiln_backend::{Catalogue, Float};
use serde::{Deserialize, Serialize};

pub use compose::{Product, Sequence};
pub use constant::Constant;
pub use cosine::Cosine;
pub use cyclic::Cyclic;
pub use exponential::Exponential;
pub use linear::Linear;
pub use multi_step::MultiStep;
pub use one_cycle::OneCycle;
pub use plateau::Plateau;
pub use polynomial::Polynomial;
pub use step_decay::StepDecay;
pub use tanh::Tanh;
pub use warmup_stable_decay::WarmupStableDecay;

use crate::Result;

/// Gives each schedule a `new`, which takes its one option that has no useful default.
macro_rules! constructors {
    ($( $schedule:ident($option:ident: $kind:ty), )*) => {$(
        impl $schedule {
            #[doc = concat!("With this `", stringify!($option), "`, and the defaults otherwise.")]
            pub fn new($option: $kind) -> Self {
                Self::default().$option($option)
            }
        }
    )*};
}

constructors! {
    Cosine(steps: u64),
    Cyclic(step_size_up: u64),
    Linear(steps: u64),
    MultiStep(milestones: Vec<u64>),
    OneCycle(steps: u64),
    Polynomial(steps: u64),
    StepDecay(every: u64),
    Tanh(steps: u64),
    WarmupStableDecay(steps: u64),
}

/// The schedules by name, for configuration files.
pub fn catalogue() -> Catalogue<Box<dyn Schedule>> {
    fn boxed(schedule: impl Schedule) -> Box<dyn Schedule> {
        Box::new(schedule)
    }
    Catalogue::new("schedule")
        .with("constant", Constant::default(), boxed)
        .with("cosine", Cosine::default(), boxed)
        .with("linear", Linear::default(), boxed)
        .with("step", StepDecay::default(), boxed)
        .with("multi-step", MultiStep::default(), boxed)
        .with("exponential", Exponential::default(), boxed)
        .with("polynomial", Polynomial::default(), boxed)
        .with("one-cycle", OneCycle::default(), boxed)
        .with("cyclic", Cyclic::default(), boxed)
        .with("tanh", Tanh::default(), boxed)
        .with("warmup-stable-decay", WarmupStableDecay::default(), boxed)
        .with("plateau", Plateau::default(), boxed)
}

/// The factor on the learning rate at each step. A closure from the step to the factor is one too.
pub trait Schedule: Send + 'static {
    /// The factor for the step at `position`.
    fn factor(&self, position: Position) -> f64;

    /// The optimizer's momentum for that step, if it cycles that too.
    fn momentum(&self, _position: Position) -> Option<f64> {
        None
    }

    /// Refuses options that are out of range, with [`Error::setting`](crate::Error::setting).
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// This schedule for `steps` steps, and then `next` from its own start.
    fn then<Next: Schedule>(self, steps: u64, next: Next) -> Sequence<Self, Next>
    where
        Self: Sized,
    {
        Sequence { first: self, steps, next }
    }

    /// Both factors multiplied.
    fn times<Other: Schedule>(self, other: Other) -> Product<Self, Other>
    where
        Self: Sized,
    {
        Product(self, other)
    }

    /// A rise from 0 to 1 over `steps` steps, and then this schedule from its start.
    fn with_warmup(self, steps: u64) -> Sequence<Linear, Self>
    where
        Self: Sized,
    {
        Linear::new(steps.max(1)).start(0.0).end(1.0).then(steps, self)
    }
}

impl<F: Fn(u64) -> f64 + Send + 'static> Schedule for F {
    fn factor(&self, position: Position) -> f64 {
        self(position.step())
    }
}

impl Schedule for Box<dyn Schedule> {
    fn factor(&self, position: Position) -> f64 {
        (**self).factor(position)
    }

    fn momentum(&self, position: Position) -> Option<f64> {
        (**self).momentum(position)
    }

    fn check(&self) -> Result<()> {
        (**self).check()
    }
}

/// A score that was reported after some number of steps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) steps: u64,
    pub(crate) score: Float,
}

/// How far a schedule has come.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    steps: u64,
    /// The optimizer's step count when this schedule took over.
    start: u64,
    reports: &'a [Report],
}

impl<'a> Position<'a> {
    /// The position after `step` steps, with no scores.
    pub fn at(step: u64) -> Self {
        Self::new(step, &[])
    }

    pub(crate) fn new(steps: u64, reports: &'a [Report]) -> Self {
        Self { steps, start: 0, reports }
    }

    /// The number of steps since this schedule began.
    pub fn step(&self) -> u64 {
        self.steps - self.start
    }

    /// The scores given to [`Optimizer::report`](crate::Optimizer::report) since it began.
    pub fn scores(&self) -> impl Iterator<Item = f64> + use<'a> {
        let start = self.start;
        self.reports.iter().filter(move |report| report.steps >= start).map(|report| report.score.0)
    }

    /// The fraction of `steps` that has passed, at most 1.
    fn progress(&self, steps: u64) -> f64 {
        (self.step() as f64 / steps as f64).min(1.0)
    }
}

/// The value at `fraction` of the way from `start` to `end`.
fn lerp(start: f64, end: f64, fraction: f64) -> f64 {
    start * (1.0 - fraction) + end * fraction
}

/// Half a cosine that rises from 0 to 1 as `fraction` does.
fn cosine_ease(fraction: f64) -> f64 {
    (1.0 - (std::f64::consts::PI * fraction).cos()) / 2.0
}
