//! Attention within sequences that lie end to end.

use std::ffi::CStr;

use super::head::Head;
use crate::gpu::streams::NoCudnnAttention;
use crate::kernels::autograd::{Inputs, Node, Operation, apply};
use crate::kernels::dropout::Mask;
use crate::kernels::matrix::{Matrix, MatrixMut};
use crate::kernels::memory::{dims, empty, read};
use crate::kernels::simd::Vector;
use crate::kernels::threads::for_each;
use crate::{Kind, Tensor, gpu};

crate::options! {
    /// How tokens attend to each other.
    pub struct AttentionSpec {
        /// The width of one head.
        head_dim: i64 = 64,
        /// Whether a token attends only to itself and to earlier ones.
        causal: bool = false,
        /// The probability of dropping an attention weight.
        dropout: f64 = 0.0,
    }
}

/// Scaled dot-product attention within each of the sequences of these `lengths`, which lie end to
/// end in queries, keys and values of `[tokens, heads × head_dim]`. No work is spent on padding.
///
/// With fewer heads in the keys and values, each serves a group of neighbouring query heads.
pub fn packed_attention(
    projections: [&Tensor; 3],
    lengths: &[usize],
    spec: &AttentionSpec,
) -> Tensor {
    let (lengths, mask) = (lengths.to_vec(), Mask::draw(spec.dropout));
    apply(Packed { lengths, spec: spec.clone(), mask }, projections.map(Some))
}

struct Packed {
    lengths: Vec<usize>,
    spec: AttentionSpec,
    mask: Option<Mask>,
}

/// The query heads of one sequence that share keys and values.
#[derive(Clone, Copy)]
struct Group {
    first_token: usize,
    length: usize,
    index: usize,
}

impl Packed {
    fn depth(&self) -> usize {
        self.spec.head_dim as usize
    }

    fn groups(&self, count: usize) -> Vec<Group> {
        let (mut groups, mut first_token) = (Vec::new(), 0);
        for &length in &self.lengths {
            groups.extend((0..count).map(|index| Group { first_token, length, index }));
            first_token += length;
        }
        groups
    }

    /// Each group's part of `out`, which has `count` bands of `width`.
    fn parts<'a>(&self, mut out: &'a mut [f32], count: usize, width: usize) -> Vec<MatrixMut<'a>> {
        let mut parts = Vec::new();
        for length in &self.lengths {
            let own;
            (own, out) = out.split_at_mut(length * count * width);
            parts.extend(MatrixMut::new(own, count * width).into_bands(width));
        }
        parts
    }

    #[inline(always)]
    fn slice<'a>(&self, all: Matrix<'a>, group: Group, head: usize) -> Matrix<'a> {
        let rows = all.slice_rows(group.first_token..group.first_token + group.length);
        rows.slice_columns(head * self.depth()..(head + 1) * self.depth())
    }

    #[inline(always)]
    fn head<'a>(
        &self,
        [queries, keys, values]: [Matrix<'a>; 3],
        group: Group,
        head: usize,
    ) -> Head<'a> {
        Head {
            queries: self.slice(queries, group, head),
            keys: self.slice(keys, group, group.index),
            values: self.slice(values, group, group.index),
            causal: self.spec.causal,
            dropout: self.mask.map(|mask| (mask, head * queries.rows() + group.first_token)),
        }
    }
}

impl Operation<3> for Packed {
    const NAME: &CStr = c"FusedPackedAttentionBackward";

