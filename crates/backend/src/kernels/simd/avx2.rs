use std::arch::x86_64::*;

use super::{Vector, intrinsics, operators};

#[derive(Clone, Copy)]
pub(super) struct Avx2(__m256);

operators!([] Avx2: Add::add = _mm256_add_ps, Sub::sub = _mm256_sub_ps);
operators!([] Avx2: Mul::mul = _mm256_mul_ps, Div::div = _mm256_div_ps);

impl Avx2 {
    intrinsics! {
        fn mask(lanes: usize) -> __m256i = _mm256_cmpgt_epi32(
            _mm256_set1_epi32(lanes.min(8) as i32),
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
        );
        fn swap_halves(self) -> Self = Self(_mm256_permute2f128_ps::<1>(self.0, self.0));
        fn swap_pairs(self) -> Self = Self(_mm256_permute_ps::<0b01_00_11_10>(self.0));
        fn swap_neighbours(self) -> Self = Self(_mm256_permute_ps::<0b10_11_00_01>(self.0));
        fn first(self) -> f32 = _mm256_cvtss_f32(self.0);
    }
}

impl Vector for Avx2 {
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;
    type Paired = Self;

    #[inline(always)]
    fn run<R>(body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        #[inline(never)]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has these instructions, as `Vector` explains.
        unsafe { with_avx2(body) }
    }

    #[inline(always)]
    unsafe fn read(from: *const f32) -> Self {
        // SAFETY: the caller vouches for the memory.
        Self(unsafe { _mm256_loadu_ps(from) })
    }

    #[inline(always)]
    unsafe fn write(self, to: *mut f32) {
        // SAFETY: the caller vouches for the memory.
        unsafe { _mm256_storeu_ps(to, self.0) }
    }

    #[inline(always)]
    unsafe fn transpose(from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize) {
        for column in [0, 4] {
            // SAFETY: the caller vouches for both squares, and these are their rows.
            unsafe {
                // Each holds four floats of a row, beside those of the row four further down.
                let mut rows = [_mm256_setzero_ps(); 4];
                for (index, row) in rows.iter_mut().enumerate() {
                    let upper = from.add(index * from_stride + column);
                    *row = _mm256_loadu2_m128(upper.add(4 * from_stride), upper);
                }
                let [a, b, c, d] = rows;
                let pairs = [
                    (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d)),
                    (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)),
                ];
                for (index, (ab, cd)) in pairs.into_iter().enumerate() {
                    let to = to.add((column + 2 * index) * to_stride);
                    _mm256_storeu_ps(to, _mm256_shuffle_ps::<0b01_00_01_00>(ab, cd));
                    _mm256_storeu_ps(to.add(to_stride), _mm256_shuffle_ps::<0b11_10_11_10>(ab, cd));
                }
            }
        }
    }

    intrinsics! {
        fn splat(value: f32) -> Self = Self(_mm256_set1_ps(value));
        fn read_few(from: &[f32], fill: f32) -> Self = {
            let mask = Self::mask(from.len());
            let values = _mm256_maskload_ps(from.as_ptr(), mask);
            Self(_mm256_blendv_ps(_mm256_set1_ps(fill), values, _mm256_castsi256_ps(mask)))
        };
        fn write_few(self, to: &mut [f32]) -> () =
            _mm256_maskstore_ps(to.as_mut_ptr(), Self::mask(to.len()), self.0);
        fn mul_add(self, factor: Self, addend: Self) -> Self =
            Self(_mm256_fmadd_ps(self.0, factor.0, addend.0));
        fn max(self, other: Self) -> Self = Self(_mm256_max_ps(self.0, other.0));
        fn abs(self) -> Self = Self(_mm256_andnot_ps(_mm256_set1_ps(-0.0), self.0));
        fn if_less(self, other: Self, yes: Self, no: Self) -> Self =
            Self(_mm256_blendv_ps(no.0, yes.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)));
        fn if_equal(self, other: Self, yes: Self, no: Self) -> Self =
            Self(_mm256_blendv_ps(no.0, yes.0, _mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0)));
        fn low_half(self) -> Self =
            Self(_mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_castps_si256(self.0))));
        fn high_half(self) -> Self = Self(_mm256_castsi256_ps(
            _mm256_and_si256(_mm256_castps_si256(self.0), _mm256_set1_epi32(-1 << 16))));
        fn low_bits_as_exponent(self) -> Self =
            Self(_mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(self.0))));
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let fours = self + self.swap_halves();
        let twos = fours + fours.swap_pairs();
        (twos + twos.swap_neighbours()).first()
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        let fours = self.max(self.swap_halves());
        let twos = fours.max(fours.swap_pairs());
        twos.max(twos.swap_neighbours()).first()
    }
}
