//! Splitting text into records of cells.
//!
//! Cells without quotes are split in bulk, and those with escapes go to the `csv` crate's parser.
//! Its record reader would take an unclosed quote for one long cell, split `a, "b, c"` in three,
//! and count no lines that end in CR alone.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr3, memrchr};

use super::record::{Record, is_padding, trim};
use super::size::MAX_COLUMNS;

/// How a text is split into cells and lines.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    /// Whether the text was made from another format, where a cell's line breaks start no line.
    pub(super) is_converted: bool,
}

/// A position among the records of a text. It does not borrow the text, which may change behind it.
pub(super) struct Records {
    parser: Reader,
    /// Takes the parser's copy of each field, which is not used.
    scratch: [u8; 256],
    dialect: Dialect,
    position: usize,
    line: usize,
    row: usize,
}

impl Records {
    pub(super) fn new(dialect: Dialect) -> Self {
        let mut parser = ReaderBuilder::new().delimiter(dialect.delimiter).build();
        let mut scratch = [0; _];
        // On its first call the parser would drop a byte-order mark, also one below an empty line.
        parser.read_field(b"\n", &mut scratch);
        Self { parser, scratch, dialect, position: 0, line: 1, row: 1 }
    }

    /// The next records, each in buffers of its own. It must not be used after an error.
    pub(super) fn iter(&mut self, text: &str) -> impl Iterator<Item = Result<Record, String>> {
        std::iter::from_fn(move || {
            let mut record = Record::default();
            self.read(text, &mut record).map(|found| found.then_some(record)).transpose()
        })
    }

    /// Reads the next record that is not blank, and returns whether there was one.
    pub(super) fn read(&mut self, text: &str, record: &mut Record) -> Result<bool, String> {
        loop {
            // The parser would skip empty lines without counting them.
            let mut rest = text[self.position..].trim_start_matches([' ', '\r', '\n']);
            let start = text.len() - rest.len();
            let breaks = line_breaks(&text[self.position..start]);
            (self.position, self.line, self.row) = (start, self.line + breaks, self.row + breaks);
            if rest.is_empty() {
                return Ok(false);
            }
            (record.line, record.row) = (self.line, self.row);
            self.split(&mut rest, record)?;
            self.position = text.len() - rest.len();
            record.span = start..self.position;
            match record.width() {
                0 => {}
                _ if self.is_decoration(record) => self.row -= 1,
                _ => return Ok(true),
            }
        }
    }

    fn split(&mut self, rest: &mut &str, record: &mut Record) -> Result<(), String> {
        record.clear();
        let delimiter = self.dialect.delimiter;
        loop {
            match self.unquoted_length(rest.as_bytes()) {
                Some(length) => {
                    let cells;
                    (cells, *rest) = rest.split_at(length);
                    record.push_delimited(cells, delimiter);
                }
                None => self.cell(rest, record)?,
            }
            if record.len() > MAX_COLUMNS {
                let line = self.line;
                return Err(format!("line {line} is past the limit of {MAX_COLUMNS} columns"));
            } else if rest.as_bytes().first() != Some(&delimiter) {
                return Ok(());
            }
            *rest = &rest[1..];
        }
    }

    /// The length of the cells before the line's end or the first cell with a quote, if any.
    fn unquoted_length(&self, text: &[u8]) -> Option<usize> {
        match memchr3(b'\n', b'\r', b'"', text) {
            Some(quote) if text[quote] == b'"' => memrchr(self.dialect.delimiter, &text[..quote]),
            end => Some(end.unwrap_or(text.len())),
        }
    }

    /// Adds the cell at the start of `rest`, which then starts with its delimiter or line end.
    fn cell(&mut self, rest: &mut &str, record: &mut Record) -> Result<(), String> {
        let start = rest.trim_start_matches(' ');
        if let Some((content, after)) = self.simply_quoted(start) {
            record.push(trim(content));
            *rest = after;
            return Ok(());
        } else if start.starts_with('"') {
            let field;
            (field, *rest) = start.split_at(self.quoted_length(start));
            let (opened, breaks) = (&field[1..], line_breaks(field));
            match opened.trim_end_matches(is_padding).strip_suffix('"') {
                Some(content) if !has_lone_quote(content) => {
                    self.line += if self.dialect.is_converted { 0 } else { breaks };
                    match trim(content) {
                        text if text.contains('"') => record.push(&text.replace("\"\"", "\"")),
                        text => record.push(text),
                    }
                    return Ok(());
                }
                // The quotes are part of the text, as in `"Bob" Smith`.
                _ if breaks == 0 && has_lone_quote(opened) => {}
                // Many programs write tabs with no quoting, so a text may just start with a quote.
                _ if self.dialect.delimiter == b'\t' && !self.dialect.is_converted => {}
                _ => {
                    return Err(format!(
                        "line {} opens a quote that does not close at the end of a cell",
                        self.line
                    ));
                }
            }
        }
        let length = memchr3(self.dialect.delimiter, b'\n', b'\r', start.as_bytes());
        let field;
        (field, *rest) = start.split_at(length.unwrap_or(start.len()));
        record.push(trim(field));
        Ok(())
    }

    /// The content of a quoted cell with no quote or line break in it, and what follows the cell.
    fn simply_quoted<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let opened = text.strip_prefix('"')?;
        let (content, after) = opened.split_at(memchr3(b'\n', b'\r', b'"', opened.as_bytes())?);
        let after = after.strip_prefix('"')?;
        let ends_cell = |byte| [self.dialect.delimiter, b'\n', b'\r'].contains(byte);
        after.as_bytes().first().is_none_or(ends_cell).then_some((content, after))
    }

    /// The length of the field at the start of `text`, with its quotes.
    fn quoted_length(&mut self, text: &str) -> usize {
        let mut end = 0;
        loop {
            let (result, read, _) =
                self.parser.read_field(&text.as_bytes()[end..], &mut self.scratch);
            end += read;
            if matches!(result, ReadFieldResult::Field { .. } | ReadFieldResult::End) {
                return end - read.min(1);
            }
        }
    }

    /// Whether it is a rule of dashes, or the fence around a table in Markdown.
    fn is_decoration(&self, record: &Record) -> bool {
        // Outside Markdown, single dashes are missing numbers.
        let is_rule =
            || self.dialect.delimiter == b'|' || record.cells().any(|cell| cell.len() > 1);
        let has_only_dashes = record.cells().all(|cell| cell.bytes().all(|byte| byte == b'-'));
        (has_only_dashes && is_rule()) || (record.len() == 1 && record.text.starts_with("```"))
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
