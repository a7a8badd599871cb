//! The CPU path: one pass over memory, on libtorch's threads, with no temporaries.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use super::lanes::Lanes;
use super::{Formula, MAX_COLUMNS, MAX_SLOTS, Operands};
use crate::vector_unit::{Instructions, VectorUnit, prefetch};
use crate::{Result, Tensor, shim};

/// Below this many elements, waking a second thread costs more than it saves.
const GRAIN: usize = 16_384;

/// A multiple of every vector width in use.
const BLOCK: usize = 16;

/// The processor's own prefetching stops at the end of each page.
const PREFETCH_BYTES: usize = 1024;

const GRAD: usize = 1;

/// The memory of one weight's operands: `used` columns of `len` floats each.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    columns: [*mut f32; MAX_COLUMNS],
    used: usize,
    len: usize,
    tensors: PhantomData<&'a Tensor>,
}

// SAFETY: `run` gives each thread its own elements, and uses one thread when columns overlap.
unsafe impl Sync for Span<'_> {}

impl<'a> Span<'a> {
    /// The span of `operands`, if all are dense `f32` CPU tensors of one layout.
    pub(super) fn of(operands: Operands<'a>) -> Result<Option<Self>> {
        let mut span =
            Self { columns: [ptr::null_mut(); MAX_COLUMNS], used: 0, len: 0, tensors: PhantomData };
        for (column, tensor) in span.columns.iter_mut().zip(operands.tensors()) {
            let Some(memory) = shim::dense_floats(tensor, operands.weight)? else {
                return Ok(None);
            };
            (*column, span.len) = (memory.cast(), memory.len());
            span.used += 1;
        }
        shim::mark_written(operands.weight)?;
        Ok(Some(span))
    }

    fn part(mut self, start: usize, end: usize) -> Self {
        assert!(start <= end && end <= self.len);
        self.columns = self.columns.map(|column| column.wrapping_add(start));
        self.len = end - start;
        self
    }
}

pub(super) fn run(formula: &impl Formula, spans: &[Span], unit: VectorUnit) -> Result<()> {
    // The spans are laid end to end, so that many small tensors cost one parallel region.
    let total = spans.iter().map(|span| span.len).sum();
    let grain = if total > GRAIN && overlap(spans) { total } else { GRAIN };
    shim::parallel_for(total, grain, &|share| {
        let mut offset = 0;
        for span in spans {
            let within = |position: usize| position.saturating_sub(offset).min(span.len);
            run_span(formula, span.part(within(share.start), within(share.end)), unit);
            offset += span.len;
        }
    })
}

fn overlap(spans: &[Span]) -> bool {
    let columns = spans
        .iter()
        .flat_map(|span| span.columns[..span.used].iter().map(|column| (column.addr(), span.len)));
    let mut columns: Vec<_> = columns.collect();
    columns.sort_unstable();
    columns.array_windows().any(|[(start, len), (next, _)]| start + len * size_of::<f32>() > *next)
}

fn run_span(formula: &impl Formula, span: Span, unit: VectorUnit) {
    let whole = span.len - span.len % BLOCK;
    if whole > 0 {
        run_blocks(formula, span.part(0, whole), unit);
    }
    if whole == span.len {
        return;
    }

    // The last elements go through the same loop, padded to a block.
    let tail = span.part(whole, span.len);
    let mut padding = [[0.0_f32; BLOCK]; MAX_COLUMNS];
    let padded =
        Span { columns: padding.each_mut().map(|block| block.as_mut_ptr()), len: BLOCK, ..tail };
    for column in 0..tail.used {
        // SAFETY: both columns hold at least `tail.len` floats, and one of them is on this stack.
        unsafe { ptr::copy_nonoverlapping(tail.columns[column], padded.columns[column], tail.len) };
    }
    run_blocks(formula, padded, unit);
    for column in (0..tail.used).filter(|&column| column != GRAD) {
        // SAFETY: as above.
        unsafe { ptr::copy_nonoverlapping(padded.columns[column], tail.columns[column], tail.len) };
    }
}

