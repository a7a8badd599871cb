//! Dropout whose mask is a hash of its position, so that it is neither drawn nor stored.

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, read};
use super::simd::Vector;
use super::sums::add_row;
use super::threads::for_each_row;
use crate::{Device, Kind, Tensor, gpu};

/// Zeroes each element with this `probability`, scales the others up, and adds any `residual`.
///
/// One number from libtorch's generator seeds the mask.
pub fn dropout_add(input: &Tensor, probability: f64, residual: Option<&Tensor>) -> Tensor {
    // A GPU draws its own, and reading a seed would keep its step from being replayed.
    let mask = gpu::is_host(input.device()).then(|| Mask::draw(probability));
    match (mask.flatten(), residual) {
        (Some(mask), _) => apply(Dropout { probability, mask }, [Some(input), residual]),
        (None, Some(residual)) => residual + input.dropout(probability, true),
        (None, None) => input.dropout(probability, true),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mask {
    seed: u64,
    /// A hash below it is dropped.
    threshold: u32,
    scale: f32,
}

impl Mask {
    /// `None` unless the `probability` is between 0 and 1.
    pub(super) fn draw(probability: f64) -> Option<Self> {
        (probability > 0.0 && probability < 1.0).then(|| Self {
            seed: Tensor::randint(i64::MAX, 1, (Kind::Int64, Device::Cpu)).int64_value(&[0]) as u64,
            threshold: (probability * f64::from(u32::MAX)) as u32,
            scale: (1.0 - probability).recip() as f32,
        })
    }

    /// Multiplies `values` by the start of one of its rows. The compiler vectorises the loop.
    #[inline(always)]
    pub(super) fn apply(self, row: usize, values: &mut [f32]) {
        // SplitMix64 for the row, and MurmurHash3's finaliser for each element.
        let mut key = self.seed.wrapping_add((row as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        key = (key ^ (key >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let key = ((key ^ (key >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32;
        for (index, value) in values.iter_mut().enumerate() {
            let mut hash = key.wrapping_add((index as u32).wrapping_mul(0x9e37_79b9));
            hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
            hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
            *value *= if hash < self.threshold { 0.0 } else { self.scale };
        }
    }

    pub(super) fn tensor(self, rows: usize, columns: usize) -> Tensor {
        let mut values = vec![1.0; rows * columns];
        values.chunks_mut(columns).enumerate().for_each(|(row, values)| self.apply(row, values));
        Tensor::from_slice(&values).view([rows as i64, columns as i64])
    }
}

const INPUT: usize = 0;
const RESIDUAL: usize = 1;

struct Dropout {
    probability: f64,
    mask: Mask,
}

impl Dropout {
    fn masked<V: Vector>(&self, input: &Tensor, residual: Option<&Tensor>) -> Option<Tensor> {
        let (width, mut out) =
            (*input.size().last()? as usize, Layout::RowMajor.empty(&input.size()));
        let (input, residual) = (read(input), residual.map(read));
        for_each_row::<V>(
            &mut out,
            width,
            #[inline(always)]
            |row, out| {
                out.copy_from_slice(&input[row * width..][..width]);
                self.mask.apply(row, out);
                if let Some(residual) = &residual {
                    add_row::<V>(&residual[row * width..][..width], out);
                }
            },
        );
        Some(out.into_tensor())
    }
}

impl Operation<2> for Dropout {
    const NAME: &CStr = c"FusedDropoutBackward";

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        let (input, width) = (&inputs[INPUT], inputs[INPUT].size().pop().unwrap_or(1) as usize);
        let mask = self.mask.tensor(input.numel() / width, width).view_as(input);
        inputs.get(RESIDUAL).into_iter().fold(input * mask, |sum, residual| sum + residual)
    }

    fn fall_back(&self, inputs: Inputs<2>) -> Tensor {
        let dropped = inputs[INPUT].dropout(self.probability, true);
        inputs.get(RESIDUAL).into_iter().fold(dropped, |sum, residual| sum + residual)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let (input, residual) = (&inputs[INPUT], inputs.get(RESIDUAL));
        if residual.is_some_and(|residual| residual.size() != input.size()) {
            return None;
        }
        Some((self.masked::<V>(input, residual)?, Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<2>, grad: &Tensor) -> [Option<Tensor>; 2] {
        let of_input = node.needs_grad(INPUT).then(|| self.masked::<V>(grad, None)).flatten();
        [of_input, node.needs_grad(RESIDUAL).then(|| grad.shallow_clone())]
    }
}
