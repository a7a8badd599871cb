//! Tokens as batches.

use gradkiln_backend::Tensor;
use gradkiln_inputs::check_indices;
pub use gradkiln_inputs::text::{Corpus, IGNORED, Message, Sequence, Tokenizer, pack};

use crate::{Dataset, Draw, Result};

/// What follows the last token of a row.
const PADDING: i64 = -1;

/// A batch is the tokens and their segments as `i64` `[N, 2, T]`, padded with −1, and the labels `[N, T]`.
#[derive(Debug)]
pub struct Sequences(Vec<Sequence>);

impl From<Vec<Sequence>> for Sequences {
    fn from(sequences: Vec<Sequence>) -> Self {
        Self(sequences)
    }
}

impl Dataset for Sequences {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.0.len()
    }

    fn batch(&self, indices: &[usize], _draw: Draw) -> Result<Self::Batch> {
        fn extend<T: Copy + Into<i64>>(all: &mut Vec<i64>, row: &[T], length: usize, padding: i64) {
            all.extend(
                row.iter().map(|&it| it.into()).chain(std::iter::repeat(padding)).take(length),
            );
        }
        check_indices(indices, self.examples())?;
        let rows = indices.iter().map(|&index| &self.0[index]);
        let length = rows.clone().map(|row| row.ids.len()).max().unwrap_or(0);
        let (mut tokens, mut labels) = (Vec::new(), Vec::new());
        for row in rows {
            extend(&mut tokens, &row.ids, length, PADDING);
            extend(&mut tokens, &row.segments, length, 0);
            extend(&mut labels, &row.labels, length, IGNORED.into());
        }
        let (count, length) = (indices.len() as i64, length as i64);
        let tokens = Tensor::f_from_slice(&tokens)?.f_view([count, 2, length])?;
        Ok((tokens, Tensor::f_from_slice(&labels)?.f_view([count, length])?))
    }

    fn fingerprint(&self) -> Option<u32> {
        Some(self.0.iter().fold(0, |digest, row| row.checksum(digest)))
    }
}
