use gradkiln_backend::{ModuleT, Result, Scope, Tensor, kernels};

use super::{Activation, DropPath, LayerNorm, Linear};

/// What the blocks of one network have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockPlan {
    pub(crate) width: i64,
    pub(crate) heads: i64,
    pub(crate) hidden: i64,
    pub(crate) activation: Activation,
    pub(crate) causal: bool,
    pub(crate) eps: f64,
    /// The share of each branch's outputs that a training step drops.
    pub(crate) dropout: f64,
    /// The initial deviation of the matrices that read the residual stream.
    pub(crate) input_std: f64,
    /// The initial deviation of those that write to it.
    pub(crate) output_std: f64,
}

/// Self-attention and then a feed-forward network, each a pre-norm residual branch, as timm's `Block`.
#[derive(Debug)]
pub(crate) struct TransformerBlock {
    norm1: LayerNorm,
    qkv: Linear,
    proj: Linear,
    norm2: LayerNorm,
    fc1: Linear,
    fc2: Linear,
    plan: BlockPlan,
    drop_path: DropPath,
}

impl TransformerBlock {
    pub(crate) fn new(mut scope: Scope, plan: BlockPlan, drop_path: DropPath) -> Result<Self> {
        let BlockPlan { width, hidden, eps, input_std, output_std, .. } = plan;
        Ok(Self {
            norm1: LayerNorm::with_eps(scope.scope("norm1"), width, eps)?,
            qkv: Linear::normal(scope.scope("attn.qkv"), width, 3 * width, input_std)?,
            proj: Linear::normal(scope.scope("attn.proj"), width, width, output_std)?,
            norm2: LayerNorm::with_eps(scope.scope("norm2"), width, eps)?,
            fc1: Linear::normal(scope.scope("mlp.fc1"), width, hidden, input_std)?,
            fc2: Linear::normal(scope.scope("mlp.fc2"), hidden, width, output_std)?,
            plan,
            drop_path,
        })
    }
}

impl ModuleT for TransformerBlock {
    fn forward_t(&self, tokens: &Tensor, train: bool) -> Tensor {
        let BlockPlan { heads, activation, causal, dropout, .. } = self.plan;
        let add_branch = |tokens: &Tensor, hidden: Tensor, last: &Linear| {
            if self.drop_path.drops(train) || (train && dropout > 0.0) {
                tokens + hidden.apply(last).dropout(dropout, train).apply_t(&self.drop_path, train)
            } else {
                last.forward_add(&hidden, tokens)
            }
        };

        let packed = tokens.apply(&self.norm1).apply(&self.qkv);
        let tokens =
            add_branch(tokens, kernels::self_attention(&packed, heads, causal), &self.proj);
        let hidden = self.fc1.forward_activation(&tokens.apply(&self.norm2), activation);
        add_branch(&tokens, hidden, &self.fc2)
    }
}
