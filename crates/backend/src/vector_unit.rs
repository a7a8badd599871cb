//! The vector instructions of this processor.

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorUnit(Instructions);

#[derive(Clone, Copy, Debug)]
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
