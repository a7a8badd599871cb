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

impl Hints {
    /// Models that lie side by side share their layers, so one pattern takes any prefix.
    pub(super) fn adopt(&mut self, name: &str, other: &Self) {
        let prefixed =
            |names: &[String]| Vec::from_iter(names.iter().map(|it| format!("{name}.{it}")));
        self.head.extend(prefixed(&other.head));
        self.no_weight_decay.extend(prefixed(&other.no_weight_decay));
        self.fallback.extend(prefixed(&other.fallback));
        for layer in &other.layers {
            let layer = LayerPattern { regex: format!(r"[^.]+\.(?:{})", layer.regex), ..*layer };
            if !self.layers.contains(&layer) {
                self.layers.push(layer);
            }
        }
    }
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
