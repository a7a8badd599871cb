//! Binary metrics of `(predictions, labels, groups)`, where a group is a number from 0.

use std::collections::BTreeMap;

use gradkiln_backend::Tensor;

use super::batch::Batch;
use super::invalid_inputs::{InvalidInputs, Predictions, largest_invalid};
use super::problem::{Task, bad_setting};
use super::scores::to_indices;
use crate::metric::scalar_metric;
use crate::numbers::Numbers;
use crate::{Count, Error, Max, Problem};

type Grouped<'a> = (&'a Tensor, &'a Tensor, &'a Tensor);
/// With the largest number that is no group.
type GroupState = (Count, InvalidInputs, Max);

scalar_metric! {
    /// For each of so many groups: the fractions of true positives, false positives, true negatives and false negatives.
    GroupRates(problem: Problem, groups: usize), "group_rates", Grouped<'a> => GroupState => Vec<Vec<f64>>,
    observe: |(predictions, labels, given)| {
        if problem.task != Task::Binary || groups == 0 {
            return bad_setting("it needs a binary problem, and a group");
        }
        let batch = Batch::read(&problem, (predictions, labels))?;
        let (given, _) = Numbers::columns((given, labels), ["groups", "labels"])?;
        let valid = to_indices(&given, 1.0, groups)?;
        let append = |high: &Numbers, low| high.zip_map(low, |a, b| 2.0 * a + b, |a, b| a.f_mul_scalar(2)?.f_add(b));
        let counts = Count::histogram(&append(&append(&valid, &batch.labels)?, &batch.predicted)?, &batch.mask, [groups, 4])?;
        Ok((counts, batch.invalid, largest_invalid(&given, &valid, &batch.mask)?))
    },
    value: |(counts, invalid, stray)| {
        let (has_nan, ()) = (invalid.check(&problem)? == Predictions::HaveNan, counts.require_data()?);
        if stray.get()? != f64::NEG_INFINITY {
            return Err(Error::BadInput(format!("a group is {}, but must be a whole number below {groups}", stray.get()?)));
        }
        let rates = |row: [i64; 4]| [3, 1, 0, 2].map(|at| if has_nan { f64::NAN } else { row[at] as f64 / row.iter().sum::<i64>() as f64 });
        Ok(counts.rows()?.into_iter().map(|row| rates(row).into()).collect())
    },
}

scalar_metric! {
    /// The lowest over the highest of the groups' rates: `demographic_parity` for that of positive
    /// predictions, and `equal_opportunity` for the recall. A group without a rate is left out.
    Fairness(problem: Problem, groups: usize), "fairness", Grouped<'a> => GroupState => BTreeMap<String, f64>,
    observe: |input| GroupRates::new(problem, groups).observe(input),
    value: |state| {
        let all = GroupRates::new(problem, groups).value(state)?;
        let ratio = |rate: fn(&Vec<f64>) -> f64| {
            all.iter().map(rate).fold(f64::NAN, f64::min) / all.iter().map(rate).fold(f64::NAN, f64::max)
        };
        let ratios = [("demographic_parity", ratio(|it| it[0] + it[1])), ("equal_opportunity", ratio(|it| it[0] / (it[0] + it[3])))];
        Ok(ratios.map(|(name, ratio)| (name.to_owned(), ratio)).into())
    },
}
