//! Passes over rows of adjacent channels, with a few numbers for each channel.

use super::simd::Vector;
use super::sums::summed_rows;
use super::threads::{for_each, task_rows};

/// Values for each element of the input.
#[derive(Clone, Copy)]
pub(super) struct Gated<'a> {
    pub(super) values: &'a [f32],
    /// A slope and an offset. A value counts as zero where ReLU would cut off the input's deviation
    /// under them, which is quicker to work out again than to read.
    pub(super) gate: Option<[&'a [f32]; 2]>,
}

impl Gated<'_> {
    #[inline(always)]
    fn row(self, start: usize, channels: usize) -> Self {
        let gate = self.gate.map(|[slope, offset]| [&slope[..channels], &offset[..channels]]);
        Self { values: &self.values[start..][..channels], gate }
    }

    #[inline(always)]
    fn load<V: Vector>(self, at: usize, deviation: V) -> V {
        let value = V::load(self.values, at);
        let Some([slope, offset]) = self.gate else { return value };
        let output = deviation.mul_add(V::load(slope, at), V::load(offset, at)).relu();
        output.if_equal(V::zero(), V::zero(), value)
    }
}

/// The mean of a few rows from all over `input`.
pub(super) fn typical_row(input: &[f32], channels: usize) -> Vec<f32> {
    // An odd step does not keep landing on the same corner of each image.
    let rows = input.chunks_exact(channels).step_by((input.len() / channels / 16) | 1);
    let (factor, mut mean) = ((rows.len() as f32).recip(), vec![0.0; channels]);
    for row in rows {
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += factor * value);
    }
    mean
}

/// For each channel, the sum of `weights` and that of `weights × (input − origin)`.
/// The weights are those deviations themselves, if none are given.
pub(super) fn deviation_sums<V: Vector>(
    input: &[f32],
    origin: &[f32],
    weights: Option<Gated>,
) -> [Vec<f64>; 2] {
    let channels = origin.len();
    let (size, padded) = (summed_rows(channels) * channels, channels.next_multiple_of(V::LANES));
    let mut parts = vec![0.0; input.len().div_ceil(size) * 2 * padded];
    for_each::<V, _>(
        input.chunks(size).zip(parts.chunks_exact_mut(2 * padded)).enumerate(),
        #[inline(always)]
        |(task, (input, part))| {
            let (sums, products) = part.split_at_mut(padded);
            for (index, row) in input.chunks_exact(channels).enumerate() {
                let weights = weights.map(|all| all.row(task * size + index * channels, channels));
                for at in V::steps(channels) {
                    let deviation = V::load(row, at) - V::load(origin, at);
                    let weight = match weights {
                        Some(weights) => weights.load(at, deviation),
                        None => deviation,
                    };
                    weight.add_into(sums, at);
                    weight.mul_add(deviation, V::load(products, at)).store(products, at);
                }
            }
        },
    );
    [0, padded].map(|start| {
        let mut totals = vec![0.0; channels];
        for part in parts.chunks_exact(2 * padded) {
            totals
                .iter_mut()
                .zip(&part[start..])
                .for_each(|(total, &sum)| *total += f64::from(sum));
        }
        totals
    })
}

/// `(input − mean) × slope + offset`, plus `other` times its gain, and perhaps ReLU.
pub(super) fn combine<V: Vector>(
    input: &[f32],
    [mean, slope, offset]: [&[f32]; 3],
    other: Option<(Gated, &[f32])>,
    relu: bool,
    out: &mut [f32],
) {
    let channels = mean.len();
    let size = task_rows(channels) * channels;
    for_each::<V, _>(
        input.chunks(size).zip(out.chunks_mut(size)).enumerate(),
        #[inline(always)]
        |(task, (input, out))| {
            let [mean, slope, offset] =
                [&mean[..channels], &slope[..channels], &offset[..channels]];
            let rows = input.chunks_exact(channels).zip(out.chunks_exact_mut(channels));
            for (index, (row, out)) in rows.enumerate() {
                let start = task * size + index * channels;
                let other = other.map(|(all, gain)| (all.row(start, channels), &gain[..channels]));
                for at in V::steps(channels) {
                    let deviation = V::load(row, at) - V::load(mean, at);
                    let mut value = deviation.mul_add(V::load(slope, at), V::load(offset, at));
                    if let Some((other, gain)) = other {
                        value = other.load(at, deviation).mul_add(V::load(gain, at), value);
                    }
                    if relu { value.relu() } else { value }.store(out, at);
                }
            }
        },
    );
}
