//! A family's network, as data for the one set of blocks.

pub(super) use super::nonlinearity::Nonlinearity;
use super::rope::Rope;

#[derive(Clone, Debug)]
pub(super) struct Spec {
    pub(super) names: Names,
    pub(super) is_decoder: bool,
    pub(super) sizes: Sizes,
    pub(super) positions: Positions,
    /// The number of token types, or 0.
    pub(super) types: i64,
    pub(super) norm: NormKind,
    pub(super) eps: f64,
    pub(super) activation: Nonlinearity,
    pub(super) biases: Biases,
    /// Whether weights are stored as `[inputs, outputs]`.
    pub(super) is_transposed: bool,
    /// Whether a decoder's head is its token embedding.
    pub(super) is_tied: bool,
    pub(super) dropout: Dropouts,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub(super) vocabulary: i64,
    pub(super) width: i64,
    pub(super) layers: i64,
    pub(super) heads: i64,
    pub(super) key_heads: i64,
    pub(super) head_dim: i64,
    /// Within the feed-forward part.
    pub(super) hidden: i64,
    /// The most tokens of a sequence.
    pub(super) context: i64,
}

#[derive(Clone, Debug)]
pub(super) enum Positions {
    /// Rows of a table, from this one on.
    Learned(i64),
    Rotary(Rope),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NormKind {
    Layer,
    Rms,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Biases {
    pub(super) queries_keys_values: bool,
    pub(super) attention_output: bool,
    pub(super) feed_forward: bool,
}

impl Biases {
    pub(super) const ALL: Self =
        Self { queries_keys_values: true, attention_output: true, feed_forward: true };
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dropouts {
    pub(super) embeddings: f64,
    pub(super) attention: f64,
    pub(super) after_attention: f64,
    pub(super) after_feed_forward: f64,
    /// Before and after the hidden layer of an encoder's head.
    pub(super) head: [f64; 2],
}

/// The modules' names. One that is empty does not exist.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Names {
    /// The class in `transformers`.
    pub(super) class: &'static str,
    /// What precedes every name but the head's. A file of the bare model lacks it.
    pub(super) base: &'static str,
    pub(super) tokens: &'static str,
    pub(super) positions: &'static str,
    pub(super) types: &'static str,
    /// After an encoder's embeddings, or after a decoder's last block.
    pub(super) outer_norm: &'static str,
    pub(super) blocks: &'static str,
    /// One for all three, or one each.
    pub(super) queries_keys_values: &'static [&'static str],
    pub(super) query_key_norms: Option<[&'static str; 2]>,
    pub(super) attention_output: &'static str,
    pub(super) attention_norm: &'static str,
    pub(super) gate: &'static str,
    pub(super) up: &'static str,
    pub(super) down: &'static str,
    pub(super) feed_forward_norm: &'static str,
    /// An encoder's hidden layer with its activation, and its classifier, by their whole names.
    pub(super) head: Option<(&'static str, Nonlinearity, &'static str)>,
}
