//! The rates at each threshold, and the metrics that pick one of those.

use super::class_wise::{ClassWise, class_wise_metric, simple_metric};
use super::curve::Curve;
use super::problem::bad_setting;
use super::ranking::{Ranker, RankingState};
use crate::metric::{Pair, scalar_metric};
use crate::{Average, PredictionKind, Problem, Result, Value};

/// How a class fares if the examples from one score up are taken for it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// That score, as a probability.
    pub threshold: f64,
    /// The fraction of those examples that are of the class.
    pub precision: f64,
    /// The fraction of the class that is among them: the true positive rate.
    pub recall: f64,
    /// The fraction of all other examples that is among them.
    pub false_positive_rate: f64,
}

impl Value for OperatingPoint {
    fn entries(&self, name: &str) -> Vec<(String, f64)> {
        let Self { threshold, precision, recall, false_positive_rate } = *self;
        let fields = [
            ("threshold", threshold),
            ("precision", precision),
            ("recall", recall),
            ("false_positive_rate", false_positive_rate),
        ];
        fields.map(|(field, value)| (format!("{name}/{field}"), value)).into()
    }
}

/// From the highest threshold down, of which the first takes no example.
fn points(curve: &Curve) -> Vec<OperatingPoint> {
    let all = curve
        .steps
        .iter()
        .fold([0.0; 2], |[a, b], step| [a + step.positives as f64, b + step.negatives as f64]);
    let mut points = vec![OperatingPoint {
        threshold: f64::INFINITY,
        precision: 1.0,
        recall: 0.0 / all[0],
        false_positive_rate: 0.0 / all[1],
    }];
    let (mut found, mut wrong) = (0.0, 0.0);
    for step in &curve.steps {
        (found, wrong) = (found + step.positives as f64, wrong + step.negatives as f64);
        let (precision, recall) = (found / (found + wrong), found / all[0]);
        points.push(OperatingPoint {
            threshold: step.score,
            precision,
            recall,
            false_positive_rate: wrong / all[1],
        });
    }
    points
}

scalar_metric! {
    /// Each class's [`OperatingPoint`]s from the highest threshold down: its ROC and precision–recall curves.
    Curves(problem: Problem), "curves", Pair<'a> => RankingState => Vec<Vec<OperatingPoint>>,
    observe: |input| Ranker::new(problem).observe(input),
    value: |state| {
        let mut all = Vec::from_iter(Ranker::new(problem).class_stats(state)?.iter().map(|it| it.as_ref().map_or(Vec::new(), points)));
        let of_logits = all.iter_mut().flatten().filter(|it| problem.predictions == PredictionKind::Logits && it.threshold.is_finite());
        of_logits.for_each(|point| point.threshold = 1.0 / (1.0 + (-point.threshold).exp()));
        Ok(all)
    },
}

/// Declares the metric that is the best `$best` of the thresholds whose `$fixed` is high enough.
macro_rules! best_at {
    ($(#[$doc:meta])* $metric:ident, $key:literal, |$point:ident| $best:expr, $fixed:expr, from $first:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $metric {
            observer: Ranker,
            average: Option<Average>,
            least: f64,
        }

        impl $metric {
            /// The metric for `problem`, where the other rate is at `least` this.
            pub fn new(problem: Problem, least: f64) -> Self {
                Self { observer: Ranker::new(problem), average: None, least }
            }
        }

        impl ClassWise for $metric {
            type Stats = Curve;

            fn score(&self, curve: &Curve) -> f64 {
                let rates = Vec::from_iter(points(curve).iter().skip($first).map(|$point| ($best, $fixed)));
                let best = rates.iter().filter(|it| it.1 >= self.least).map(|it| it.0).fold(0.0, f64::max);
                if rates.iter().any(|it| it.0.is_nan() || it.1.is_nan()) { f64::NAN } else { best }
            }

            fn check(&self) -> Result<()> {
                if (0.0..=1.0).contains(&self.least) { Ok(()) } else { bad_setting("the fixed rate must be from 0 to 1") }
            }
        }

        class_wise_metric!($metric, $key, RankingState);
    };
}

best_at! {
    /// The best precision at a given recall or more.
    PrecisionAtRecall, "precision_at_recall", |it| it.precision, it.recall, from 1
}
best_at! {
    /// The best recall at a given precision or more.
    RecallAtPrecision, "recall_at_precision", |it| it.recall, it.precision, from 1
}
best_at! {
    /// The best recall at a given specificity or more.
    SensitivityAtSpecificity, "sensitivity_at_specificity", |it| it.recall, 1.0 - it.false_positive_rate, from 0
}
best_at! {
    /// The best specificity at a given recall or more.
    SpecificityAtSensitivity, "specificity_at_sensitivity", |it| 1.0 - it.false_positive_rate, it.recall, from 0
}

simple_metric! {
    /// The equal error rate: the mean of both kinds of error, at the threshold where they are nearest.
    Eer, "eer", Ranker, RankingState
}

impl ClassWise for Eer {
    type Stats = Curve;

    fn score(&self, curve: &Curve) -> f64 {
        let errors = points(curve).into_iter().map(|it| [it.false_positive_rate, 1.0 - it.recall]);
        errors
            .min_by(|a, b| (a[0] - a[1]).abs().total_cmp(&(b[0] - b[1]).abs()))
            .map_or(f64::NAN, |[a, b]| a.midpoint(b))
    }
}

simple_metric! {
    /// The mean recall over the logarithm of the false positive rate, from 0.001 to 0.1.
    LogAuc, "log_auc", Ranker, RankingState
}

impl ClassWise for LogAuc {
    type Stats = Curve;

    fn score(&self, curve: &Curve) -> f64 {
        let area = |[before, after]: &[OperatingPoint; 2]| {
            let [start, end] = [before, after].map(|it| it.false_positive_rate);
            let recall = |rate: f64| {
                before.recall + (after.recall - before.recall) * (rate - start) / (end - start)
            };
            let [from, to] = [start, end].map(|rate| rate.clamp(0.001, 0.1));
            if from == to {
                0.0 * after.recall
            } else {
                recall(from).midpoint(recall(to)) * (to / from).log10()
            }
        };
        points(curve).array_windows().map(area).sum::<f64>() / 2.0
    }
}
