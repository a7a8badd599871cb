//! What the metrics that score each class have in common. Each adds only its formula.

use super::average::ClassStats;
use crate::{Average, Result};

/// A metric's score for each class in place of their average, from its `per_class` method.
///
/// A class that is ignored, or has no score, gives NaN.
#[derive(Clone, Debug)]
pub struct PerClass<M>(pub(super) M);

pub(super) trait ClassWise {
    type Stats: ClassStats;

    const DEFAULT_AVERAGE: Average = Average::Macro;

    /// The score of one class, or NaN if it has none.
    fn score(&self, stats: &Self::Stats) -> f64;

    /// Checks the metric's own settings.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Makes a [`ClassWise`] struct a metric, alone and inside [`PerClass`].
///
/// Its `average` field is an `Option<Average>`, and its `observer` turns batches into a `$state`
/// and that into statistics for each class.
macro_rules! class_wise_metric {
    ($metric:ident, $key:literal, $state:ty) => {
        const _: () = {
            use gradkiln_backend::Tensor;
            use $crate::classification::average::Weighs;
            use $crate::classification::class_wise::{ClassWise, PerClass};
            use $crate::classification::problem::{Task, bad_setting};
            use $crate::metric::Pair;
            use $crate::{Average, Metric, Result, Weigh};

            impl $metric {
                /// Chooses how the classes' scores become one number.
                #[must_use]
                pub fn average(mut self, average: Average) -> Self {
                    self.average = Some(average);
                    self
                }

                /// Gives each class's score in place of their average.
                pub fn per_class(self) -> PerClass<Self> {
                    PerClass(self)
                }

                fn averaged(
                    &self,
                    classes: Result<Vec<Option<<Self as ClassWise>::Stats>>>,
                ) -> Result<f64> {
                    self.check()?;
                    if self.average.is_some() && self.observer.problem.task == Task::Binary {
                        return bad_setting(
                            "`average` has no effect, as a binary problem scores class 1 alone",
                        );
                    }
                    let average = self.average.unwrap_or(Self::DEFAULT_AVERAGE);
                    Ok(average.of(classes?, |stats| self.score(stats)))
                }

                fn each(
                    &self,
                    classes: Result<Vec<Option<<Self as ClassWise>::Stats>>>,
                ) -> Result<Vec<f64>> {
                    self.check()?;
                    if self.average.is_some() {
                        return bad_setting("`average` has no effect with `per_class`");
                    }
                    Ok(classes?
                        .iter()
                        .map(|it| it.as_ref().map_or(f64::NAN, |it| self.score(it)))
                        .collect())
                }
            }

            impl Weigh for $metric {
                type Weighted = <$state as Weighs>::Weighted;

                fn observe_weighted(
                    &self,
                    input: Pair,
                    weights: &Tensor,
                ) -> Result<Self::Weighted> {
                    self.observer.observe_weighted(input, weights)
                }

                fn weighted_value(&self, state: &Self::Weighted) -> Result<f64> {
                    self.averaged(self.observer.weighted_class_stats(state))
                }
            }

            impl Weigh for PerClass<$metric> {
                type Weighted = <$state as Weighs>::Weighted;

                fn observe_weighted(
                    &self,
                    input: Pair,
                    weights: &Tensor,
                ) -> Result<Self::Weighted> {
                    self.0.observe_weighted(input, weights)
                }

                fn weighted_value(&self, state: &Self::Weighted) -> Result<Vec<f64>> {
                    self.0.each(self.0.observer.weighted_class_stats(state))
                }
            }

            impl Metric for $metric {
                const KEY: &str = $key;
                type Input<'a> = (&'a Tensor, &'a Tensor);
                type State = $state;
                type Value = f64;

                fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
                    self.observer.observe(input)
                }

                fn value(&self, state: &Self::State) -> Result<f64> {
                    self.averaged(self.observer.class_stats(state))
                }

                fn layout(&self) -> String {
                    self.observer.layout()
                }

                fn sharing_key(&self) -> Option<String> {
                    Some(format!("{:?}", self.observer))
                }
            }

            impl Metric for PerClass<$metric> {
                const KEY: &str = $key;
                type Input<'a> = (&'a Tensor, &'a Tensor);
                type State = $state;
                type Value = Vec<f64>;

                fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
                    self.0.observe(input)
                }

                fn value(&self, state: &Self::State) -> Result<Vec<f64>> {
                    self.0.each(self.0.observer.class_stats(state))
                }

                fn name(&self) -> String {
                    self.0.name()
                }

                fn layout(&self) -> String {
                    self.0.layout()
                }

                fn sharing_key(&self) -> Option<String> {
                    self.0.sharing_key()
                }
            }
        };
    };
}

/// Declares a [`class_wise_metric`] that is made from a problem alone.
macro_rules! simple_metric {
    ($(#[$doc:meta])* $metric:ident, $key:literal, $observer:ident, $state:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $metric {
            observer: $observer,
            average: Option<$crate::Average>,
        }

        impl $metric {
            /// The metric for `problem`.
            pub fn new(problem: $crate::Problem) -> Self {
                Self { observer: $observer::new(problem), average: None }
            }
        }

        super::class_wise::class_wise_metric!($metric, $key, $state);
    };
}

pub(super) use {class_wise_metric, simple_metric};
