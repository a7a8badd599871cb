use super::terms::mean_of_terms;

/// The mean of `ln(cosh(error))`, over every element.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogCosh;

mean_of_terms!(LogCosh, "log_cosh", |_, y, target| (y - target).logaddexp(&(target - y))
    - std::f64::consts::LN_2);
