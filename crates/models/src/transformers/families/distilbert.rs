//! DistilBERT: BERT under other names, and without token types.

use crate::transformers::keys::{Keys, Parsed};
use crate::transformers::spec::{
    Biases, Dropouts, Names, Nonlinearity, NormKind, Positions, Sizes, Spec,
};

pub(super) fn distilbert(keys: Keys) -> Parsed<Spec> {
    let (width, heads) = (keys.size("dim", 768)?, keys.size("n_heads", 12)?);
    let dropout = keys.probability("dropout", 0.1)?;
    Ok(Spec {
        names: Names {
            class: "DistilBertForSequenceClassification",
            base: "distilbert",
            tokens: "embeddings.word_embeddings",
            positions: "embeddings.position_embeddings",
            outer_norm: "embeddings.LayerNorm",
            blocks: "transformer.layer",
            queries_keys_values: &["attention.q_lin", "attention.k_lin", "attention.v_lin"],
            attention_output: "attention.out_lin",
            attention_norm: "sa_layer_norm",
            up: "ffn.lin1",
            down: "ffn.lin2",
            feed_forward_norm: "output_layer_norm",
            head: Some(("pre_classifier", Nonlinearity::Relu, "classifier")),
            ..Names::default()
        },
        is_decoder: false,
        sizes: Sizes {
            vocabulary: keys.size("vocab_size", 30522)?,
            width,
            layers: keys.size("n_layers", 6)?,
            heads,
            key_heads: heads,
            head_dim: width / heads,
            hidden: keys.size("hidden_dim", 3072)?,
            context: keys.size("max_position_embeddings", 512)?,
        },
        positions: Positions::Learned(0),
        types: 0,
        norm: NormKind::Layer,
        eps: 1e-12,
        activation: keys.activation("activation", "gelu")?,
        biases: Biases::ALL,
        is_transposed: false,
        is_tied: true,
        dropout: Dropouts {
            embeddings: dropout,
            attention: keys.probability("attention_dropout", 0.1)?,
            after_attention: 0.0,
            after_feed_forward: dropout,
            head: [0.0, keys.probability("seq_classif_dropout", 0.2)?],
        },
    })
}
