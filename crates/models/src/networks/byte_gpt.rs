use gradkiln_backend::tch::nn;
use gradkiln_backend::{ModuleT, Params, Result, options};

use super::bytes::{self, ByteEmbeddings};
use super::{Architecture, mark_blocks};
use crate::checks;
use crate::layers::{Activation, BlockConfig, LayerNorm, TransformerBlock};

options! {
    /// Next-byte prediction by a pre-norm causal transformer: `embed` and `pos_embed`, `blocks`
    /// with the names of timm's, then `norm` and `head`.
    pub struct ByteGpt {
        /// The width of the vector at each position.
        d_model: i64 = 128,
        /// The number of attention heads, which must divide `d_model`.
        nhead: i64 = 4,
        /// The number of blocks.
        num_layers: usize = 4,
        /// The hidden units of each feed-forward network.
        dim_feedforward: i64 = 512,
        /// The dropout probability for the embeddings and each branch's outputs.
        dropout: f64 = 0.0,
        /// The function inside each feed-forward network.
        activation: Activation = Activation::Gelu,
    }
}

impl Architecture for ByteGpt {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let context = bytes::context("byte-gpt", input, outputs)?;
        let width = checks::divisible_width(("d_model", self.d_model), ("nhead", self.nhead))?;
        let depth = checks::depth("num_layers", self.num_layers)?;
        // The standard deviation of PyTorch's default, which unlike GPT-2's 0.02 follows the width.
        let std = (3.0 * width as f64).sqrt().recip();
        let config = BlockConfig {
            width,
            heads: self.nhead,
            hidden: checks::size("dim_feedforward", self.dim_feedforward)?,
            activation: self.activation,
            causal: true,
            eps: LayerNorm::EPS,
            dropout: checks::dropout(self.dropout)?,
            drop_path_rate: 0.0,
            input_std: std,
            output_std: std * bytes::branch_gain(2 * depth),
        };

        let embeddings = ByteEmbeddings::new(params, context, width)?;
        let blocks = TransformerBlock::stack(params, depth, config)?;
        let norm = LayerNorm::new(params.scope("norm"), width)?;
        let head = bytes::head(params, width)?;
        mark_blocks(params, "embed|pos_embed");

        Ok(Box::new(nn::func_t(move |bytes, train| {
            let tokens = bytes.apply(&embeddings).dropout(config.dropout, train);
            tokens.apply_t(&blocks, train).apply(&norm).apply(&head)
        })))
    }

    fn reads_bytes(&self) -> bool {
        true
    }
}
