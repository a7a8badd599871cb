//! Which instructions a thread's kernels use, if any.

use std::cell::Cell;
use std::marker::PhantomData;

use super::Vector;
use crate::vector_unit::{Instructions, VectorUnit};

/// Work that any vector type can do.
pub(in crate::kernels) trait WithVectors {
    type Output;

    fn run<V: Vector>(self) -> Self::Output;
}

#[derive(Clone, Copy, Debug)]
pub(in crate::kernels) enum Choice {
    Processor(VectorUnit),
    #[cfg(test)]
    Emulated,
    Libtorch,
}

thread_local! {
    static CHOICE: Cell<Choice> = Cell::new(Choice::best());
}

impl Choice {
    fn best() -> Self {
        // An unoptimised kernel is slower than libtorch.
        if cfg!(optimised) { Self::Processor(VectorUnit::best()) } else { Self::Libtorch }
    }

    pub(in crate::kernels) fn current() -> Self {
        CHOICE.get()
    }

    /// Does `work`, unless there are no kernels for this choice.
    pub(in crate::kernels) fn run<W: WithVectors>(self, work: W) -> Option<W::Output> {
        match self {
            Self::Processor(unit) => match unit.instructions() {
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx2 => Some(work.run::<super::avx2::Avx2>()),
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx512 => Some(work.run::<super::avx512::Avx512<false>>()),
                #[cfg(target_arch = "aarch64")]
                Instructions::Baseline => Some(work.run::<super::neon::Neon>()),
                #[cfg(not(target_arch = "aarch64"))]
                Instructions::Baseline => None,
            },
            #[cfg(test)]
            Self::Emulated => Some(work.run::<super::emulated::Emulated>()),
            Self::Libtorch => None,
        }
    }
}

/// Whether this thread's `f32` CPU operations use the kernels, rather than libtorch's.
pub fn are_in_use() -> bool {
    struct Nothing;

    impl WithVectors for Nothing {
        type Output = ();

        fn run<V: Vector>(self) {}
    }
    Choice::current().run(Nothing).is_some()
}

/// Turns the kernels off or on for this thread until it is dropped, to compare them with libtorch.
#[must_use]
#[derive(Debug)]
pub struct KernelMode(Choice, PhantomData<*const ()>);

impl KernelMode {
    /// Uses the kernels where they apply, or only libtorch's operations.
    pub fn set(enabled: bool) -> Self {
        Self::choose(if enabled { Choice::best() } else { Choice::Libtorch })
    }

    pub(in crate::kernels) fn choose(choice: Choice) -> Self {
        Self(CHOICE.replace(choice), PhantomData)
    }
}

impl Drop for KernelMode {
    fn drop(&mut self) {
        CHOICE.set(self.0);
    }
}
