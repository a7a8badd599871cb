use gradkiln_backend::Tensor;

use crate::{Result, Statistic, Value};

/// The input of most metrics, such as `(predictions, targets)`.
pub(crate) type Pair<'a> = (&'a Tensor, &'a Tensor);

/// A stateless definition: what to observe in a batch, and what value a state gives.
///
/// Accumulating, resetting, merging and saving follow from the [`State`](Self::State), and are done
/// by [`Running`](crate::Running).
///
/// ```
/// use gradkiln_metrics::tch::Tensor;
/// use gradkiln_metrics::{Count, Metric, Result, Running, Sum};
///
/// #[derive(Clone)]
/// struct MeanBias;
///
/// impl Metric for MeanBias {
///     type Input<'a> = (&'a Tensor, &'a Tensor);
///     type State = (Sum, Count);
///     type Value = f64;
///
///     fn observe(&self, (predictions, targets): Self::Input<'_>) -> Result<Self::State> {
///         let errors = predictions.f_sub(targets)?;
///         Ok((Sum::of(&errors)?, Count::new(errors.numel())))
///     }
///
///     fn value(&self, (errors, count): &Self::State) -> Result<f64> {
///         errors.per(count)
///     }
/// }
///
/// let mut bias = Running::new(MeanBias);
/// bias.update((&Tensor::from_slice(&[1.0, 4.0]), &Tensor::from_slice(&[1.0, 1.0])))?;
/// bias.update((&Tensor::from_slice(&[2.0]), &Tensor::from_slice(&[2.0])))?;
/// assert_eq!(bias.compute()?, 1.0);
/// assert_eq!(MeanBias.name(), "mean_bias");
/// # Ok::<(), gradkiln_metrics::Error>(())
/// ```
pub trait Metric: Clone + 'static {
    /// What saved state is checked against, so it must never change. Without one, only the state's
    /// shape and [`layout`](Self::layout) are checked.
    const KEY: &str = "";

    /// One batch, most often `(predictions, targets)`.
    type Input<'a>;

    /// All that the metric needs to remember of the data.
    ///
    /// What it is for a built-in metric may change: write it as `<Mse as Metric>::State`.
    type State: Statistic;

    /// What the metric reports.
    type Value: Value;

    /// The state of one batch. It should not read values from a GPU, which synchronizes with it.
    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State>;

    /// The value of a state, or [`Error::NoData`](crate::Error::NoData) if it holds no example.
    fn value(&self, state: &Self::State) -> Result<Self::Value>;

    /// The name in errors and collections. The default is the type's name in snake case.
    fn name(&self) -> String {
        snake_case(std::any::type_name::<Self>())
    }

    /// The settings that decide the layout of the state, such as a number of bins, in words.
    ///
    /// It is saved with the state, and one with another layout is refused. The default is empty.
    fn layout(&self) -> String {
        String::new()
    }

    /// Names what [`observe`](Self::observe) computes, with every setting that affects it.
    ///
    /// Metrics with equal keys and the same type of state promise equal states, so a collection
    /// observes once for all of them. The default, `None`, shares with no other metric.
    fn sharing_key(&self) -> Option<String> {
        None
    }
}

/// Declares a [`Metric`], whose value is one number unless a type follows that of its state.
///
/// Any settings follow its name. They are the arguments of its `new`, and its formulas see them by name.
macro_rules! scalar_metric {
    ($(#[$doc:meta])* $metric:ident $(($($setting:ident: $kind:ty),+))?, $key:literal, $input:ty => $state:ty, $($rest:tt)+) => {
        $crate::metric::scalar_metric!($(#[$doc])* $metric $(($($setting: $kind),+))?, $key, $input => $state => f64, $($rest)+);
    };
    ($(#[$doc:meta])* $metric:ident, $($rest:tt)+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $metric;

        $crate::metric::scalar_metric!(@impl $metric, Self {}, $($rest)+);
    };
    ($(#[$doc:meta])* $metric:ident($($setting:ident: $kind:ty),+), $($rest:tt)+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $metric {
            $($setting: $kind),+
        }

        impl $metric {
            /// The metric with these settings.
            pub fn new($($setting: $kind),+) -> Self {
                Self { $($setting),+ }
            }
        }

        $crate::metric::scalar_metric!(@impl $metric, Self { $($setting),+ }, $($rest)+);
    };
    (
        @impl $metric:ident, $settings:pat, $key:literal, $input:ty => $state:ty => $reported:ty,
        observe: |$batch:pat_param| $observe:expr,
        value: |$seen:pat_param| $value:expr,
        $(sharing_key: $sharing_key:expr,)?
    ) => {
        #[allow(unused_variables, reason = "a formula need not use each setting")]
        impl $crate::Metric for $metric {
            const KEY: &str = $key;
            type Input<'a> = $input;
            type State = $state;
            type Value = $reported;

            fn observe(&self, $batch: Self::Input<'_>) -> $crate::Result<Self::State> {
                let $settings = *self;
                $observe
            }

            fn value(&self, $seen: &Self::State) -> $crate::Result<$reported> {
                let $settings = *self;
                $value
            }

            $(fn sharing_key(&self) -> Option<String> {
                let $settings = *self;
                $sharing_key
            })?
        }
    };
}
pub(crate) use scalar_metric;

/// The last segment of a type's path, less its generic arguments, in snake case.
fn snake_case(path: &str) -> String {
    let path = path.split_once('<').map_or(path, |(path, _)| path);
    let letters: Vec<char> = path.rsplit_once(':').map_or(path, |(_, name)| name).chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = at > 0
            && letter.is_uppercase()
            && (!letters[at - 1].is_uppercase()
                || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
        if starts_word {
            name.push('_');
        }
        name.extend(letter.to_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn type_names_become_snake_case() {
        assert_eq!(snake_case("a::b::TopKAccuracy"), "top_k_accuracy");
        assert_eq!(snake_case("a::Clipped<b::MeanBias>"), "clipped");
        assert_eq!(snake_case("BLEUScore"), "bleu_score");
        assert_eq!(snake_case("a::R2"), "r2");
    }
}
