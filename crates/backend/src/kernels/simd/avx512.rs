use std::arch::x86_64::*;
use std::mem::transmute;

use super::avx2::Avx2;
use super::{Vector, intrinsics, operators};

#[derive(Clone, Copy)]
pub(super) struct Avx512<const PAIRED: bool>(__m512);

operators!([const PAIRED: bool] Avx512<PAIRED>: Add::add = _mm512_add_ps, Sub::sub = _mm512_sub_ps);
operators!([const PAIRED: bool] Avx512<PAIRED>: Mul::mul = _mm512_mul_ps, Div::div = _mm512_div_ps);

#[inline(always)]
fn mask(lanes: usize) -> __mmask16 {
    ((1_u32 << lanes.min(16)) - 1) as __mmask16
}

impl<const PAIRED: bool> Vector for Avx512<PAIRED> {
    const LANES: usize = 16;
    const TILE_VECTORS: usize = 4;
    const IS_PAIRED: bool = PAIRED;
    type Paired = Avx512<true>;

    #[inline(always)]
    fn run<R>(body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx2,fma")]
        #[inline(never)]
        fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[target_feature(enable = "avx512bf16,avx512f,avx2,fma")]
        #[inline(never)]
        fn with_bf16<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has these instructions, as `Vector` explains.
        unsafe { if PAIRED { with_bf16(body) } else { with_avx512(body) } }
    }

    #[inline(always)]
    unsafe fn read(from: *const f32) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { _mm512_loadu_ps(from) })
    }

    #[inline(always)]
    unsafe fn write(self, to: *mut f32) {
        // SAFETY: the caller vouches for the memory.
        unsafe { _mm512_storeu_ps(to, self.0) }
    }

    #[inline(always)]
    unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
        // SAFETY: the contract is the same, and a processor with AVX-512 has AVX2.
        unsafe { Avx2::transpose(from, from_stride, to, to_stride) }
    }

    intrinsics! {
        fn splat(value: f32) -> Self = Self(_mm512_set1_ps(value));
        fn read_few(from: &[f32], fill: f32) -> Self =
            Self(_mm512_mask_loadu_ps(_mm512_set1_ps(fill), mask(from.len()), from.as_ptr()));
        fn write_few(self, to: &mut [f32]) -> () =
            _mm512_mask_storeu_ps(to.as_mut_ptr(), mask(to.len()), self.0);
        fn mul_add(self, factor: Self, addend: Self) -> Self =
            Self(_mm512_fmadd_ps(self.0, factor.0, addend.0));
        fn add_term(self, left: Self, right: Self) -> Self = match PAIRED {
            true => Self(_mm512_dpbf16_ps(
                self.0,
                transmute::<__m512, __m512bh>(left.0),
                transmute::<__m512, __m512bh>(right.0),
            )),
            false => left.mul_add(right, self),
        };
        fn max(self, other: Self) -> Self = Self(_mm512_max_ps(self.0, other.0));
        fn abs(self) -> Self = Self(_mm512_abs_ps(self.0));
        fn if_less(self, other: Self, yes: Self, no: Self) -> Self = Self(_mm512_mask_blend_ps(
            _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0),
            no.0,
            yes.0,
        ));
        fn if_equal(self, other: Self, yes: Self, no: Self) -> Self = Self(_mm512_mask_blend_ps(
            _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0),
            no.0,
            yes.0,
        ));
        fn low_half(self) -> Self =
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_castps_si512(self.0))));
        fn high_half(self) -> Self = Self(_mm512_castsi512_ps(
            _mm512_and_si512(_mm512_castps_si512(self.0), _mm512_set1_epi32(-1 << 16))));
        fn low_bits_as_exponent(self) -> Self =
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(self.0))));
        fn sum(self) -> f32 = _mm512_reduce_add_ps(self.0);
        fn largest(self) -> f32 = _mm512_reduce_max_ps(self.0);
    }
}
