use super::average::ClassStats;
use super::invalid_inputs::Predictions;
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes};
use crate::Result;

/// How far labels and predictions agree beyond chance.
///
/// Each field is a probability times the squared number of predictions. They are worked out in
/// integers, since each is a difference of large and nearly equal numbers.
pub(super) struct Agreement {
    /// That the two agree, less the chance of it were they independent.
    pub(super) beyond_chance: f64,
    /// That the two would differ were they independent.
    pub(super) chance_disagreement: f64,
    /// That two labels drawn at random differ.
    pub(super) label_spread: f64,
    /// That two predictions drawn at random differ.
    pub(super) prediction_spread: f64,
}

impl Agreement {
    /// `None` if the model diverged. A multi-label problem is pooled into one binary problem.
    pub(super) fn of(counter: &OutcomeCounter, state: &OutcomeState) -> Result<Option<Self>> {
        let (mut classes, predictions) = counter.outcomes(state)?;
        if predictions == Predictions::HaveNan {
            return Ok(None);
        }
        if !counter.problem.is_multiclass() {
            let positive = Outcomes::pooled(classes);
            let negative = Outcomes {
                true_negatives: positive.true_positives,
                false_positives: positive.false_negatives,
                false_negatives: positive.false_positives,
                true_positives: positive.true_negatives,
            };
            classes = vec![negative, positive];
        }
        let dot = |a: fn(&Outcomes) -> i64, b: fn(&Outcomes) -> i64| -> i128 {
            classes.iter().map(|class| i128::from(a(class)) * i128::from(b(class))).sum()
        };
        let pairs = dot(Outcomes::actual, Outcomes::total);
        let agreeing = dot(|class| class.true_positives, Outcomes::total);
        let by_chance = dot(Outcomes::actual, Outcomes::predicted);
        Ok(Some(Self {
            beyond_chance: (agreeing - by_chance) as f64,
            chance_disagreement: (pairs - by_chance) as f64,
            label_spread: (pairs - dot(Outcomes::actual, Outcomes::actual)) as f64,
            prediction_spread: (pairs - dot(Outcomes::predicted, Outcomes::predicted)) as f64,
        }))
    }
}

/// Declares a metric whose value is a function `$score` of the [`Agreement`].
macro_rules! agreement_metric {
    ($(#[$doc:meta])* $metric:ident, $key:literal, $score:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $metric(super::outcomes::OutcomeCounter);

        impl $metric {
            /// The metric for `problem`.
            pub fn new(problem: $crate::Problem) -> Self {
                Self(super::outcomes::OutcomeCounter::new(problem))
            }
        }

        impl $crate::Weigh for $metric {
            type Weighted = <super::outcomes::OutcomeState as super::average::Weighs>::Weighted;

            fn observe_weighted(&self, input: $crate::metric::Pair, weights: &$crate::tch::Tensor) -> $crate::Result<Self::Weighted> {
                self.0.observe_weighted(input, weights)
            }

            fn weighted_value(&self, state: &Self::Weighted) -> $crate::Result<f64> {
                $crate::Metric::value(self, &super::outcomes::OutcomeCounter::as_counts(state)?)
            }
        }

        impl $crate::Metric for $metric {
            const KEY: &str = $key;
            type Input<'a> = (&'a $crate::tch::Tensor, &'a $crate::tch::Tensor);
            type State = super::outcomes::OutcomeState;
            type Value = f64;

            fn observe(&self, input: Self::Input<'_>) -> $crate::Result<Self::State> {
                self.0.observe(input)
            }

            fn value(&self, state: &Self::State) -> $crate::Result<f64> {
                Ok(Agreement::of(&self.0, state)?.map_or(f64::NAN, $score))
            }

            fn sharing_key(&self) -> Option<String> {
                Some(format!("{:?}", self.0))
            }
        }
    };
}

pub(super) use agreement_metric;
