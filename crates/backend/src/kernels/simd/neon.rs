use std::arch::aarch64::*;

use super::{SQUARE, Vector, intrinsics};

/// Two registers, so that a tile has AVX2's shape and fills 24 of the 32.
#[derive(Clone, Copy)]
pub(super) struct Neon([float32x4_t; 2]);

/// An expression of intrinsics, for each half of these vectors.
macro_rules! by_half {
    ($($half:ident = $vector:expr),+ => $body:expr) => {
        Neon([{ $(let $half = $vector.0[0];)+ $body }, { $(let $half = $vector.0[1];)+ $body }])
    };
}

macro_rules! operators {
    ($($Op:ident::$op:ident = $intrinsic:ident),*) => {$(
        impl std::ops::$Op for Neon {
            type Output = Self;
            intrinsics! { fn $op(self, right: Self) -> Self = by_half!(a = self, b = right => $intrinsic(a, b)); }
        }
    )*};
}
operators!(Add::add = vaddq_f32, Sub::sub = vsubq_f32, Mul::mul = vmulq_f32, Div::div = vdivq_f32);

impl Vector for Neon {
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;
    type Paired = Self;

    #[inline(never)]
    fn run<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline(always)]
    unsafe fn read(from: *const f32) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { [vld1q_f32(from), vld1q_f32(from.add(4))] })
    }

    #[inline(always)]
    unsafe fn write(self, to: *mut f32) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vst1q_f32(to, self.0[0]);
            vst1q_f32(to.add(4), self.0[1]);
        }
    }

    #[inline(always)]
    fn read_few(from: &[f32], fill: f32) -> Self {
        let mut lanes = [fill; Self::LANES];
        lanes[..from.len()].copy_from_slice(from);
        Self::load(&lanes, 0)
    }

    #[inline(always)]
    fn write_few(self, to: &mut [f32]) {
        let mut lanes = [0.0; Self::LANES];
        self.store(&mut lanes, 0);
        to.copy_from_slice(&lanes[..to.len()]);
    }

    #[inline(always)]
    unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
        const HALF: usize = SQUARE / 2;
        for (top, left) in [(0, 0), (0, HALF), (HALF, 0), (HALF, HALF)] {
            // SAFETY: the caller vouches for both squares, and this is a quarter of each.
            unsafe {
                let [a, b, c, d] =
                    [0, 1, 2, 3].map(|row| vld1q_f32(from.add((top + row) * from_stride + left)));
                let (ac, bd) = (vzipq_f32(a, c), vzipq_f32(b, d));
                let (first, last) = (vzipq_f32(ac.0, bd.0), vzipq_f32(ac.1, bd.1));
                for (index, column) in [first.0, first.1, last.0, last.1].into_iter().enumerate() {
                    vst1q_f32(to.add((left + index) * to_stride + top), column);
                }
            }
        }
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_less(self, self, other)
    }

    intrinsics! {
        fn splat(value: f32) -> Self = Self([vdupq_n_f32(value); 2]);
        fn mul_add(self, factor: Self, addend: Self) -> Self =
            by_half!(a = self, b = factor, sum = addend => vfmaq_f32(sum, a, b));
        fn abs(self) -> Self = by_half!(a = self => vabsq_f32(a));
        fn if_less(self, other: Self, yes: Self, no: Self) -> Self =
            by_half!(a = self, b = other, y = yes, n = no => vbslq_f32(vcltq_f32(a, b), y, n));
        fn if_equal(self, other: Self, yes: Self, no: Self) -> Self =
            by_half!(a = self, b = other, y = yes, n = no => vbslq_f32(vceqq_f32(a, b), y, n));
        fn low_half(self) -> Self =
            by_half!(a = self => vreinterpretq_f32_u32(vshlq_n_u32::<16>(vreinterpretq_u32_f32(a))));
        fn high_half(self) -> Self = by_half!(a = self =>
            vreinterpretq_f32_u32(vandq_u32(vreinterpretq_u32_f32(a), vdupq_n_u32(0xffff_0000))));
        fn low_bits_as_exponent(self) -> Self =
            by_half!(a = self => vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(a))));
        fn sum(self) -> f32 = vaddvq_f32(vaddq_f32(self.0[0], self.0[1]));
        fn largest(self) -> f32 = vmaxvq_f32(vmaxq_f32(self.0[0], self.0[1]));
    }
}