/// The number of slots becomes a constant, so that the loop has no branch and no spill for it.
#[inline(never)]
fn run_blocks(formula: &impl Formula, span: Span, unit: VectorUnit) {
    match span.used - 2 {
        0 => run_on::<0>(formula, span, unit),
        1 => run_on::<1>(formula, span, unit),
        2 => run_on::<2>(formula, span, unit),
        3 => run_on::<3>(formula, span, unit),
        4 => run_on::<4>(formula, span, unit),
        5 => run_on::<5>(formula, span, unit),
        _ => run_on::<MAX_SLOTS>(formula, span, unit),
    }
}

fn run_on<const SLOTS: usize>(formula: &impl Formula, span: Span, unit: VectorUnit) {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2<const SLOTS: usize>(formula: &impl Formula, span: Span) {
        vector_loop::<8, SLOTS>(formula, span);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    fn with_avx512<const SLOTS: usize>(formula: &impl Formula, span: Span) {
        vector_loop::<16, SLOTS>(formula, span);
    }

    assert_eq!(span.used, 2 + SLOTS);
    match unit.instructions() {
        Instructions::Baseline => vector_loop::<4, SLOTS>(formula, span),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a `VectorUnit` is only made for instructions that the processor has.
        Instructions::Avx2 => unsafe { with_avx2::<SLOTS>(formula, span) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Instructions::Avx512 => unsafe { with_avx512::<SLOTS>(formula, span) },
    }
}

#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "constant bounds unroll, so the state stays in registers"
)]
fn vector_loop<const N: usize, const SLOTS: usize>(formula: &impl Formula, span: Span) {
    for vector in 0..span.len / N {
        let at = |column: usize| span.columns[column].cast::<Lanes<N>>().wrapping_add(vector);
        for column in 0..2 + SLOTS {
            prefetch(at(column).wrapping_byte_add(PREFETCH_BYTES).cast());
        }
        // SAFETY: the first `2 + SLOTS` columns each hold `span.len` floats, which no other thread
        // touches. No reference to them is made, so columns may alias.
        unsafe {
            let mut weight = at(0).read();
            let mut state = [Lanes([0.0; N]); SLOTS];
            for slot in 0..SLOTS {
                state[slot] = at(2 + slot).read();
            }
            formula.apply(&mut weight, at(GRAD).read(), &mut state);
            at(0).write(weight);
            for slot in 0..SLOTS {
                at(2 + slot).write(state[slot].without_subnormals());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Real;

    struct Momentum;

    impl Formula for Momentum {
        #[inline(always)]
        fn apply<R: Real>(&self, weight: &mut R, grad: R, state: &mut [R]) {
            state[0] = state[0] * 0.5 + grad;
            *weight -= state[0] / (grad.abs().sqrt() + 1.0);
        }
    }

    crate::vector_unit::test_each_unit!(on_unit: gives_the_bits_of_scalar_arithmetic);

    fn on_unit(unit: VectorUnit, test: fn(VectorUnit) -> Result<()>) {
        test(unit).unwrap();
    }

    fn gives_the_bits_of_scalar_arithmetic(unit: VectorUnit) -> Result<()> {
        for len in [1, 15, 16, 17, 2 * GRAIN + 7] {
            let grads: Vec<f32> = (0..len).map(|index| (index as f32).sin()).collect();
            let expected: Vec<f32> =
                grads.iter().map(|grad| 1.0 - (0.5 + grad) / (grad.abs().sqrt() + 1.0)).collect();

            let grad = Tensor::from_slice(&grads);
            let (weight, state) = (grad.ones_like(), [grad.ones_like()]);
            let span = Span::of(Operands::new(&weight, &grad, &state))?.expect("dense floats");
            run(&Momentum, &[span], unit)?;
            assert_eq!(Vec::<f32>::try_from(&weight)?, expected, "{} on {len}", unit.name());
        }
        Ok(())
    }
}
