//! GPT-2.

use crate::transformers::keys::{Keys, Parsed};
use crate::transformers::spec::{Biases, Dropouts, Names, NormKind, Positions, Sizes, Spec};

pub(super) fn gpt2(keys: Keys) -> Parsed<Spec> {
    keys.fixed("scale_attn_weights", true)?;
    keys.fixed("scale_attn_by_inverse_layer_idx", false)?;
    let (width, heads) = (keys.size("n_embd", 768)?, keys.size("n_head", 12)?);
    let residual = keys.probability("resid_pdrop", 0.1)?;
    Ok(Spec {
        names: Names {
            class: "GPT2LMHeadModel",
            base: "transformer",
            tokens: "wte",
            positions: "wpe",
            outer_norm: "ln_f",
            blocks: "h",
            queries_keys_values: &["attn.c_attn"],
            attention_output: "attn.c_proj",
            attention_norm: "ln_1",
            up: "mlp.c_fc",
            down: "mlp.c_proj",
            feed_forward_norm: "ln_2",
            ..Names::default()
        },
        is_decoder: true,
        sizes: Sizes {
            vocabulary: keys.size("vocab_size", 50257)?,
            width,
            layers: keys.size("n_layer", 12)?,
            heads,
            key_heads: heads,
            head_dim: width / heads,
            hidden: keys.size("n_inner", 4 * width)?,
            context: keys.size("n_positions", 1024)?,
        },
        positions: Positions::Learned(0),
        types: 0,
        norm: NormKind::Layer,
        eps: keys.get("layer_norm_epsilon", 1e-5)?,
        activation: keys.activation("activation_function", "gelu_new")?,
        biases: Biases::ALL,
        is_transposed: true,
        is_tied: keys.get("tie_word_embeddings", true)?,
        dropout: Dropouts {
            embeddings: keys.probability("embd_pdrop", 0.1)?,
            attention: keys.probability("attn_pdrop", 0.1)?,
            after_attention: residual,
            after_feed_forward: residual,
            ..Dropouts::default()
        },
    })
}
