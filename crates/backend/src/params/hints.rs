/// What a model knows about its own structure, for building parameter groups.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hints {
    /// Patterns that put parameters in layers, from the input on: timm's `group_matcher`.
    /// The first that matches a name wins, and what none matches is the head.
    pub layers: Vec<LayerPattern>,
    /// Prefixes of the names in the head, for a model without `layers`.
    pub head: Vec<String>,
    /// Shell patterns of parameters that get no weight decay, such as position embeddings.
    pub no_weight_decay: Vec<String>,
    /// Shell patterns of matrices that Muon should leave to AdamW: heads and embeddings.
    pub fallback: Vec<String>,
}

/// A regular expression for the names of one or more layers. It matches at the start of a name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerPattern {
    /// The expression. The numbers that it captures order its layers.
    pub regex: String,
    /// Whether its parameters belong to the layer before, as a final normalisation does.
    pub joins_previous: bool,
}

impl LayerPattern {
    /// One layer for each distinct set of captured numbers, as in `blocks\.(\d+)`.
    pub fn new(regex: impl Into<String>) -> Self {
        Self { regex: regex.into(), joins_previous: false }
    }

    /// Parameters that belong to the layer before.
    pub fn joining_previous(regex: impl Into<String>) -> Self {
        Self { regex: regex.into(), joins_previous: true }
    }
}
