use crate::metric::{Pair, scalar_metric};
use crate::{Count, Mse, Sum};

scalar_metric! {
    /// The root of the mean squared error, over every element.
    Rmse, "rmse", Pair<'a> => (Sum, Count),
    observe: |input| Mse.observe(input),
    value: |state| Mse.value(state).map(f64::sqrt),
    sharing_key: Mse.sharing_key(),
}

super::terms::weigh_terms!(Rmse, |_, y, target| (y - target).square(), f64::sqrt);
