//! One row of a file, in buffers that the next row reuses.

use std::ops::Range;

use memchr::memchr_iter;

use super::size::MAX_COLUMNS;

#[derive(Default)]
pub(super) struct Record {
    /// The cells without their quotes and outer spaces, with one byte between them.
    pub(super) text: String,
    /// Where each cell ends in `text`.
    pub(super) ends: Vec<usize>,
    /// Where the record is in the file's text, which is never shorter than `text`.
    pub(super) span: Range<usize>,
    /// The line that it starts on, from 1.
    pub(super) line: usize,
    /// Its row in a spreadsheet, from 1: empty rows count, and a cell's own line breaks do not.
    pub(super) row: usize,
}

impl Record {
    pub(super) fn of(cells: impl IntoIterator<Item: AsRef<str>>, line: usize, row: usize) -> Self {
        let mut record = Self { line, row, ..Self::default() };
        cells.into_iter().for_each(|cell| record.push(cell.as_ref()));
        record
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    pub(super) fn push(&mut self, cell: &str) {
        if !self.ends.is_empty() {
            self.text.push(',');
        }
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Adds `cells` that have no quotes. It stops once they are past the limit of columns.
    pub(super) fn push_delimited(&mut self, cells: &str, delimiter: u8) {
        // Without an early exit, the compiler checks many bytes at once.
        let is_bare = |byte: u8| byte.is_ascii_graphic() | (byte == delimiter);
        let has_no_padding = cells.bytes().fold(true, |all, byte| all & is_bare(byte));
        let ends = memchr_iter(delimiter, cells.as_bytes()).take(MAX_COLUMNS).chain([cells.len()]);
        if has_no_padding {
            self.push(cells);
            self.ends.pop();
            let start = self.text.len() - cells.len();
            self.ends.extend(ends.map(|end| start + end));
        } else {
            let mut start = 0;
            for end in ends {
                self.push(trim(&cells[start..end]));
                start = end + 1;
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn cell(&self, column: usize) -> &str {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        &self.text[start..self.ends[column]]
    }

    pub(super) fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|column| self.cell(column))
    }

    /// The number of cells up to the last one that is not empty.
    pub(super) fn width(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// A cell without its outer spaces.
pub(super) fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim_matches(is_padding),
    }
}

/// Exports also pad with NULs, end with DOS's end-of-file mark, and repeat the byte-order mark.
pub(super) fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}')
}
