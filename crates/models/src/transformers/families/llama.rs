//! Llama, with SmolLM2. Qwen2 adds biases, and Qwen3 normalises queries and keys.

use crate::transformers::keys::{Keys, Parsed};
use crate::transformers::rope::Rope;
use crate::transformers::spec::{Biases, Dropouts, Names, NormKind, Positions, Sizes, Spec};

pub(super) fn llama(keys: Keys) -> Parsed<Spec> {
    keys.fixed("rope_interleaved", false)?;
    let (width, heads) = (keys.size("hidden_size", 4096)?, keys.size("num_attention_heads", 32)?);
    let has_bias = keys.get("attention_bias", false)?;
    Ok(Spec {
        names: Names {
            class: "LlamaForCausalLM",
            base: "model",
            tokens: "embed_tokens",
            outer_norm: "norm",
            blocks: "layers",
            queries_keys_values: &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
            attention_output: "self_attn.o_proj",
            attention_norm: "input_layernorm",
            gate: "mlp.gate_proj",
            up: "mlp.up_proj",
            down: "mlp.down_proj",
            feed_forward_norm: "post_attention_layernorm",
            ..Names::default()
        },
        is_decoder: true,
        sizes: Sizes {
            vocabulary: keys.size("vocab_size", 32000)?,
            width,
            layers: keys.size("num_hidden_layers", 32)?,
            heads,
            key_heads: keys.size("num_key_value_heads", heads)?,
            head_dim: keys.size("head_dim", width / heads)?,
            hidden: keys.size("intermediate_size", 11008)?,
            context: keys.size("max_position_embeddings", 2048)?,
        },
        positions: Positions::Rotary(Rope::of(keys)?),
        types: 0,
        norm: NormKind::Rms,
        eps: keys.get("rms_norm_eps", 1e-6)?,
        activation: keys.activation("hidden_act", "silu")?,
        biases: Biases {
            queries_keys_values: has_bias,
            attention_output: has_bias,
            feed_forward: keys.get("mlp_bias", false)?,
        },
        is_transposed: false,
        is_tied: keys.get("tie_word_embeddings", false)?,
        dropout: Dropouts {
            attention: keys.probability("attention_dropout", 0.0)?,
            ..Dropouts::default()
        },
    })
}

pub(super) fn qwen2(keys: Keys) -> Parsed<Spec> {
    let biases = Biases { queries_keys_values: true, attention_output: false, feed_forward: false };
    Ok(Spec { biases, ..qwen(keys, "Qwen2ForCausalLM")? })
}

pub(super) fn qwen3(keys: Keys) -> Parsed<Spec> {
    let mut spec = qwen(keys, "Qwen3ForCausalLM")?;
    spec.names.query_key_norms = Some(["self_attn.q_norm", "self_attn.k_norm"]);
    spec.sizes.head_dim = keys.size("head_dim", 128)?;
    spec.biases.feed_forward = false;
    Ok(spec)
}

fn qwen(keys: Keys, class: &'static str) -> Parsed<Spec> {
    keys.fixed("use_sliding_window", false)?;
    if let Some(kind) =
        keys.get("layer_types", Vec::<String>::new())?.iter().find(|it| *it != "full_attention")
    {
        return Err(format!(
            "`layer_types` has `{kind}`, and only `full_attention` is implemented"
        ));
    }
    let mut spec = llama(keys)?;
    spec.names.class = class;
    spec.sizes.context = keys.size("max_position_embeddings", 32768)?;
    Ok(spec)
}
