/// How the scores of the classes become one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Average {
    /// The score of all the classes' predictions, pooled.
    Micro,
    /// The mean score of the classes that have one.
    Macro,
    /// The mean score, with each class weighted by its number of true examples.
    Weighted,
}

/// What is known of one class, from which a metric works out its score.
pub(crate) trait ClassStats: Sized {
    /// The number of true examples.
    fn support(&self) -> f64;

    fn pooled(classes: Vec<Self>) -> Self;
}

impl Average {
    /// The average over the classes. One with no statistics, or whose score is NaN, is left out.
    pub(crate) fn of<T: ClassStats>(
        self,
        classes: Vec<Option<T>>,
        score: impl Fn(&T) -> f64,
    ) -> f64 {
        let classes: Vec<T> = classes.into_iter().flatten().collect();
        if self == Self::Micro && !classes.is_empty() {
            return score(&T::pooled(classes));
        }
        let is_weighted = self == Self::Weighted && classes.iter().any(|it| it.support() > 0.0);
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for class in &classes {
            let (score, weight) = (score(class), if is_weighted { class.support() } else { 1.0 });
            if !score.is_nan() {
                sum += weight * score;
                total_weight += weight;
            }
        }
        sum / total_weight
    }
}

/// An observer's state, with the state that it has for weighted examples.
#[allow(unreachable_pub, reason = "public metrics name its type")]
pub trait Weighs {
    type Weighted: crate::Statistic;
}
