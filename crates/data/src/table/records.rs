//! Splitting text into records of cells.
//!
//! The `csv` crate does not serve here: it takes an unclosed quote for one long cell without a
//! word, splits `a, "b, c"` in three, and counts no lines in a file with old Mac line ends.

use std::borrow::Cow;

#[derive(Default)]
pub(super) struct Record<'a> {
    /// Without their quotes and outer spaces.
    pub(super) cells: Vec<Cow<'a, str>>,
    /// The line that it starts on, from 1.
    pub(super) line: usize,
    /// Its row in a spreadsheet, from 1: empty rows count, and a cell's own line breaks do not.
    pub(super) row: usize,
}

impl Record<'_> {
    /// The number of cells up to the last one that is not empty.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether it is a rule of dashes, or the fence around a table in Markdown.
    fn is_decoration(&self, delimiter: u8) -> bool {
        // Outside Markdown, single dashes are missing numbers.
        let is_rule = delimiter == b'|' || self.cells.iter().any(|cell| cell.len() > 1);
        let has_only_dashes = self.cells.iter().all(|cell| cell.bytes().all(|byte| byte == b'-'));
        (has_only_dashes && is_rule) || matches!(&self.cells[..], [only] if only.starts_with("```"))
    }
}

/// The records of a text that are not blank. It ends after an error.
pub(super) struct Records<'a> {
    rest: &'a str,
    delimiter: u8,
    line: usize,
    row: usize,
    usual_cells: usize,
}

pub(super) const MOST_COLUMNS: usize = 50_000;

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        Self { rest: text, delimiter, line: 1, row: 1, usual_cells: 0 }
    }

    fn record(&mut self) -> Result<Record<'a>, String> {
        let mut record =
            Record { cells: Vec::with_capacity(self.usual_cells), line: self.line, row: self.row };
        loop {
            if record.cells.len() == MOST_COLUMNS {
                return Err(format!(
                    "line {} is past the limit of {MOST_COLUMNS} columns",
                    self.line
                ));
            }
            record.cells.push(self.cell()?);
            let (length, is_last) = match self.rest.as_bytes() {
                [] => (0, true),
                [b'\r', b'\n', ..] => (2, true),
                [byte, ..] => (1, *byte != self.delimiter),
            };
            self.rest = &self.rest[length..];
            if is_last {
                (self.line, self.usual_cells) = (self.line + 1, record.cells.len());
                return Ok(record);
            }
        }
    }

    fn cell(&mut self) -> Result<Cow<'a, str>, String> {
        let start = self.rest.trim_start_matches(' ');
        let Some(inside) = start.strip_prefix('"') else { return Ok(self.bare_cell().into()) };
        let unclosed =
            |line| format!("line {line} opens a quote that does not close at the end of a cell");

        let length = closing_quote(inside).ok_or_else(|| unclosed(self.line))?;
        let content = &inside[..length];
        let breaks = content.matches(['\r', '\n']).count() - content.matches("\r\n").count();
        self.rest = &inside[length + 1..];
        if !self.bare_cell().is_empty() {
            if breaks > 0 {
                return Err(unclosed(self.line));
            }
            // The quotes are part of the text, as in `"Bob" Smith`.
            self.rest = start;
            return Ok(self.bare_cell().into());
        }
        self.line += breaks;
        let content = trim(content);
        Ok(if content.contains('"') {
            content.replace("\"\"", "\"").into()
        } else {
            content.into()
        })
    }

    fn bare_cell(&mut self) -> &'a str {
        let is_end = |byte| byte == self.delimiter || byte == b'\n' || byte == b'\r';
        let length = self.rest.bytes().position(is_end).unwrap_or(self.rest.len());
        let (cell, rest) = self.rest.split_at(length);
        self.rest = rest;
        trim(cell)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            match self.record() {
                Ok(record) if record.width() == 0 => self.row += 1,
                Ok(record) if record.is_decoration(self.delimiter) => {}
                Ok(record) => {
                    self.row += 1;
                    return Some(Ok(record));
                }
                Err(reason) => {
                    self.rest = "";
                    return Some(Err(reason));
                }
            }
        }
        None
    }
}

/// The place of the first quote that is not doubled.
fn closing_quote(text: &str) -> Option<usize> {
    let mut place = text.find('"')?;
    while text[place..].starts_with("\"\"") {
        place += 2 + text[place + 2..].find('"')?;
    }
    Some(place)
}

/// Exports also pad with NULs, end with DOS's end-of-file mark, and repeat the byte-order mark.
fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}'))
}
