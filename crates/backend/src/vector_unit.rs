//! The vector instructions of this processor.

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorUnit(Instructions);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Instructions {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl VectorUnit {
    /// From the widest down.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx512, is_x86_feature_detected!("avx512f")),
            #[cfg(target_arch = "x86_64")]
            (
                Instructions::Avx2,
                is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            ),
            (Instructions::Baseline, true),
        ];
        candidates
            .into_iter()
            .filter_map(|(instructions, present)| present.then_some(Self(instructions)))
    }

    pub(crate) fn best() -> Self {
        Self::available().next().unwrap_or(Self(Instructions::Baseline))
    }

    #[cfg(test)]
    pub(crate) fn with(instructions: Instructions) -> Self {
        let unit = Self::available().find(|unit| unit.0 == instructions);
        unit.expect("the tests were built on another processor: `cargo clean -p gradkiln-backend`")
    }

    pub(crate) fn instructions(self) -> Instructions {
        self.0
    }

    pub(crate) fn name(self) -> &'static str {
        match self.0 {
            Instructions::Baseline if cfg!(target_arch = "x86_64") => "SSE2",
            Instructions::Baseline if cfg!(target_arch = "aarch64") => "NEON",
            Instructions::Baseline => "none",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "AVX-512",
        }
    }
}

/// Whether the processor has AVX-512's products of `bf16` pairs, and not AMX, whose faster ones only libtorch uses.
pub(crate) fn multiplies_pairs() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16") && !*HAS_AMX;
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether the processor has any instructions that multiply `bf16`.
pub(crate) fn has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("bf16");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    false
}

/// Stable Rust has no name for this feature, which is a bit of CPUID's leaf 7.
#[cfg(target_arch = "x86_64")]
static HAS_AMX: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| std::arch::x86_64::__cpuid_count(7, 0).edx & 1 << 22 != 0);

/// Starts bringing the memory at an address into the nearest cache.
#[inline(always)]
pub(crate) fn prefetch(_address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: a prefetch reads nothing, so any address will do, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Makes a test of `run(unit, test)` for each unit, which is ignored if the processor lacks the unit.
#[cfg(test)]
macro_rules! test_each_unit {
    ($run:ident: $($test:ident),+ $(,)?) => {
        $crate::vector_unit::test_each_unit!(@in baseline, Baseline, true, $run: $($test),+);
        #[cfg(target_arch = "x86_64")]
        $crate::vector_unit::test_each_unit!(@in avx2, Avx2, host_avx2, $run: $($test),+);
        #[cfg(target_arch = "x86_64")]
        $crate::vector_unit::test_each_unit!(@in avx512, Avx512, host_avx512, $run: $($test),+);
    };
    (@in $module:ident, $instructions:ident, $is_present:tt, $run:ident: $($test:ident),+) => {
        mod $module {
            use $crate::vector_unit::{Instructions, VectorUnit};
            $(
                #[test]
                #[cfg_attr(not($is_present), ignore = "this processor lacks these instructions")]
                fn $test() {
                    super::$run(VectorUnit::with(Instructions::$instructions), super::$test);
                }
            )+
        }
    };
}
#[cfg(test)]
pub(crate) use test_each_unit;
