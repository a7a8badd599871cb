//! How a row of inputs is laid out.

/// What a model expects of its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Every input is a finite number, for any network. Categories are one-hot.
    #[default]
    Dense,
    /// For a network with embeddings: the numbers, with NaN for a missing one, then an index for
    /// each category column, then the token indices of each text column.
    Indexed,
}

/// The parts of a row of inputs, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Slots {
    /// How many inputs are numbers.
    pub numbers: usize,
    /// How many indices each category column has. Index 0 is any rare or unseen value.
    pub categories: Vec<usize>,
    /// The text columns.
    pub texts: Vec<TextSlot>,
}

/// The inputs of one text column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TextSlot {
    /// Every token's index is below this. Index 0 is padding.
    pub buckets: usize,
    /// The number of inputs.
    pub length: usize,
}
