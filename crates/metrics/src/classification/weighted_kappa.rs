use super::invalid_inputs::{InvalidInputs, Predictions};
use super::problem::bad_setting;
use crate::metric::{Pair, scalar_metric};
use crate::{ConfusionMatrix, Count, Problem};

scalar_metric! {
    /// Cohen's kappa for ordered classes, in which a miss counts as this power of its distance: 1 for
    /// linear weights, and 2 for quadratic ones.
    WeightedKappa(problem: Problem, power: f64), "weighted_kappa", Pair<'a> => (Count, InvalidInputs),
    observe: |input| match problem.is_multiclass() && power > 0.0 {
        true => ConfusionMatrix::new(problem).observe(input),
        false => bad_setting("it needs a multi-class problem, and a power above 0"),
    },
    value: |(counts, invalid)| {
        let (has_nan, ()) = (invalid.check(&problem)? == Predictions::HaveNan, counts.require_data()?);
        let counts = counts.0.to_array()?.mapv(|count| count as f64);
        let [predicted, actual] = [0, 1].map(|axis| counts.sum_axis(crate::ndarray::Axis(axis)));
        let (mut found, mut by_chance) = (0.0, 0.0);
        for ((label, prediction), count) in counts.indexed_iter() {
            let cost = (label.abs_diff(prediction) as f64).powf(power);
            (found, by_chance) = (found + cost * count, by_chance + cost * actual[label] * predicted[prediction]);
        }
        Ok(if has_nan { f64::NAN } else { 1.0 - found * counts.sum() / by_chance })
    },
}