    /// Spelt out, since libtorch's fused attention has no second derivative.
    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        let ((tokens, width), depth) = (inputs[0].size2().unwrap(), self.spec.head_dim);
        let [queries, keys, values] = [0, 1, 2].map(|index| {
            let heads = inputs[index].unflatten(1, [-1, depth]).transpose(0, 1);
            heads.repeat_interleave_self_int(width / inputs[index].size()[1], 0, None)
        });
        let (mut outputs, mut first) = (Vec::new(), 0);
        for &length in &self.lengths {
            let own = |all: &Tensor| all.narrow(1, first, length as i64);
            let mut scores =
                own(&queries).matmul(&own(&keys).transpose(1, 2)) / (depth as f64).sqrt();
            if self.spec.causal {
                scores = scores.masked_fill(&scores.ones_like().triu(1).ne(0), f64::NEG_INFINITY);
            }
            let mut weights = scores.softmax(-1, None);
            if let Some(mask) = self.mask {
                let rows = mask.tensor((width / depth * tokens) as usize, length);
                weights = &weights * own(&rows.view([-1, tokens, length as i64]));
            }
            outputs.push(weights.matmul(&own(&values)).transpose(0, 1).flatten(1, 2));
            first += length as i64;
        }
        Tensor::cat(&outputs, 0)
    }

    /// Pads the sequences to one length, for libtorch's fused attention.
    fn fall_back(&self, inputs: Inputs<3>) -> Tensor {
        let AttentionSpec { head_dim, causal, dropout } = self.spec;
        let lengths = Vec::from_iter(self.lengths.iter().map(|&length| length as i64));
        let (longest, device) = (lengths.iter().copied().max().unwrap_or(0), inputs[0].device());
        let (rows, is_ragged) = (lengths.len() as i64, lengths.iter().any(|&it| it < longest));
        let places =
            lengths.iter().zip(0..).flat_map(|(length, row)| row * longest..row * longest + length);
        let places = is_ragged.then(|| gpu::indices(&Vec::from_iter(places), device));
        let [queries, mut keys, mut values] = [0, 1, 2].map(|index| {
            let tokens = &inputs[index];
            let padded = places.as_ref().map_or(tokens.shallow_clone(), |places| {
                let shape = [rows * longest, tokens.size()[1]];
                tokens.new_zeros(shape, (tokens.kind(), device)).index_copy_(0, places, tokens)
            });
            padded.reshape([rows, longest, -1, head_dim]).transpose(1, 2)
        });
        // Padding comes last, so a causal token never sees it.
        let mask = (is_ragged && !causal).then(|| {
            let lengths = gpu::indices(&lengths, device).view([-1, 1, 1, 1]);
            Tensor::arange(longest, (Kind::Int64, device)).lt_tensor(&lengths)
        });
        // A GPU's fused attention shares keys only in half precision, and libtorch's other kind
        // stores every weight.
        let group = queries.size()[1] / keys.size()[1];
        if group > 1 && device.is_cuda() && queries.kind() == Kind::Float {
            [keys, values] = [keys, values].map(|it| it.repeat_interleave_self_int(group, 1, None));
        }
        let is_grouped = queries.size()[1] != keys.size()[1];
        // The shapes differ from one batch to the next.
        let _no_cudnn = device.is_cuda().then(NoCudnnAttention::enter);
        let mixed = Tensor::scaled_dot_product_attention(
            &queries, &keys, &values, mask, dropout, causal, None, is_grouped,
        );
        let mixed = mixed.transpose(1, 2).reshape([rows * longest, -1]);
        places.iter().fold(mixed, |mixed, places| mixed.index_select(0, places))
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        let ([tokens, width], [rows, shared]) = (dims(&inputs[0])?, dims(&inputs[1])?);
        let depth = self.depth();
        let fits = [rows, self.lengths.iter().sum()] == [tokens; 2]
            && !self.lengths.contains(&0)
            && dims(&inputs[2]) == Some([rows, shared])
            && shared.is_multiple_of(depth)
            && width.is_multiple_of(shared);
        if !fits {
            return None;
        }
        let (count, size) = (shared / depth, width / shared);
        let all = [0, 1, 2].map(|index| read(&inputs[index]));
        let all = all.each_ref().map(|values| Matrix::new(values, values.len() / tokens));
        // For each group, head and query: the largest score, and the reciprocal of the weights' sum.
        let (mut out, mut scales) = (empty([tokens, width]), empty([tokens * count * size, 2]));

        let (groups, mut rest) = (self.groups(count), scales.as_chunks_mut::<2>().0);
        let of_groups = groups.iter().filter_map(|group| rest.split_off_mut(..size * group.length));
        for_each::<V, _>(
            groups.iter().zip(self.parts(&mut out, count, size * depth)).zip(of_groups),
            #[inline(always)]
            |((&group, out), scales)| {
                let heads = out.into_bands(depth).zip(scales.chunks_exact_mut(group.length));
                for ((out, scales), head) in heads.zip(group.index * size..) {
                    self.head(all, group, head).forward::<V>(out, scales);
                }
            },
        );
        Some((out.into_tensor(), vec![scales.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        let (tokens, depth) = (self.lengths.iter().sum::<usize>(), self.depth());
        let (all, scales) = ([0, 1, 2].map(|index| read(&node.input(index))), read(&node.saved(0)));
        let (all, grad) = (all.each_ref().map(|it| Matrix::new(it, it.len() / tokens)), read(grad));
        let (count, size) = (all[1].columns() / depth, all[0].columns() / all[1].columns());
        let (grad, mut outs) =
            (Matrix::new(&grad, all[0].columns()), all.map(|it| empty([tokens, it.columns()])));

        let [queries, keys, values] = outs.each_mut().map(|out| {
            let width = out.len() / tokens / count;
            self.parts(out, count, width)
        });
        let (groups, mut rest) = (self.groups(count), scales.as_chunks::<2>().0);
        let of_groups = groups.iter().filter_map(|group| rest.split_off(..size * group.length));
        for_each::<V, _>(
            groups.iter().zip(of_groups).zip(queries.into_iter().zip(keys.into_iter().zip(values))),
            #[inline(always)]
            |((&group, scales), (queries, (mut keys, mut values)))| {
                let heads = queries.into_bands(depth).zip(scales.chunks_exact(group.length));
                for (member, (queries, scales)) in heads.enumerate() {
                    let (head, rows) = (group.index * size + member, 0..group.length);
                    let outs = [queries, keys.slice_rows(rows.clone()), values.slice_rows(rows)];
                    let grad = self.slice(grad, group, head);
                    self.head(all, group, head).backward::<V>(grad, scales, outs, member == 0);
                }
            },
        );
        let mut indices = 0..;
        outs.map(|out| {
            indices.next().filter(|&index| node.needs_grad(index)).map(|_| out.into_tensor())
        })
    }
}
