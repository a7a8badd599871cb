//! The fast path for columns of numbers as programs write them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::cells::Table;
use super::decimal_mark::{DecimalMark, MarkCounts, parse_plain};
use super::kind::NumberFormat;
use super::numbers::NumberReader;
use super::scan::scan;
use super::spelling::is_missing_number;

/// Few enough that their text stays in the cache from one column to the next.
const BLOCK_ROWS: usize = 256;

/// Every row's number, if the column has only missing cells and numbers with no separators,
/// currencies or leading zeros.
pub(super) fn plain_numbers(table: &Table, column: usize) -> Option<Vec<f64>> {
    plain_columns(table, &[column]).pop()?
}

/// As [`plain_numbers`], for several columns in one pass over the text.
pub(super) fn plain_columns(table: &Table, columns: &[usize]) -> Vec<Option<Vec<f64>>> {
    let mut values = Vec::from_iter(columns.iter().map(|_| vec![0.0; table.rows()]));
    let findings = Vec::from_iter(columns.iter().map(|_| Findings::default()));
    let mut chunks = Vec::from_iter(values.iter_mut().map(|values| values.chunks_mut(BLOCK_ROWS)));
    let block = |start| (start, Vec::from_iter(chunks.iter_mut().filter_map(Iterator::next)));
    let blocks = Vec::from_iter((0..table.rows()).step_by(BLOCK_ROWS).map(block));
    blocks.into_par_iter().for_each(|(start, outs)| {
        for ((&column, findings), out) in columns.iter().zip(&findings).zip(outs) {
            if !findings.has_other.load(Relaxed) {
                findings.read(scan(table, column, start..start + out.len()), out);
            }
        }
    });

    let finish = |((&column, findings), values): ((&usize, Findings), Vec<f64>)| {
        if findings.has_other.into_inner() || values.iter().all(|value| value.is_nan()) {
            return None;
        }
        if !findings.has_point.into_inner() {
            _ = table.detected.mark_counts[column].set(MarkCounts::default());
        }
        let mark = NumberReader::new(table, column, None, &NumberFormat::default()).ok()?.mark;
        (mark == DecimalMark::Point).then_some(values)
    };
    columns.iter().zip(findings).zip(values).map(finish).collect()
}

#[derive(Default)]
struct Findings {
    has_point: AtomicBool,
    /// Whether a cell is neither plain nor missing.
    has_other: AtomicBool,
}

impl Findings {
    fn read<'a>(&self, cells: impl Iterator<Item = (usize, &'a str)>, out: &mut [f64]) {
        for ((_, cell), out) in cells.zip(out) {
            *out = match parse_plain(cell) {
                Some(value) if !matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]) => value,
                None if is_missing_number(cell) => f64::NAN,
                _ => return self.has_other.store(true, Relaxed),
            };
            if !self.has_point.load(Relaxed) && cell.bytes().any(|byte| byte == b'.') {
                self.has_point.store(true, Relaxed);
            }
        }
    }
}
