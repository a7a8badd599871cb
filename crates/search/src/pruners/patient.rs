use super::{Progress, Pruner};
use crate::Result;
use crate::error::require;

/// Prunes a trial that has stopped improving on its own earlier reports.
#[derive(derive_more::Debug)]
#[must_use]
pub struct Patient {
    patience: usize,
    min_delta: f64,
    #[debug(skip)]
    judge: Option<Box<dyn Pruner>>,
}

impl Patient {
    /// It bears so many reports in a row that are worse than the best, and prunes at the next.
    pub fn new(patience: usize) -> Self {
        Self { patience, min_delta: 0.0, judge: None }
    }

    /// By how much a report has to be worse (0).
    pub fn min_delta(self, min_delta: f64) -> Self {
        Self { min_delta, ..self }
    }

    /// Prunes such a trial only if `pruner` would too.
    pub fn then(self, pruner: impl Into<Box<dyn Pruner>>) -> Self {
        Self { judge: Some(pruner.into()), ..self }
    }
}

impl Pruner for Patient {
    fn should_prune(&self, progress: &Progress) -> bool {
        let losses = Vec::from_iter(progress.losses());
        let (earlier, recent) =
            losses.split_at(losses.len().saturating_sub(self.patience).saturating_sub(1));
        let [earlier, recent] =
            [earlier, recent].map(|part| part.iter().flatten().copied().reduce(f64::min));
        earlier.zip(recent).is_some_and(|(earlier, recent)| earlier + self.min_delta < recent)
            && self.judge.as_ref().is_none_or(|judge| judge.should_prune(progress))
    }

    fn check(&self) -> Result<()> {
        require(self.min_delta >= 0.0, "min_delta", self.min_delta, "at least 0")?;
        self.judge.iter().try_for_each(|judge| judge.check())
    }
}
