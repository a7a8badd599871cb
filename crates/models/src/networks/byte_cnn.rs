use gradkiln_backend::tch::nn;
use gradkiln_backend::{ModuleT, Params, Result, options};

use super::{Architecture, bytes, mark_blocks};
use crate::checks;
use crate::layers::{Activation, CausalConv1d, Embedding, LayerNorm};

options! {
    /// Next-byte prediction by causal convolutions: `embed`, a `stem` convolution, residual
    /// `blocks` of `norm`, the activation and a dilated `conv`, then `norm` and `head`.
    pub struct ByteCnn {
        /// The width of a byte's embedding.
        embed_dim: i64 = 64,
        /// The channels of each convolution.
        hidden_dim: i64 = 192,
        /// The number of blocks. Their dilations are 1, 2, 4 and 8, and then start again.
        num_layers: usize = 4,
        /// The positions that each convolution reads.
        kernel_size: i64 = 3,
        /// The dropout probability for each block's outputs.
        dropout: f64 = 0.0,
        /// The function before each block's convolution.
        activation: Activation = Activation::Gelu,
    }
}

const DILATIONS: [i64; 4] = [1, 2, 4, 8];

impl Architecture for ByteCnn {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        bytes::context("byte-cnn", input, outputs)?;
        let embed_dim = checks::size("embed_dim", self.embed_dim)?;
        let width = checks::size("hidden_dim", self.hidden_dim)?;
        let depth = checks::depth("num_layers", self.num_layers)?;
        let size = checks::size("kernel_size", self.kernel_size)?;
        let (dropout, activation) = (checks::dropout(self.dropout)?, self.activation);

        let embed = Embedding::new(params.scope("embed"), bytes::VOCABULARY, embed_dim)?;
        let stem = CausalConv1d::new(params.scope("stem"), embed_dim, width, size, 1)?;
        let mut blocks = Vec::new();
        for (index, dilation) in (0..depth).zip(DILATIONS.into_iter().cycle()) {
            let mut scope = params.scope(format!("blocks.{index}"));
            blocks.push((
                LayerNorm::new(scope.scope("norm"), width)?,
                CausalConv1d::new(scope.scope("conv"), width, width, size, dilation)?,
            ));
        }
        let norm = LayerNorm::new(params.scope("norm"), width)?;
        let head = bytes::head(params, width)?;
        bytes::mark_embedding(params, "embed");
        mark_blocks(params, "embed|stem");

        Ok(Box::new(nn::func_t(move |bytes, train| {
            let mut features = bytes.apply(&embed).apply(&stem);
            for (norm, conv) in &blocks {
                let branch = features.apply(norm).apply(&activation).apply(conv);
                features = &features + branch.dropout(dropout, train);
            }
            features.apply(&norm).apply(&head)
        })))
    }

    fn reads_bytes(&self) -> bool {
        true
    }
}
