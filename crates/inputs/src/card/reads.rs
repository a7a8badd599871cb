//! The card's keys for what goes into a network.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::photos::Preprocess;
use crate::table::{Encoding, Table};
use crate::text::{Sequence, Tokenizer};

/// The card's key for the fitted input.
pub const READS: &str = "reads";

/// As much of a fitted input as prediction needs.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Reads {
    /// With `texts`, the encoding only finds the columns.
    Table {
        encoding: Encoding,
        texts: Option<Texts>,
    },
    Images {
        preprocess: Preprocess,
    },
    Arrays,
    Bytes,
    Corpus {
        max_length: usize,
        tokenizer: Tokenizer,
    },
}

/// One or two columns of a table, as the tokens of a pretrained encoder.
#[derive(Debug, Serialize, Deserialize)]
pub struct Texts {
    pub columns: Vec<String>,
    pub max_length: usize,
    pub tokenizer: Tokenizer,
}

impl Texts {
    /// With a note if any was cut.
    pub fn tokenize(
        &self,
        table: &Table,
        rows: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Sequence>> {
        let Self { columns, max_length, tokenizer } = self;
        let (sequences, cut) = tokenizer.encode_rows(table, columns, rows, *max_length)?;
        if cut > 0 {
            notes.push(format!("cut {cut} of {} examples to {max_length} tokens", rows.len()));
        }
        Ok(sequences)
    }
}
