//! The tokens of one row of a batch.

/// The label of a token whose successor is not trained on.
pub const IGNORED: i32 = -100;

/// One text or pair for an encoder, or one or more documents for a decoder.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sequence {
    /// The tokens.
    pub ids: Vec<u32>,
    /// For each token: its type for an encoder, and for a decoder its document within the row.
    pub segments: Vec<u32>,
    /// For a decoder, the token that follows each one, or [`IGNORED`].
    pub labels: Vec<i32>,
}

impl Sequence {
    /// Each token but the last predicts the next, if `is_trained` holds for the next one's index.
    pub(super) fn predicting(tokens: &[u32], is_trained: impl Fn(usize) -> bool) -> Self {
        let label = |at: usize| if is_trained(at) { tokens[at] as i32 } else { IGNORED };
        let mut labels = Vec::from_iter((1..tokens.len()).map(label));
        // What follows the last label teaches nothing.
        labels.truncate(
            labels.iter().rposition(|&label| label != IGNORED).map_or(0, |last| last + 1),
        );
        Self { ids: tokens[..labels.len()].into(), segments: vec![0; labels.len()], labels }
    }

    /// A checksum of all of it, after those that gave `digest`.
    pub fn checksum(&self, digest: u32) -> u32 {
        let words = self
            .ids
            .iter()
            .chain(&self.segments)
            .copied()
            .chain(self.labels.iter().map(|&it| it as u32));
        crc32c::crc32c_append(digest, &Vec::from_iter(words.flat_map(u32::to_le_bytes)))
    }
}

/// Joins neighbours into rows of up to `length` tokens, each as a segment of its own.
pub fn pack(documents: impl IntoIterator<Item = Sequence>, length: usize) -> Vec<Sequence> {
    let mut rows = Vec::<Sequence>::new();
    for document in documents {
        match rows.last_mut().filter(|row| row.ids.len() + document.ids.len() <= length) {
            Some(row) => {
                let segment = row.segments.last().map_or(0, |last| last + 1);
                row.segments.extend(document.ids.iter().map(|_| segment));
                row.ids.extend(document.ids);
                row.labels.extend(document.labels);
            }
            None => rows.push(document),
        }
    }
    rows
}
