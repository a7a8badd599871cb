use gradkiln_backend::tch::nn;
use gradkiln_backend::{LayerPattern, ModuleT, Params, Result, Scope, Tensor, options};

use super::Architecture;
use super::bytes::{self, ByteEmbeddings};
use crate::checks;
use crate::layers::{Activation, AttentionOptions, LayerNorm, Linear, MultiheadAttention};

options! {
    /// Next-byte prediction by the `encoder` and `decoder` of `torch.nn.Transformer`, between
    /// `embed` and `pos_embed` and a `head`. Both read the same window, and all three attentions
    /// are causal.
    pub struct ByteTransformer {
        /// The width of the vector at each position.
        d_model: i64 = 128,
        /// The number of attention heads, which must divide `d_model`.
        nhead: i64 = 4,
        /// The number of the encoder's layers.
        num_encoder_layers: usize = 2,
        /// The number of the decoder's layers.
        num_decoder_layers: usize = 2,
        /// The hidden units of each feed-forward network.
        dim_feedforward: i64 = 256,
        /// The dropout probability, for the embeddings and wherever PyTorch has dropout.
        dropout: f64 = 0.0,
        /// The function inside each feed-forward network.
        activation: Activation = Activation::Relu,
        /// What each normalisation adds to the variance.
        layer_norm_eps: f64 = 1e-5,
        /// Whether to normalise each branch's input rather than each sum. Unlike PyTorch's default,
        /// this trains without a long warm-up.
        norm_first: bool = true,
    }
}

impl Architecture for ByteTransformer {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let context = bytes::context("byte-transformer", input, outputs)?;
        let width = checks::divisible_width(("d_model", self.d_model), ("nhead", self.nhead))?;
        let encoder_depth = checks::depth("num_encoder_layers", self.num_encoder_layers)?;
        let decoder_depth = checks::depth("num_decoder_layers", self.num_decoder_layers)?;
        checks::size("dim_feedforward", self.dim_feedforward)?;
        checks::positive("layer_norm_eps", self.layer_norm_eps)?;
        let dropout = checks::dropout(self.dropout)?;

        let embeddings = ByteEmbeddings::new(params, context, width)?;
        let encoder = self.stack(params.scope("encoder"), encoder_depth, false)?;
        let decoder = self.stack(params.scope("decoder"), decoder_depth, true)?;
        let head = bytes::head(params, width)?;
        params.hints_mut().layers = vec![
            LayerPattern::new("embed|pos_embed"),
            LayerPattern::new(r"encoder\.layers\.(\d+)"),
            LayerPattern::joining_previous(r"encoder\.norm"),
            LayerPattern::new(r"decoder\.layers\.(\d+)"),
            LayerPattern::joining_previous(r"decoder\.norm"),
        ];

        Ok(Box::new(nn::func_t(move |bytes, train| {
            let tokens = bytes.apply(&embeddings).dropout(dropout, train);
            let memory = encoder.forward(&tokens, None, train);
            decoder.forward(&tokens, Some(&memory), train).apply(&head)
        })))
    }

    fn reads_bytes(&self) -> bool {
        true
    }
}

impl ByteTransformer {
    fn stack(&self, mut scope: Scope, depth: usize, is_decoder: bool) -> Result<Stack> {
        let gain = bytes::branch_gain(depth * if is_decoder { 3 } else { 2 });
        let layer = |index| self.layer(scope.scope(format!("layers.{index}")), is_decoder, gain);
        let layers = (0..depth).map(layer).collect::<Result<_>>()?;
        let norm = LayerNorm::with_eps(scope.scope("norm"), self.d_model, self.layer_norm_eps)?;
        Ok(Stack { layers, norm })
    }

    /// The initial outputs of its branches are multiplied by `gain`.
    fn layer(&self, mut scope: Scope, is_decoder: bool, gain: f64) -> Result<Layer> {
        let (width, hidden, heads) = (self.d_model, self.dim_feedforward, self.nhead);
        let mut attention = |name| {
            let causal = AttentionOptions::default().causal(true).dropout(self.dropout);
            MultiheadAttention::with_output_gain(scope.scope(name), width, heads, causal, gain)
        };
        let self_attn = attention("self_attn")?;
        let multihead_attn = is_decoder.then(|| attention("multihead_attn")).transpose()?;

        let xavier_std = (2.0 / (width + hidden) as f64).sqrt();
        let linear1 = Linear::normal(scope.scope("linear1"), width, hidden, xavier_std)?;
        let linear2 = Linear::normal(scope.scope("linear2"), hidden, width, xavier_std * gain)?;

        let mut norm = |name| LayerNorm::with_eps(scope.scope(name), width, self.layer_norm_eps);
        let self_attn_norm = norm("norm1")?;
        let (cross, feed_forward_norm) = match multihead_attn {
            Some(attention) => (Some((attention, norm("norm2")?)), norm("norm3")?),
            None => (None, norm("norm2")?),
        };
        let options = self.clone();
        Ok(Layer { self_attn, cross, linear1, linear2, self_attn_norm, feed_forward_norm, options })
    }
}

/// The encoder, or the decoder, whose layers also read the encoder's output.
struct Stack {
    layers: Vec<Layer>,
    norm: LayerNorm,
}

impl Stack {
    fn forward(&self, tokens: &Tensor, memory: Option<&Tensor>, train: bool) -> Tensor {
        let step = |tokens: Tensor, layer: &Layer| layer.forward(&tokens, memory, train);
        self.layers.iter().fold(tokens.shallow_clone(), step).apply(&self.norm)
    }
}

struct Layer {
    self_attn: MultiheadAttention,
    /// A decoder's attention to the memory, with its normalisation.
    cross: Option<(MultiheadAttention, LayerNorm)>,
    linear1: Linear,
    linear2: Linear,
    self_attn_norm: LayerNorm,
    feed_forward_norm: LayerNorm,
    options: ByteTransformer,
}

impl Layer {
    fn forward(&self, tokens: &Tensor, memory: Option<&Tensor>, train: bool) -> Tensor {
        let ByteTransformer { dropout, activation, norm_first, .. } = self.options;
        let residual = |tokens: &Tensor, norm: &LayerNorm, branch: &dyn Fn(&Tensor) -> Tensor| {
            if norm_first {
                tokens + branch(&tokens.apply(norm)).dropout(dropout, train)
            } else {
                (tokens + branch(tokens).dropout(dropout, train)).apply(norm)
            }
        };

        let mut tokens = residual(tokens, &self.self_attn_norm, &|tokens| {
            tokens.apply_t(&self.self_attn, train)
        });
        if let (Some((attention, norm)), Some(memory)) = (&self.cross, memory) {
            tokens = residual(&tokens, norm, &|tokens| attention.attend_to(tokens, memory, train));
        }
        residual(&tokens, &self.feed_forward_norm, &|tokens| {
            let hidden = self.linear1.forward_activation(tokens, activation);
            hidden.dropout(dropout, train).apply(&self.linear2)
        })
    }
}
