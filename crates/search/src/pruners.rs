//! Pruners stop an unpromising trial early, judging by the values that it [reports](crate::Trial::report).

mod hyperband;
mod median;
mod never;
mod successive_halving;

pub use hyperband::Hyperband;
pub use median::Median;
pub use never::Never;
pub use successive_halving::SuccessiveHalving;

use crate::{Direction, Error, Result, TrialRecord};

/// The names that [`by_name`] knows. The first is the default.
pub const NAMES: &[&str] = &["median", "successive-halving", "hyperband", "none"];

/// The pruner with one of the [`NAMES`], with its default settings.
pub fn by_name(name: &str) -> Result<Box<dyn Pruner>> {
    Ok(match name {
        "median" => Median::default().into(),
        "successive-halving" => SuccessiveHalving::default().into(),
        "hyperband" => Hyperband::default().into(),
        "none" => Never::default().into(),
        _ => return Err(Error::unknown_name("pruner", name, NAMES)),
    })
}

/// Judges a trial after each report.
pub trait Pruner: Send + Sync {
    /// Whether the trial should end now.
    fn should_prune(&self, progress: &Progress) -> bool;

    /// Checks the settings, when the study is opened.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl<P: Pruner + 'static> From<P> for Box<dyn Pruner> {
    fn from(pruner: P) -> Self {
        Box::new(pruner)
    }
}

/// A report that a trial has just made.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The report's step. A trial that went back to a checkpoint may have later ones.
    pub step: u64,
    /// The reported value, which may be NaN.
    pub value: f64,
    /// The trial, with this report.
    pub trial: &'a TrialRecord,
    /// Every trial of the study, by number.
    pub trials: &'a [TrialRecord],
    /// Whether the study minimizes or maximizes.
    pub direction: Direction,
}
