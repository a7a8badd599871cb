//! How large a table may be. Each error is the end of a sentence about the file.

use crate::limits::MAX_BYTES;

pub(super) const MAX_COLUMNS: usize = 50_000;
const MAX_LINES: usize = 250_000_000;
const MAX_CELLS: usize = 1_000_000_000;

pub(super) fn check_bytes(bytes: u64) -> Result<(), String> {
    match bytes {
        ..=MAX_BYTES => Ok(()),
        _ => Err(format!("it is past the limit of {} GiB of text for a table", MAX_BYTES >> 30)),
    }
}

pub(super) fn check_shape(rows: usize, columns: usize) -> Result<(), String> {
    let (limit, what) = if columns > MAX_COLUMNS {
        (MAX_COLUMNS, "columns")
    } else if rows > MAX_LINES {
        (MAX_LINES, "rows")
    } else if rows.saturating_mul(columns) > MAX_CELLS {
        (MAX_CELLS, "cells")
    } else {
        return Ok(());
    };
    Err(format!("it is past the limit of {limit} {what} for a table"))
}
