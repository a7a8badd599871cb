pub(super) fn mean_and_std(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len().max(1) as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

pub(crate) fn min_and_max(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(min, max): (f64, f64), value| (min.min(value), max.max(value));
    values.fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// Whether the values are equal but for rounding, as 0.3 and 0.1 + 0.2 are.
pub(crate) fn is_constant(values: &[f64]) -> bool {
    let (min, max) = min_and_max(values.iter().copied());
    let (range, size) = (max - min, min.abs().max(max.abs()));
    if range <= 0.0 {
        return true;
    }
    // Large numbers, such as times, may differ in their last digits and mean it.
    if range >= 1e-3 {
        return false;
    }
    let is_f32_rounding = || range <= 4e-7 * size && distinct(values).len() <= 8;
    // What 0.1 + 0.2 - 0.3 leaves has only a few bits, where a truly small quantity has all 53.
    let is_residue = |value: &f64| (value * 2_f64.powi(60)).fract() == 0.0;
    range <= 1e-13 * size || is_f32_rounding() || (size < 1e-12 && values.iter().all(is_residue))
}

/// Pearson's, which is NaN if either side is constant.
pub(crate) fn correlation(pairs: &[(f64, f64)]) -> f64 {
    // Measured from the first pair, equal values are exactly 0, and leave no rounding to correlate.
    let (first_x, first_y) = pairs.first().copied().unwrap_or_default();
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(x, y)| term(x - first_x, y - first_y)).sum::<f64>() / pairs.len() as f64
    };
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let variances = mean(&|x, _| (x - mean_x).powi(2)) * mean(&|_, y| (y - mean_y).powi(2));
    mean(&|x, y| (x - mean_x) * (y - mean_y)) / variances.sqrt()
}

/// Each value once, in ascending order.
pub(crate) fn distinct(values: &[f64]) -> Vec<f64> {
    // Adding zero turns -0 into 0.
    let mut sorted: Vec<_> = values.iter().map(|value| value + 0.0).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    sorted
}
