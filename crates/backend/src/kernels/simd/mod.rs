//! The vector type that every kernel is written for, once.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub(super) mod choice;
#[cfg(test)]
mod emulated;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(test)]
mod tests;

use std::iter::StepBy;
use std::ops::{Add, Div, Mul, Range, Sub};

/// The side of the square that [`Vector::transpose`] turns.
pub(super) const SQUARE: usize = 8;

/// Adjacent floats in a register.
///
/// Only [`choice`] can name an implementation, and it does so after asking the processor. That is
/// why these methods are safe. They become instructions only when inlined into [`run`](Self::run).
pub(super) trait Vector:
    'static + Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const LANES: usize;
    /// The vectors across one tile of a matrix product, which the number of registers decides.
    const TILE_VECTORS: usize;
    /// Whether [`add_term`](Self::add_term) takes each float for a pair of `bf16`.
    const IS_PAIRED: bool = false;
    /// Such a vector, if these instructions have one. Use it only where the processor
    /// [multiplies pairs](crate::vector_unit::multiplies_pairs).
    type Paired: Vector;

    /// Compiles `body`, which has to be `#[inline(always)]`, for these instructions.
    fn run<R>(body: impl FnOnce() -> R) -> R;

    fn splat(value: f32) -> Self;

    /// # Safety
    /// `LANES` floats at `from` must be readable.
    unsafe fn read(from: *const f32) -> Self;

    /// # Safety
    /// `LANES` floats at `to` must be writable.
    unsafe fn write(self, to: *mut f32);

    /// The floats of a slice that is shorter than a vector, and then `fill`.
    fn read_few(from: &[f32], fill: f32) -> Self;

    /// Fills a slice that is shorter than a vector.
    fn write_few(self, to: &mut [f32]);

    /// # Safety
    /// Both must point at `SQUARE` rows of `SQUARE` floats, with these strides.
    unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize);

    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// The larger of the two, or `other` if either is NaN.
    fn max(self, other: Self) -> Self;

    fn abs(self) -> Self;

    fn if_less(self, other: Self, yes: Self, no: Self) -> Self;

    fn if_equal(self, other: Self, yes: Self, no: Self) -> Self;

    /// Moves the lowest bits of each float into its exponent.
    fn low_bits_as_exponent(self) -> Self;

    /// The `bf16` in the low 16 bits of each float.
    fn low_half(self) -> Self;

    /// The `bf16` in the high 16 bits.
    fn high_half(self) -> Self;

    fn sum(self) -> f32;

    fn largest(self) -> f32;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    /// One term of a matrix product.
    #[inline(always)]
    fn add_term(self, left: Self, right: Self) -> Self {
        left.mul_add(right, self)
    }

    /// Where the vectors that cover `len` floats start.
    #[inline(always)]
    fn steps(len: usize) -> StepBy<Range<usize>> {
        (0..len).step_by(Self::LANES)
    }

    /// The floats from `at` on. Lanes past the end of `values` hold `fill`.
    #[inline(always)]
    fn load_or(values: &[f32], at: usize, fill: f32) -> Self {
        if holds_vector::<Self>(values, at) {
            // SAFETY: that was checked.
            return unsafe { Self::read(values.as_ptr().add(at)) };
        }
        Self::read_few(&values[at..], fill)
    }

    #[inline(always)]
    fn load(values: &[f32], at: usize) -> Self {
        Self::load_or(values, at, 0.0)
    }

    /// Writes from `at` on, as many lanes as fit.
    #[inline(always)]
    fn store(self, values: &mut [f32], at: usize) {
        if holds_vector::<Self>(values, at) {
            // SAFETY: that was checked.
            return unsafe { self.write(values.as_mut_ptr().add(at)) };
        }
        self.write_few(&mut values[at..]);
    }

    #[inline(always)]
    fn add_into(self, values: &mut [f32], at: usize) {
        (Self::load(values, at) + self).store(values, at);
    }

    /// `self * factor + addend`, for a constant factor.
    #[inline(always)]
    fn scale_add(self, factor: f32, addend: Self) -> Self {
        self.mul_add(Self::splat(factor), addend)
    }

    #[inline(always)]
    fn scale(self, factor: f32) -> Self {
        self * Self::splat(factor)
    }

    /// Keeps NaN, as libtorch does.
    #[inline(always)]
    fn relu(self) -> Self {
        Self::zero().max(self)
    }

    /// The polynomial with these coefficients, the highest power's first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        // Every other coefficient goes to a second sum, which halves the chain of waiting.
        let square = self * self;
        let mut halves = [Self::splat(coefficients[0]), Self::splat(coefficients[1])];
        for (index, &coefficient) in coefficients.iter().enumerate().skip(2) {
            halves[index % 2] = halves[index % 2].mul_add(square, Self::splat(coefficient));
        }
        halves[N % 2].mul_add(self, halves[1 - N % 2])
    }

    /// The exponential of a number up to about zero.
    #[inline(always)]
    fn exp(self) -> Self {
        // Smaller results count for nothing beside 1, and would lead to slow subnormal products.
        const MIN: f32 = -60.0;
        // Adding 1.5 × 2²³ rounds to a whole number, and 127 is the bias of an exponent.
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
        // The first part has so few bits that its multiples are exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
        const TAYLOR: [f32; 8] =
            [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

        let rounded = self.scale_add(std::f32::consts::LOG2_E, Self::splat(ROUNDER));
        let twos = rounded - Self::splat(ROUNDER);
        let rest = twos.scale_add(-LN_2[1], twos.scale_add(-LN_2[0], self));
        let power = rest.polynomial(TAYLOR) * rounded.low_bits_as_exponent();
        self.if_less(Self::splat(MIN), Self::zero(), power)
    }
}

/// One comparison in a loop, as the limit is the same throughout.
#[inline(always)]
fn holds_vector<V: Vector>(values: &[f32], at: usize) -> bool {
    at < values.len().saturating_sub(V::LANES - 1)
}

/// Implements methods that are each one expression of intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($(fn $name:ident $arguments:tt -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $arguments -> $result {
            // SAFETY: the processor has these instructions, as `Vector` explains, and a mask keeps
            // each access within its slice.
            unsafe { $body }
        }
    )*};
}

/// Implements the four operators by these intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! operators {
    (@one [$($generics:tt)*] $vector:ty, $Op:ident, $op:ident, $intrinsic:ident) => {
        impl<$($generics)*> std::ops::$Op for $vector {
            type Output = Self;
            intrinsics! { fn $op(self, right: Self) -> Self = Self($intrinsic(self.0, right.0)); }
        }
    };
    ($generics:tt $vector:ty: $($Op:ident::$op:ident = $intrinsic:ident),*) => {
        $(operators!(@one $generics $vector, $Op, $op, $intrinsic);)*
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use intrinsics;
#[cfg(target_arch = "x86_64")]
use operators;
