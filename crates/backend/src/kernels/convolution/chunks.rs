//! Gives each thread its own images, and takes a few at a time through every stage of a pass.

use std::ops::Range;

use super::{Method, Shape};
use crate::kernels::memory::{Scratch, empty};
use crate::kernels::simd::Vector;
use crate::kernels::sums::{add_columns, add_row};
use crate::kernels::threads::{self, TASK_ELEMENTS, even_size, for_each, pieces};

impl Shape {
    /// The floats of one image of the input, of the maps, and of the maps after any pooling.
    fn image_sizes(self) -> [usize; 3] {
        let result = self.result()[1..].iter().product::<i64>() as usize;
        [self.windows.down.inputs * self.windows.input_row(), self.pixels() * self.filters, result]
    }

    /// The images in each thread's shard of the batch. If that would be too little work, or
    /// uneven, it is all of them, and the threads split each stage instead.
    fn shard<M: Method>(self) -> usize {
        let (images, threads) = (self.windows.images, threads::count());
        let shard = images.div_ceil(threads);
        let is_even = 8 * shard * threads <= 9 * images;
        if is_even && shard * self.pixels() >= M::MIN_PIXELS { shard } else { images }
    }

    fn chunk<M: Method>(self, images: usize) -> usize {
        even_size(images, M::chunk_images(self) * threads::count(), 1)
    }
}

fn slice_images<'a>(all: &'a [f32], images: &Range<usize>, size: usize) -> &'a [f32] {
    &all[images.start * size..images.end * size]
}

/// Pieces of `size`, or `None` for ever.
fn optional_chunks(
    all: Option<&mut [f32]>,
    size: usize,
) -> impl Iterator<Item = Option<&mut [f32]>> {
    let mut chunks = all.map(|all| all.chunks_mut(size));
    std::iter::repeat_with(move || chunks.as_mut()?.next())
}

pub(super) struct Forward<'a> {
    pub(super) shape: Shape,
    pub(super) input: &'a [f32],
    pub(super) weight: &'a [f32],
    pub(super) bias: Option<&'a [f32]>,
}

impl Forward<'_> {
    /// With pooling, `indices` gets the index of each maximum in its window.
    pub(super) fn run<V: Vector, M: Method>(self, out: &mut [f32], indices: Option<&mut [f32]>) {
        let Self { shape, input, weight, bias } = self;
        let prepared = M::prepare::<V>(shape, weight, false);
        let filters = prepared.as_deref().unwrap_or(weight);
        let [input_size, maps_size, out_size] = shape.image_sizes();
        let (images, shard) = (shape.windows.images, shape.shard::<M>());
        let chunk = match shard < images {
            true => even_size(shard, M::chunk_images(shape), 1),
            false => shape.chunk::<M>(images),
        };

        let chunks = input.chunks(chunk * input_size).zip(out.chunks_mut(chunk * out_size));
        let chunks = chunks.zip(optional_chunks(indices, chunk * out_size));
        let convolve = |((input, out), indices): ((&[f32], &mut [f32]), _)| {
            let Some(((pool, windows), indices)) = shape.pool.zip(indices) else {
                return M::forward::<V>(shape, input, filters, bias, out);
            };
            let mut maps = Scratch::new(input.len() / input_size * maps_size);
            M::forward::<V>(shape, input, filters, bias, &mut maps);
            pool.pool::<V>(windows, &maps, out, indices);
        };
        if shard < images { for_each::<V, _>(chunks, convolve) } else { chunks.for_each(convolve) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Backward<'a> {
    pub(super) shape: Shape,
    pub(super) input: &'a [f32],
    pub(super) weight: &'a [f32],
    pub(super) grad: &'a [f32],
    pub(super) indices: Option<&'a [f32]>,
}

impl Backward<'_> {
    /// Writes the gradients of the input, the weight and the bias, where each is asked for.
    pub(super) fn run<V: Vector, M: Method>(self, outs: [Option<&mut [f32]>; 3]) {
        let ([input_grad, mut weight_grad, mut bias_grad], shape) = (outs, self.shape);
        let prepared = input_grad.as_ref().and_then(|_| M::prepare::<V>(shape, self.weight, true));
        let filters = prepared.as_deref().unwrap_or(self.weight);
        let (images, shard) = (shape.windows.images, shape.shard::<M>());

        // The first shard sums into the results, and each other into a buffer of its own.
        let buffer = |out: &Option<&mut [f32]>| {
            out.as_ref().map(|out| empty([images.div_ceil(shard) - 1, out.len()]))
        };
        let (mut other_weights, mut other_biases) = (buffer(&weight_grad), buffer(&bias_grad));
        let weights = [weight_grad.as_deref_mut()].into_iter();
        let weights =
            weights.chain(optional_chunks(other_weights.as_deref_mut(), self.weight.len()));
        let biases = [bias_grad.as_deref_mut()].into_iter();
        let biases = biases.chain(optional_chunks(other_biases.as_deref_mut(), shape.filters));
        let inputs = optional_chunks(input_grad, shard * shape.image_sizes()[0]);
        for_each::<V, _>(
            pieces(images, shard).zip(inputs.zip(weights.zip(biases))),
            |(images, (input, (weight, bias)))| {
                self.run_shard::<V, M>(images, filters, [input, weight, bias])
            },
        );

        for (out, others) in
            [weight_grad.zip(other_weights), bias_grad.zip(other_biases)].into_iter().flatten()
        {
            let size = out.len();
            for_each::<V, _>(
                out.chunks_mut(TASK_ELEMENTS).enumerate().filter(|_| !others.is_empty()),
                #[inline(always)]
                |(task, out)| {
                    for other in others.chunks_exact(size) {
                        add_row::<V>(&other[task * TASK_ELEMENTS..][..out.len()], out);
                    }
                },
            );
        }
    }

    fn run_shard<V: Vector, M: Method>(
        self,
        shard: Range<usize>,
        filters: &[f32],
        outs: [Option<&mut [f32]>; 3],
    ) {
        let ([input_grad, mut weight_grad, mut bias_grad], shape) = (outs, self.shape);
        let [input_size, maps_size, out_size] = shape.image_sizes();
        let mut sums = weight_grad.as_ref().and_then(|_| M::weight_sums(shape));
        bias_grad.iter_mut().for_each(|sums| sums.fill(0.0));

        let chunk = shape.chunk::<M>(shard.len());
        for (images, input_grad) in
            pieces(shard.len(), chunk).zip(optional_chunks(input_grad, chunk * input_size))
        {
            let (is_first, images) =
                (images.start == 0, shard.start + images.start..shard.start + images.end);
            let grad = slice_images(self.grad, &images, out_size);
            let unpooled = shape.pool.zip(self.indices).map(|((pool, windows), indices)| {
                let mut maps = Scratch::new(images.len() * maps_size);
                pool.unpool::<V>(
                    windows,
                    grad,
                    slice_images(indices, &images, out_size),
                    &mut maps,
                );
                maps
            });
            let grad = unpooled.as_deref().unwrap_or(grad);

            if let Some(sums) = &mut bias_grad {
                add_columns::<V>(grad, sums);
            }
            if let Some(sums) = sums.as_deref_mut().or(weight_grad.as_deref_mut()) {
                let input = slice_images(self.input, &images, input_size);
                M::add_weight_grad::<V>(shape, grad, input, sums, is_first);
            }
            if let Some(out) = input_grad {
                M::input_grad::<V>(shape, grad, filters, out);
            }
        }
        if let Some((sums, out)) = sums.zip(weight_grad) {
            M::finish_weight_grad::<V>(shape, &sums, out);
        }
    }
}
