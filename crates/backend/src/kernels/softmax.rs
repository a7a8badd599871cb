//! The row operations that attention and cross-entropy share.

use super::simd::Vector;

#[inline(always)]
pub(super) fn largest<V: Vector>(row: &[f32]) -> f32 {
    let mut largest = V::splat(f32::NEG_INFINITY);
    for at in V::steps(row.len()) {
        largest = largest.max(V::load_or(row, at, f32::NEG_INFINITY));
    }
    largest.largest()
}

/// `exp((row - top) * scale)` from `at` on, and zero past the end of the row.
#[inline(always)]
pub(super) fn weights<V: Vector>(row: &[f32], at: usize, top: f32, scale: f32) -> V {
    (V::load_or(row, at, f32::NEG_INFINITY) - V::splat(top)).scale(scale).exp()
}
