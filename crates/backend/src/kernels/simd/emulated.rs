//! AVX-512's lanes and tiles in plain arithmetic, so that any machine tests the wider shapes.

use std::array::from_fn;

use super::{SQUARE, Vector};

const LANES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Emulated([f32; LANES]);

macro_rules! operators {
    ($($Op:ident::$op:ident),*) => {$(
        impl std::ops::$Op for Emulated {
            type Output = Self;

            fn $op(self, right: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$op(right.0[lane])))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Vector for Emulated {
    const LANES: usize = LANES;
    const TILE_VECTORS: usize = 4;
    type Paired = Self;

    fn run<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    unsafe fn read(from: *const f32) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { from.cast::<[f32; LANES]>().read() })
    }

    unsafe fn write(self, to: *mut f32) {
        // SAFETY: the caller vouches for the memory.
        unsafe { to.cast::<[f32; LANES]>().write(self.0) }
    }

    fn read_few(from: &[f32], fill: f32) -> Self {
        Self(from_fn(|lane| from.get(lane).copied().unwrap_or(fill)))
    }

    fn write_few(self, to: &mut [f32]) {
        to.copy_from_slice(&self.0[..to.len()]);
    }

    unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
        for (row, column) in (0..SQUARE * SQUARE).map(|index| (index / SQUARE, index % SQUARE)) {
            // SAFETY: the caller vouches for both squares.
            unsafe { *to.add(column * to_stride + row) = *from.add(row * from_stride + column) };
        }
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    fn max(self, other: Self) -> Self {
        other.if_less(self, self, other)
    }

    fn abs(self) -> Self {
        Self(self.0.map(f32::abs))
    }

    fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] < other.0[lane] { yes.0[lane] } else { no.0[lane] }))
    }

    fn if_equal(self, other: Self, yes: Self, no: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] == other.0[lane] { yes.0[lane] } else { no.0[lane] }))
    }

    fn low_half(self) -> Self {
        Self(self.0.map(|value| f32::from_bits(value.to_bits() << 16)))
    }

    fn high_half(self) -> Self {
        Self(self.0.map(|value| f32::from_bits(value.to_bits() & 0xffff_0000)))
    }

    fn low_bits_as_exponent(self) -> Self {
        Self(self.0.map(|value| f32::from_bits(value.to_bits() << 23)))
    }

    fn sum(self) -> f32 {
        self.0.iter().sum()
    }

    fn largest(self) -> f32 {
        self.0.into_iter().fold(f32::NEG_INFINITY, f32::max)
    }
}
