use super::average::ClassStats;

/// The examples that have one score.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) score: f64,
    pub(crate) negatives: i64,
    pub(crate) positives: i64,
}

/// The negatives and positives of one class at each threshold.
///
/// Equal scores make one step, so the order of the examples cannot matter.
#[derive(Debug)]
pub(crate) struct Curve {
    /// From the highest score down, and none is empty.
    pub(crate) steps: Vec<Step>,
}

impl Curve {
    pub(crate) fn new(steps: impl Iterator<Item = Step>) -> Self {
        let mut steps: Vec<_> = steps.filter(|step| step.negatives + step.positives > 0).collect();
        steps.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
        steps.dedup_by(|step, kept| {
            let is_tie = step.score == kept.score;
            if is_tie {
                kept.negatives += step.negatives;
                kept.positives += step.positives;
            }
            is_tie
        });
        Self { steps }
    }
}

impl ClassStats for Curve {
    fn support(&self) -> f64 {
        self.steps.iter().map(|step| step.positives).sum::<i64>() as f64
    }

    fn pooled(classes: Vec<Self>) -> Self {
        Self::new(classes.into_iter().flat_map(|curve| curve.steps))
    }
}
