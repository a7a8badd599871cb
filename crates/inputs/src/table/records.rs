//! Splitting text into records of cells.
//!
//! This uses the `csv` crate's parser a field at a time. Its record reader would take an unclosed
//! quote for one long cell, split `a, "b, c"` in three, and count no lines that end in CR alone.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

const MAX_COLUMNS: usize = 50_000;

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
    parser: Reader,
    /// Takes the parser's copy of each field. Cells borrow from the text instead.
    scratch: [u8; 256],
    rest: &'a str,
    delimiter: u8,
    line: usize,
    row: usize,
    last_length: usize,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        let (mut parser, mut scratch) = (ReaderBuilder::new().delimiter(delimiter).build(), [0; _]);
        // On its first call the parser would drop a byte-order mark, also one below an empty line.
        parser.read_field(b"\n", &mut scratch);
        Self { parser, scratch, rest: text, delimiter, line: 1, row: 1, last_length: 0 }
    }

    fn record(&mut self) -> Result<Record<'a>, String> {
        let (mut cells, line) = (Vec::with_capacity(self.last_length), self.line);
        while cells.len() < MAX_COLUMNS {
            cells.push(self.cell()?);
            if self.rest.as_bytes().first() != Some(&self.delimiter) {
                self.last_length = cells.len();
                return Ok(Record { cells, line, row: self.row });
            }
            self.rest = &self.rest[1..];
        }
        Err(format!("line {} is past the limit of {MAX_COLUMNS} columns", self.line))
    }

    fn cell(&mut self) -> Result<Cow<'a, str>, String> {
        let start = self.rest.trim_start_matches(' ');
        let field = self.field(start);
        let Some(opened) = field.strip_prefix('"') else { return Ok(trim(field).into()) };
        let breaks = line_breaks(field);
        match opened.trim_end_matches(is_padding).strip_suffix('"') {
            Some(content) if !has_lone_quote(content) => {
                self.line += breaks;
                let content = trim(content);
                Ok(if content.contains('"') {
                    content.replace("\"\"", "\"").into()
                } else {
                    content.into()
                })
            }
            // The quotes are part of the text, as in `"Bob" Smith`. After a letter the parser agrees.
            _ if breaks == 0 && has_lone_quote(opened) => {
                self.parser.read_field(b"x", &mut self.scratch);
                Ok(trim(self.field(start)).into())
            }
            _ => Err(format!(
                "line {} opens a quote that does not close at the end of a cell",
                self.line
            )),
        }
    }

    /// The field at the start of `text`, with its quotes. Its delimiter or line end stays in `rest`.
    fn field(&mut self, text: &'a str) -> &'a str {
        let mut end = 0;
        loop {
            let (result, read, _) =
                self.parser.read_field(&text.as_bytes()[end..], &mut self.scratch);
            end += read;
            if matches!(result, ReadFieldResult::Field { .. } | ReadFieldResult::End) {
                let field;
                (field, self.rest) = text.split_at(end - read.min(1));
                return field;
            }
        }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            // The parser would skip empty lines without counting them.
            let start = self.rest.trim_start_matches([' ', '\r', '\n']);
            let breaks = line_breaks(&self.rest[..self.rest.len() - start.len()]);
            (self.rest, self.line, self.row) = (start, self.line + breaks, self.row + breaks);
            if start.is_empty() {
                return None;
            }
            match self.record() {
                Ok(record) if record.width() == 0 => {}
                Ok(record) if record.is_decoration(self.delimiter) => self.row -= 1,
                Ok(record) => return Some(Ok(record)),
                Err(reason) => {
                    self.rest = "";
                    return Some(Err(reason));
                }
            }
        }
    }
}

fn line_breaks(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_break = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    (0..bytes.len()).filter(is_break).count()
}

fn has_lone_quote(text: &str) -> bool {
    text.contains('"') && text.split("\"\"").any(|part| part.contains('"'))
}

fn trim(cell: &str) -> &str {
    cell.trim_matches(is_padding)
}

/// Exports also pad with NULs, end with DOS's end-of-file mark, and repeat the byte-order mark.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}')
}
