use super::statistics::{distinct, min_and_max};

/// The limits of 16-bit and 32-bit integers, and the fill values of scientific formats.
const FILL_VALUES: [f32; 8] =
    [32_767.0, 32_768.0, 65_535.0, 2_147_483_648.0, 1e20, 1e30, 9.96921e36, f32::MAX];

/// The values that stand for a missing one, as -9999 does among temperatures: those that look like
/// such a code, and lie far from all that do not.
pub fn missing_codes(values: &[f64]) -> Vec<f64> {
    let (min, max) = min_and_max(values.iter().copied().filter(|&value| !looks_like_code(value)));
    let range = max - min;
    // A price may well be 999, so a positive code has to lie farther out.
    let is_far = |value: f64| match value < 0.0 {
        true => min >= 0.0 || value < min - range || value > max + range,
        false => value > max + 5.0 * range,
    };
    let is_code = |&value: &f64| range > 0.0 && is_far(value) && looks_like_code(value);
    distinct(&Vec::from_iter(values.iter().copied().filter(is_code)))
}

/// Two or more nines, perhaps with a fraction as in -999.9 and -999.25, or a fill value.
fn looks_like_code(value: f64) -> bool {
    let size = value.abs();
    if size < 99.0 {
        return false;
    }
    let next = (size as u64).saturating_add(1);
    let is_near = |fraction: &f64| (size.fract() - fraction).abs() < 2e-3;
    let is_nines =
        next == 10_u64.pow(next.ilog10()) && [0.0, 0.25, 0.9, 0.99, 1.0].iter().any(is_near);
    is_nines || FILL_VALUES.contains(&(size as f32))
}
