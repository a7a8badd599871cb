//! Products in `bf16`. Two neighbouring terms share the bits of one float, so a product of half the
//! depth goes through the same packing and the same tiles.

use std::cell::Cell;

use super::{Matrix, Product, multiply_on_all_threads};
use crate::kernels::memory::{NewTensor, empty};
use crate::kernels::simd::Vector;
use crate::kernels::threads::for_each_row;
use crate::vector_unit::multiplies_pairs;

/// With a shorter side, rounding the operands costs more than it saves.
const MIN_SIDE: usize = 96;

thread_local! {
    static ROUNDS: Cell<bool> = const { Cell::new(false) };
}

/// Until it is dropped, the large products that this thread shares out round their operands.
pub(in crate::kernels) struct Rounding(bool);

impl Rounding {
    pub(in crate::kernels) fn set(rounds: bool) -> Self {
        Self(ROUNDS.replace(rounds && multiplies_pairs()))
    }
}

impl Drop for Rounding {
    fn drop(&mut self) {
        ROUNDS.set(self.0);
    }
}

pub(super) fn apply_to<V: Vector>(products: &[Product]) -> bool {
    let is_large =
        |it: &Product| it.out.rows().min(it.out.columns()).min(it.left.columns()) >= MIN_SIDE;
    V::Paired::IS_PAIRED && ROUNDS.get() && products.iter().all(is_large)
}

pub(super) fn multiply<V: Vector>(products: Vec<Product>) {
    let pair = |it: &Product| [it.left, it.right.transposed()].map(Pairs::of::<V>);
    let operands = Vec::from_iter(products.iter().map(pair));
    let paired = products.into_iter().zip(&operands).map(|(product, [left, right])| Product {
        left: left.matrix(),
        right: right.matrix().transposed(),
        ..product
    });
    multiply_on_all_threads::<V::Paired>(paired.collect());
}

/// A matrix in which each column holds two of the original's, laid out as that was.
struct Pairs {
    values: NewTensor,
    width: usize,
    is_transposed: bool,
}

impl Pairs {
    fn of<V: Vector>(matrix: Matrix) -> Self {
        let (rows, depth, is_transposed) =
            (matrix.rows(), matrix.columns(), matrix.is_transposed());
        let width = if is_transposed { rows } else { depth.div_ceil(2) };
        let mut values = empty([rows * depth.div_ceil(2)]);
        for_each_row::<V>(
            &mut values,
            width,
            #[inline(always)]
            |index, out| match (is_transposed, 2 * index) {
                (true, first) if first + 1 < depth => {
                    let [low, high] = [first, first + 1].map(|it| matrix.transposed().row(it));
                    for ((out, &low), &high) in out.iter_mut().zip(low).zip(high) {
                        *out = join(low, high);
                    }
                }
                (true, last) => {
                    for (out, &low) in out.iter_mut().zip(matrix.transposed().row(last)) {
                        *out = join(low, 0.0);
                    }
                }
                (false, _) => {
                    let (pairs, odd) = matrix.row(index).as_chunks();
                    for (out, &[low, high]) in out.iter_mut().zip(pairs) {
                        *out = join(low, high);
                    }
                    if let &[low] = odd {
                        out[pairs.len()] = join(low, 0.0);
                    }
                }
            },
        );
        Self { values, width, is_transposed }
    }

    fn matrix(&self) -> Matrix<'_> {
        let stored = Matrix::new(&self.values, self.width);
        if self.is_transposed { stored.transposed() } else { stored }
    }
}

#[inline(always)]
fn join(low: f32, high: f32) -> f32 {
    f32::from_bits(rounded(low) >> 16 | rounded(high) & 0xffff_0000)
}

/// Bits whose upper half is the nearest `bf16`, with ties to even.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    let bits = if value.is_nan() { f32::NAN.to_bits() } else { value.to_bits() };
    bits.wrapping_add(0x7fff + (bits >> 16 & 1))
}
