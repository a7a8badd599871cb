//! Where each cell is in the text of a file.

use super::record::Record;
use super::size::check_shape;

/// A file's own text, 2 bytes for each cell and 24 for each row.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    /// The cells of a row have one byte between them. What lies between rows is not used.
    text: String,
    columns: usize,
    rows: Vec<Row>,
    /// Where each cell ends, from the start of its row.
    ends: Vec<u16>,
    /// The same for the rows that are too long for 16 bits.
    long_ends: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    start: usize,
    /// The index of its first cell in `ends`, or in `long_ends`.
    first: u32,
    is_long: bool,
    pub(super) line: u32,
    pub(super) number: u32,
}

impl Grid {
    pub(super) fn new(text: String, columns: usize) -> Self {
        Self { text, columns, rows: Vec::new(), ends: Vec::new(), long_ends: Vec::new() }
    }

    /// Past the last record that was pushed, this is still as the file has it.
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Adds a record that was read from this text, and has a cell for each column.
    pub(super) fn push(&mut self, record: &mut Record, number: usize) -> Result<(), String> {
        // These limits keep the counts within 32 bits.
        check_shape(self.rows.len() + 1, self.columns)?;
        check_shape(record.line, 1)?;
        let (start, length) = (record.span.start, record.text.len());
        if length < record.span.len() {
            // Replacing whole characters with as many bytes leaves the rest of the text in place.
            let end = self.text.ceil_char_boundary(start + length);
            record.text.extend(std::iter::repeat_n(' ', end - start - length));
            self.text.replace_range(start..end, &record.text);
        }
        let (ends, is_long) = (&record.ends[..self.columns], length > u16::MAX.into());
        let first = if is_long { self.long_ends.len() } else { self.ends.len() };
        if is_long {
            self.long_ends.extend(ends);
        } else {
            self.ends.extend(ends.iter().map(|&end| end as u16));
        }
        let [first, line, number] = [first, record.line, number].map(|value| value as u32);
        self.rows.push(Row { start, first, is_long, line, number });
        Ok(())
    }

    /// Adds a record of another text, as the next row and line.
    pub(super) fn append(&mut self, record: &mut Record) -> Result<(), String> {
        let number = self.rows.len() + 1;
        (record.span, record.line) = (self.text.len()..self.text.len() + record.text.len(), number);
        self.text += &record.text;
        self.push(record, number)
    }

    /// Takes out these rows, which are in ascending order.
    pub(super) fn remove(&mut self, rows: &[usize]) {
        let mut row = 0..;
        self.rows.retain(|_| row.next().is_some_and(|row| rows.binary_search(&row).is_err()));
    }

    /// A copy of these rows, and of no other text.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let mut copy = Self::new(String::new(), self.columns);
        for row in rows.iter().map(|&row| &self.rows[row]) {
            let cells = row.first as usize..row.first as usize + self.columns;
            let first = if row.is_long { copy.long_ends.len() } else { copy.ends.len() };
            if row.is_long {
                copy.long_ends.extend(&self.long_ends[cells]);
            } else {
                copy.ends.extend(&self.ends[cells]);
            }
            copy.rows.push(Row { start: copy.text.len(), first: first as u32, ..*row });
            copy.text += &self.text[row.start..][..self.end(row, self.columns - 1)];
        }
        copy
    }

    #[inline]
    fn end(&self, row: &Row, column: usize) -> usize {
        match row.first as usize + column {
            cell if row.is_long => self.long_ends[cell],
            cell => usize::from(self.ends[cell]),
        }
    }

    #[inline]
    pub(super) fn at(&self, row: usize, column: usize) -> &str {
        let row = &self.rows[row];
        let end = |column| self.end(row, column);
        let start = column.checked_sub(1).map_or(0, |before| end(before) + 1);
        &self.text[row.start + start..row.start + end(column)]
    }
}
