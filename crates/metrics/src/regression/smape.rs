use super::terms::mean_of_terms;

/// The mean of each error over the mean size of its prediction and target, from 0 to 2. 0 / 0 is 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Smape;

mean_of_terms!(Smape, "smape", |_, y, target| (y - target).abs() * 2.0
    / (y.abs() + target.abs()).clamp_min(f64::MIN_POSITIVE));
