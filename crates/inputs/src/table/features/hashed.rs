//! Free text as the buckets of its tokens.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::slots::{Layout, TextSlot};
use crate::table::tokens::{token_hashes, word_count};

const MAX_LENGTH: usize = 128;
const MAX_DENSE_WIDTH: usize = 256;
/// Enough cells to reach the most buckets, if the column has the words for it.
const SAMPLE_SIZE: usize = 50_000;
/// Texts with up to this many words on average have room for character 4-grams.
const SHORT_TEXT: usize = 12;
/// What a column's indices may take even if its text is smaller.
const FREE_BYTES: usize = 128 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hashed {
    buckets: u32,
    /// The number of inputs.
    length: u16,
    char_grams: bool,
}

impl Hashed {
    /// From the training `texts` of a table with this many `rows`. `None` if they have no token.
    pub(super) fn fit(texts: &[&str], rows: usize, layout: Layout) -> Option<Self> {
        let sample = || texts.iter().step_by(texts.len() / SAMPLE_SIZE + 1);
        let words: usize = sample().map(|text| word_count(text)).sum();
        let char_grams = layout == Layout::Indexed && words <= SHORT_TEXT * sample().len();
        let (mut distinct, mut lengths) = (HashSet::default(), Vec::new());
        for hashes in sample().map(|text| token_hashes(text, char_grams)) {
            lengths.push(hashes.len());
            distinct
                .extend(hashes.into_iter().take((1_usize << 16).saturating_sub(distinct.len())));
        }
        if distinct.is_empty() {
            return None;
        }
        let buckets = (2 * distinct.len()).next_power_of_two();
        if layout == Layout::Dense {
            let width = buckets.min(MAX_DENSE_WIDTH);
            return Some(Self { buckets: width as u32, length: width as u16, char_grams });
        }
        lengths.sort_unstable();
        let bytes = texts.iter().map(|text| 2 * text.len()).sum::<usize>().max(FREE_BYTES);
        let affordable = (bytes / size_of::<f32>() / rows).clamp(8, MAX_LENGTH);
        let length = lengths[lengths.len() * 95 / 100].clamp(1, affordable) as u16;
        Some(Self { buckets: buckets.clamp(1 << 10, 1 << 16) as u32, length, char_grams })
    }

    pub(crate) fn slot(&self) -> TextSlot {
        TextSlot { buckets: self.buckets as usize, length: self.length.into() }
    }

    /// `out` holds a zero for each input.
    pub(super) fn write(&self, text: &str, layout: Layout, out: &mut [f32]) {
        let hashes = token_hashes(text, self.char_grams);
        if layout == Layout::Indexed {
            for (out, hash) in out.iter_mut().zip(hashes) {
                *out = (1 + hash % (self.buckets.max(2) - 1)) as f32;
            }
        } else if !out.is_empty() {
            // With signs, the tokens that share an input cancel on average.
            for hash in hashes {
                out[hash as usize % out.len()] += if hash >> 31 == 0 { 1.0 } else { -1.0 };
            }
            let norm = out.iter().map(|value| value * value).sum::<f32>().sqrt().max(1.0);
            out.iter_mut().for_each(|value| *value /= norm);
        }
    }
}
