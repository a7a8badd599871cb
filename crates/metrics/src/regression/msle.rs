use super::terms::mean_of_terms;

/// The mean squared difference of `ln(1 + x)`, over every element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Msle;

mean_of_terms!(Msle, "msle", |_, y, target| (y.log1p() - target.log1p()).square());
