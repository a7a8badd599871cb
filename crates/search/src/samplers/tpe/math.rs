//! The functions in which the sampler spends its time, in forms that the compiler can vectorise.

/// Floats may not be added in another order, so a reduction needs separate accumulators.
const LANES: usize = 16;

/// `ln Σ exp(term)`, to about four digits.
#[inline(always)]
pub(super) fn log_sum_exp(mut terms: Vec<f32>) -> f32 {
    terms.resize(terms.len().next_multiple_of(LANES), f32::MIN);
    let highest = reduce(&terms, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
    let sums = reduce(&terms, 0.0, |sum, term| sum + exp(term - highest));
    highest + sums.iter().sum::<f32>().ln()
}

#[inline(always)]
fn reduce(terms: &[f32], start: f32, add: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let mut lanes = [start; LANES];
    for chunk in terms.as_chunks::<LANES>().0 {
        for (lane, &term) in lanes.iter_mut().zip(chunk) {
            *lane = add(*lane, term);
        }
    }
    lanes
}

/// One instruction, where `f32::max` has to care for NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `exp(x / 256)` by its series, squared eight times, for `x` of at most 0.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let small = larger(x, -40.0) / 256.0;
    (0..8).fold(1.0 + small + 0.5 * small * small, |root, _| root * root)
}

/// The survival function of the standard normal distribution, for `deviations` of at least 0.
/// This is formula 26.2.19 of Abramowitz and Stegun.
#[inline(always)]
pub(super) fn normal_sf(deviations: f32) -> f32 {
    const SERIES: [f32; 7] =
        [5.383e-6, 4.889_06e-5, 3.800_36e-5, 3.277_626e-3, 2.114_101e-2, 4.986_735e-2, 1.0];
    // Further out the result would be subnormal, which is slow.
    let x = if deviations < 8.0 { deviations } else { 8.0 };
    let root = SERIES.into_iter().reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(1.0);
    0.5 / root.powi(16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_sum_exp_is_close_to_the_exact_one() {
        for (count, spacing) in [(1, 0.0), (17, 0.3), (1000, 0.01), (1000, 50.0)] {
            let falls = (0..count).map(|i| -spacing * i as f32);
            let exact = falls.clone().map(|fall| f64::from(fall).exp()).sum::<f64>().ln() - 200.0;
            let quick = log_sum_exp(falls.map(|fall| fall - 200.0).collect());
            assert!((f64::from(quick) - exact).abs() < 2e-4, "{quick} for {exact}");
        }
    }

    #[test]
    fn normal_sf_is_close_to_the_tables() {
        for (deviations, mass) in [(0.0, 0.5), (1.0, 0.158_655), (3.0, 0.001_35), (100.0, 0.0)] {
            assert!((normal_sf(deviations) - mass).abs() < 2e-6, "{deviations}");
        }
    }
}
