//! Finding the delimiter and the header, which titles and export details may precede.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::record::Record;
use super::records::{Dialect, Records};
use super::spelling::name_key;

/// The earlier wins a tie.
const DELIMITERS: [u8; 4] = *b",;\t|";
pub(super) const RECORDS_TRIED: usize = 100;

pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// How many records precede the header.
    pub(super) above_header: usize,
    /// How many precede the table, were it to have no header.
    pub(super) above_rows: usize,
    /// How many of the expected names the header has.
    pub(super) expected_names: usize,
    /// Whether there is more than one record.
    pub(super) has_rows: bool,
}

/// How well a delimiter explains a file, with the most important sign first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    expected_names: usize,
    has_several_columns: bool,
    rows_like_header: usize,
    columns: usize,
}

/// A text that `is_converted` from another format has commas.
pub(super) fn find(text: &str, is_converted: bool, expected: &[&str]) -> Result<Layout, String> {
    let expected: HashSet<_> = expected.iter().map(|name| name_key(name)).collect();
    let (mut candidates, mut error) = (Vec::new(), None);
    for delimiter in DELIMITERS.into_iter().filter(|&delimiter| !is_converted || delimiter == b',')
    {
        let dialect = Dialect { delimiter, is_converted };
        let mut reader = Records::new(dialect);
        let mut records = reader.iter(text).take(RECORDS_TRIED).peekable();
        if let Some(Err(reason)) = records.peek() {
            error.get_or_insert_with(|| reason.clone());
        }
        let records: Vec<_> = records.map_while(Result::ok).collect();
        if let Some((above_header, score)) = header(&records, &expected) {
            let width = records[above_header].len();
            let is_row = |record: &Record| record.len() == width && filled(record) > 1;
            let above_rows =
                records[..above_header].iter().position(is_row).unwrap_or(above_header);
            let (expected_names, has_rows) = (score.expected_names, records.len() > 1);
            let layout = Layout { dialect, above_header, above_rows, expected_names, has_rows };
            candidates.push((score, layout));
        }
    }
    let best = candidates.into_iter().rev().max_by(|a, b| a.0.cmp(&b.0));
    match best {
        // A wrong delimiter gets past a malformed header by reading it as one cell.
        Some((score, layout)) if score.has_several_columns || error.is_none() => Ok(layout),
        _ => Err(error.unwrap_or_else(|| "the file is empty".into())),
    }
}

/// The first record with the most expected names, and among those the first that is full.
fn header(records: &[Record], expected: &HashSet<String>) -> Option<(usize, Score)> {
    let like = |record: &Record, others: &[Record]| {
        others.iter().filter(|other| other.len() == record.len()).count()
    };
    let usual = records.iter().max_by_key(|record| like(record, records))?.len();
    let fullest = records.iter().map(filled).max()?.min(usual);
    // One name may be lacking, as pandas gives its index none.
    let is_full = |record| filled(record) >= (fullest.saturating_sub(1)).max(fullest.min(2));
    let names = |record: &Record| {
        let keys: HashSet<_> = record.cells().map(name_key).collect();
        keys.intersection(expected).count()
    };

    let (index, header) = records
        .iter()
        .enumerate()
        .max_by_key(|&(index, record)| (names(record), is_full(record), Reverse(index)))?;
    let score = Score {
        expected_names: names(header),
        has_several_columns: header.width() > 1,
        rows_like_header: like(header, &records[index..]),
        columns: header.width(),
    };
    Some((index, score))
}

fn filled(record: &Record) -> usize {
    record.cells().filter(|cell| !cell.is_empty()).count()
}
