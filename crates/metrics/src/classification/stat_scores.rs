use super::invalid_inputs::Predictions;
use super::outcomes::{OutcomeCounter, OutcomeState};
use crate::Problem;
use crate::metric::{Pair, scalar_metric};

scalar_metric! {
    /// For each class: its true positives, false positives, true negatives, false negatives and support.
    StatScores(problem: Problem), "stat_scores", Pair<'a> => OutcomeState => Vec<Vec<f64>>,
    observe: |input| OutcomeCounter::new(problem).observe(input),
    value: |state| {
        let (classes, predictions) = OutcomeCounter::new(problem).outcomes(state)?;
        let number = |count: i64| if predictions == Predictions::Valid { count as f64 } else { f64::NAN };
        let counts = classes.iter().map(|it| [it.true_positives, it.false_positives, it.true_negatives, it.false_negatives, it.actual()]);
        Ok(counts.map(|row| row.map(number).into()).collect())
    },
    sharing_key: Some(format!("{:?}", OutcomeCounter::new(problem))),
}
