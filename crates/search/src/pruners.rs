//! Pruners stop an unpromising trial early, judging by the values that it [reports](crate::Trial::report).

mod hyperband;
mod median;
mod never;
mod patient;
mod percentile;
mod successive_halving;
mod threshold;
mod wilcoxon;

pub use hyperband::Hyperband;
pub use median::Median;
pub use never::Never;
pub use patient::Patient;
pub use percentile::Percentile;
pub use successive_halving::SuccessiveHalving;
pub use threshold::Threshold;
pub use wilcoxon::Wilcoxon;

use crate::{Direction, Error, Result, TrialRecord};

/// The names that [`by_name`] knows. The first is the default.
pub const NAMES: &[&str] = &[
    "median",
    "successive-halving",
    "hyperband",
    "percentile",
    "patient",
    "threshold",
    "wilcoxon",
    "none",
];

/// The pruner with one of the [`NAMES`], with its default settings.
///
/// Some take a setting after a colon: `percentile:10`, `patient:5`, and `threshold:LOW..HIGH` with either bound or both.
pub fn by_name(name: &str) -> Result<Box<dyn Pruner>> {
    fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
        text.trim()
            .parse()
            .map_err(|_| Error::setting("pruner", format!("`{text}`"), "followed by a number"))
    }
    Ok(match name.split_once(':').map_or((name, None), |(name, setting)| (name, Some(setting))) {
        ("median", None) => Median::default().into(),
        ("successive-halving", None) => SuccessiveHalving::default().into(),
        ("hyperband", None) => Hyperband::default().into(),
        ("percentile", percent) => {
            Percentile::default().percentile(percent.map_or(Ok(25.0), number)?).into()
        }
        ("patient", patience) => {
            Patient::new(patience.map_or(Ok(2), number)?).then(Median::default()).into()
        }
        ("threshold", range) => {
            let refusal = || {
                Error::setting(
                    "pruner",
                    format!("`{name}`"),
                    "given bounds, as in `threshold:..2.5`",
                )
            };
            let (lower, upper) =
                range.and_then(|range| range.split_once("..")).ok_or_else(refusal)?;
            let bound =
                |text: &str, none: f64| if text.is_empty() { Ok(none) } else { number(text) };
            Threshold::default()
                .lower(bound(lower, f64::NEG_INFINITY)?)
                .upper(bound(upper, f64::INFINITY)?)
                .into()
        }
        ("wilcoxon", None) => Wilcoxon::default().into(),
        ("none", None) => Never::default().into(),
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

impl Progress<'_> {
    /// Whether this is the first report at or past one of the steps `warmup`, `warmup + interval`, and so on.
    fn is_due(&self, warmup: u64, interval: u64) -> bool {
        let latest_due = self.step.checked_sub(warmup).map(|since| self.step - since % interval);
        latest_due.is_some_and(|due| self.trial.reports.range(due..self.step).next().is_none())
    }

    /// The losses of the trial's reports up to this one. NaN is `None`.
    fn losses(&self) -> impl Iterator<Item = Option<f64>> {
        self.trial
            .reports
            .range(..=self.step)
            .map(|(_, &value)| (!value.is_nan()).then(|| self.direction.loss(value)))
    }
}
