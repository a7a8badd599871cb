use gradkiln_backend::tch::nn;
use gradkiln_backend::{ModuleT, Params, Result, Scope, Tensor, kernels};

use super::{Activation, DropPath, LayerNorm, Linear};

/// What the blocks of one network have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockConfig {
    pub(crate) width: i64,
    pub(crate) heads: i64,
    pub(crate) hidden: i64,
    pub(crate) activation: Activation,
    pub(crate) causal: bool,
    pub(crate) eps: f64,
    /// The dropout probability for each branch's outputs.
    pub(crate) dropout: f64,
    pub(crate) drop_path_rate: f64,
    /// The initial standard deviation of the matrices that read the residual stream.
    pub(crate) input_std: f64,
    /// The initial standard deviation of those that write to it.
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
    config: BlockConfig,
    drop_path: DropPath,
}

impl TransformerBlock {
    /// `depth` blocks in a row, named `blocks.0` and so on.
    pub(crate) fn stack(
        params: &mut Params,
        depth: usize,
        config: BlockConfig,
    ) -> Result<nn::SequentialT> {
        let mut blocks = nn::seq_t();
        for index in 0..depth {
            let drop_path = DropPath::of_block(index, depth, config.drop_path_rate)?;
            blocks =
                blocks.add(Self::new(params.scope(format!("blocks.{index}")), config, drop_path)?);
        }
        Ok(blocks)
    }

    fn new(mut scope: Scope, config: BlockConfig, drop_path: DropPath) -> Result<Self> {
        let BlockConfig { width, hidden, eps, input_std, output_std, .. } = config;
        Ok(Self {
            norm1: LayerNorm::with_eps(scope.scope("norm1"), width, eps)?,
            qkv: Linear::normal(scope.scope("attn.qkv"), width, 3 * width, input_std)?,
            proj: Linear::normal(scope.scope("attn.proj"), width, width, output_std)?,
            norm2: LayerNorm::with_eps(scope.scope("norm2"), width, eps)?,
            fc1: Linear::normal(scope.scope("mlp.fc1"), width, hidden, input_std)?,
            fc2: Linear::normal(scope.scope("mlp.fc2"), hidden, width, output_std)?,
            config,
            drop_path,
        })
    }
}

impl ModuleT for TransformerBlock {
    fn forward_t(&self, tokens: &Tensor, train: bool) -> Tensor {
        let BlockConfig { heads, activation, causal, dropout, .. } = self.config;
        let add_branch = |tokens: &Tensor, hidden: Tensor, last: &Linear| {
            if self.drop_path.drops(train) {
                tokens + hidden.apply(last).dropout(dropout, train).apply_t(&self.drop_path, train)
            } else if train && dropout > 0.0 {
                kernels::dropout_add(&hidden.apply(last), dropout, Some(tokens))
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
