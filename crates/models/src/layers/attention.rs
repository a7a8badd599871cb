use gradkiln_backend::internal::attend;
use gradkiln_backend::{Kind, ModuleT, Result, Scope, Tensor, kernels, options};

use super::{Linear, filled, uniform};
use crate::checks;

options! {
    /// The settings of a [`MultiheadAttention`], with PyTorch's defaults.
    pub struct AttentionOptions {
        /// Whether a position attends only to itself and to earlier ones.
        causal: bool = false,
        /// The dropout probability for attention weights. Above zero, a CPU has no fused kernel.
        dropout: f64 = 0.0,
    }
}

/// Attention over sequences `[N, T, width]`, as `torch.nn.MultiheadAttention` with `batch_first`.
///
/// As a `ModuleT` it is self-attention. [`attend_to`](Self::attend_to) reads another sequence.
#[derive(Debug)]
pub struct MultiheadAttention {
    in_proj_weight: Tensor,
    in_proj_bias: Tensor,
    out_proj: Linear,
    width: i64,
    heads: i64,
    options: AttentionOptions,
}

impl MultiheadAttention {
    /// Registers `in_proj_weight`, `in_proj_bias` and `out_proj`.
    pub fn new(scope: Scope, width: i64, heads: i64, options: AttentionOptions) -> Result<Self> {
        Self::with_output_gain(scope, width, heads, options, 1.0)
    }

    /// As [`new`](Self::new), with the initial weights of `out_proj` multiplied by `gain`.
    pub(crate) fn with_output_gain(
        mut scope: Scope,
        width: i64,
        heads: i64,
        options: AttentionOptions,
        gain: f64,
    ) -> Result<Self> {
        checks::divisible_width(("width", width), ("heads", heads))?;
        checks::dropout(options.dropout)?;

        // PyTorch draws in this order, and then zeroes the bias that it drew.
        let out_weight = uniform(&[width, width], width)?.f_mul_scalar_(gain)?;
        let out_bias = uniform(&[width], width)?.f_zero_()?;
        let xavier_bound = (6.0 / (4 * width) as f64).sqrt();
        let in_weight =
            filled(&[3 * width, width], 0.0)?.f_uniform_(-xavier_bound, xavier_bound)?;
        Ok(Self {
            in_proj_weight: scope.parameter("in_proj_weight", &in_weight)?,
            in_proj_bias: scope.parameter("in_proj_bias", &filled(&[3 * width], 0.0)?)?,
            out_proj: Linear::from_values(scope.scope("out_proj"), &out_weight, &out_bias)?,
            width,
            heads,
            options,
        })
    }

    /// Takes its queries from `sequence`, and its keys and values from `memory`.
    pub fn attend_to(&self, sequence: &Tensor, memory: &Tensor, train: bool) -> Tensor {
        self.attention(self.project(sequence, memory).each_ref(), None, train)
    }

    /// As [`attend_to`](Self::attend_to), where `allowed` is true: `[N, S]` for the positions of each memory that
    /// are no padding, or `[N or 1, T, S]` for each pair. A position that may attend to nothing gets no value.
    pub fn attend_where(
        &self,
        sequence: &Tensor,
        memory: &Tensor,
        allowed: &Tensor,
        train: bool,
    ) -> Tensor {
        let ((count, queries, _), keys) =
            (sequence.size3().expect("a sequence is [N, T, width]"), memory.size()[1]);
        let shape = allowed.size();
        let fits = shape == [count, keys]
            || shape == [count, queries, keys]
            || shape == [1, queries, keys];
        assert!(
            fits && allowed.kind() == Kind::Bool,
            "the mask must be booleans of [{count}, {keys}] or [{count} or 1, {queries}, {keys}], not {:?} of {shape:?}",
            allowed.kind()
        );
        let mut allowed = allowed.reshape([shape[0], 1, -1, keys]);
        if self.options.causal {
            allowed = allowed.expand([-1, 1, queries, keys], false).tril(0);
        }
        self.attention(self.project(sequence, memory).each_ref(), Some(&allowed), train)
    }

    fn project(&self, sequence: &Tensor, memory: &Tensor) -> [Tensor; 3] {
        let [weights, biases] = [&self.in_proj_weight, &self.in_proj_bias]
            .map(|packed| packed.split_with_sizes([self.width, 2 * self.width], 0));
        let queries = kernels::linear(sequence, &weights[0], Some(&biases[0]));
        let pairs = kernels::linear(memory, &weights[1], Some(&biases[1])).chunk(2, -1);
        [queries, pairs[0].shallow_clone(), pairs[1].shallow_clone()]
    }

    fn attention(
        &self,
        projections: [&Tensor; 3],
        allowed: Option<&Tensor>,
        train: bool,
    ) -> Tensor {
        let dropout = if train { self.options.dropout } else { 0.0 };
        let causal = self.options.causal && allowed.is_none();
        attend(projections, self.heads, allowed, causal, dropout).apply(&self.out_proj)
    }
}

impl ModuleT for MultiheadAttention {
    fn forward_t(&self, sequence: &Tensor, train: bool) -> Tensor {
        let packed = kernels::linear(sequence, &self.in_proj_weight, Some(&self.in_proj_bias));
        if !train || self.options.dropout == 0.0 {
            let mixed = kernels::self_attention(&packed, self.heads, self.options.causal);
            return mixed.apply(&self.out_proj);
        }
        let parts = packed.chunk(3, -1);
        self.attention([&parts[0], &parts[1], &parts[2]], None, train)
    }
}
