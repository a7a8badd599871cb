//! BERT, and RoBERTa and XLM-RoBERTa, which differ in their first position and their head.

use crate::transformers::keys::{Keys, Parsed};
use crate::transformers::spec::{
    Biases, Dropouts, Names, Nonlinearity, NormKind, Positions, Sizes, Spec,
};

pub(super) fn bert(keys: Keys) -> Parsed<Spec> {
    keys.fixed("position_embedding_type", "absolute")?;
    keys.fixed("is_decoder", false)?;
    let (width, heads) = (keys.size("hidden_size", 768)?, keys.size("num_attention_heads", 12)?);
    let dropout = keys.probability("hidden_dropout_prob", 0.1)?;
    Ok(Spec {
        names: Names {
            class: "BertForSequenceClassification",
            base: "bert",
            tokens: "embeddings.word_embeddings",
            positions: "embeddings.position_embeddings",
            types: "embeddings.token_type_embeddings",
            outer_norm: "embeddings.LayerNorm",
            blocks: "encoder.layer",
            queries_keys_values: &[
                "attention.self.query",
                "attention.self.key",
                "attention.self.value",
            ],
            attention_output: "attention.output.dense",
            attention_norm: "attention.output.LayerNorm",
            up: "intermediate.dense",
            down: "output.dense",
            feed_forward_norm: "output.LayerNorm",
            head: Some(("bert.pooler.dense", Nonlinearity::Tanh, "classifier")),
            ..Names::default()
        },
        is_decoder: false,
        sizes: Sizes {
            vocabulary: keys.size("vocab_size", 30522)?,
            width,
            layers: keys.size("num_hidden_layers", 12)?,
            heads,
            key_heads: heads,
            head_dim: width / heads,
            hidden: keys.size("intermediate_size", 3072)?,
            context: keys.size("max_position_embeddings", 512)?,
        },
        positions: Positions::Learned(0),
        types: keys.size("type_vocab_size", 2)?,
        norm: NormKind::Layer,
        eps: keys.get("layer_norm_eps", 1e-12)?,
        activation: keys.activation("hidden_act", "gelu")?,
        biases: Biases::ALL,
        is_transposed: false,
        is_tied: true,
        dropout: Dropouts {
            embeddings: dropout,
            attention: keys.probability("attention_probs_dropout_prob", 0.1)?,
            after_attention: dropout,
            after_feed_forward: dropout,
            head: [0.0, keys.probability("classifier_dropout", dropout)?],
        },
    })
}

pub(super) fn roberta(keys: Keys, class: &'static str) -> Parsed<Spec> {
    let (mut spec, first) = (bert(keys)?, i64::from(keys.get("pad_token_id", 1_u32)?) + 1);
    let head = Some(("classifier.dense", Nonlinearity::Tanh, "classifier.out_proj"));
    spec.names = Names { class, base: "roberta", head, ..spec.names };
    spec.positions = Positions::Learned(first);
    spec.sizes.context -= first;
    spec.dropout.head[0] = spec.dropout.head[1];
    Ok(spec)
}
