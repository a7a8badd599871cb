use super::terms::mean_of_terms;

/// The mean Tweedie deviance of this power: 0 is the squared error, 1 Poisson's and 2 the gamma distribution's.
///
/// It is NaN for a value outside the distribution's range.
#[derive(Clone, Copy, Debug, Default)]
pub struct TweedieDeviance(pub f64);

mean_of_terms!(TweedieDeviance, "tweedie_deviance", |&Self(power), y, target| match power {
    0.0 => (y - target).square(),
    1.0 => (target.xlogy(&(target / y)) + y - target) * 2.0,
    2.0 => ((y / target).log() + target / y - 1.0) * 2.0,
    _ => {
        let [first, second] = [1.0 - power, 2.0 - power];
        let own = if power < 0.0 { target.relu() } else { target.shallow_clone() }
            .pow_tensor_scalar(second)
            / (first * second);
        (own - target * y.pow_tensor_scalar(first) / first + y.pow_tensor_scalar(second) / second)
            * 2.0
    }
});
