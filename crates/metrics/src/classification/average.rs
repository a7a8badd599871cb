use super::problem::{Task, bad_option};
use crate::{Problem, Result};

/// How the scores of the classes become one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Average {
    /// The score of all the classes' decisions, pooled.
    Micro,
    /// The mean score of the classes that have one.
    Macro,
    /// The mean score, with each class weighted by its number of true examples.
    Weighted,
}

/// What is known of one class, from which a metric works out its score.
pub(crate) trait Tally: Sized {
    /// The number of true examples.
    fn support(&self) -> f64;

    fn pooled(tallies: Vec<Self>) -> Self;
}

impl Average {
    pub(crate) fn check(chosen: Option<Self>, problem: &Problem) -> Result<()> {
        if chosen.is_some() && problem.task == Task::Binary {
            return bad_option("`average` has no effect, as a binary problem scores class 1 alone");
        }
        Ok(())
    }

    /// The average over the classes. One with no tally, or whose score is NaN, is left out.
    pub(crate) fn of<T: Tally>(self, tallies: Vec<Option<T>>, score: impl Fn(&T) -> f64) -> f64 {
        let tallies: Vec<T> = tallies.into_iter().flatten().collect();
        if self == Self::Micro && !tallies.is_empty() {
            return score(&T::pooled(tallies));
        }
        let is_weighted = self == Self::Weighted && tallies.iter().any(|it| it.support() > 0.0);
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for tally in &tallies {
            let (score, weight) = (score(tally), if is_weighted { tally.support() } else { 1.0 });
            if !score.is_nan() {
                sum += weight * score;
                total_weight += weight;
            }
        }
        sum / total_weight
    }
}
