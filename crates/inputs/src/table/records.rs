//! Splitting text into records of cells.
//!
//! Quoted fields go to the `csv` crate's parser one at a time. Its record reader would take an
//! unclosed quote for one long cell, split `a, "b, c"` in three, and count no lines that end in CR.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr_iter, memchr3};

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
            if !self.split_plain(&mut rest, record) {
                self.split(&mut rest, record)?;
            }
            self.position = text.len() - rest.len();
            record.span = start..self.position;
            match record.width() {
                0 => {}
                _ if self.is_decoration(record) => self.row -= 1,
                _ => return Ok(true),
            }
        }
    }

    /// The fast path. It returns false for a line that has quotes or padding.
    fn split_plain(&self, rest: &mut &str, record: &mut Record) -> bool {
        let length = memchr3(b'\n', b'\r', b'"', rest.as_bytes()).unwrap_or(rest.len());
        let (line, after) = rest.split_at(length);
        if after.starts_with('"') {
            return false;
        }
        record.clear();
        record.text.push_str(line);
        record.ends.extend(memchr_iter(self.dialect.delimiter, line.as_bytes()).take(MAX_COLUMNS));
        record.ends.push(length);
        // Without an early exit, the compiler checks many bytes at once.
        let is_graphic = |byte: u8| byte.is_ascii_graphic() | (byte == self.dialect.delimiter);
        let is_bare = line.bytes().fold(true, |all, byte| all & is_graphic(byte))
            || record.cells().all(|cell| trim(cell).len() == cell.len());
        let is_plain = is_bare && record.len() <= MAX_COLUMNS;
        if is_plain {
            *rest = after;
        }
        is_plain
    }

    fn split(&mut self, rest: &mut &str, record: &mut Record) -> Result<(), String> {
        record.clear();
        while record.len() < MAX_COLUMNS {
            self.cell(rest, record)?;
            if rest.as_bytes().first() != Some(&self.dialect.delimiter) {
                return Ok(());
            }
            *rest = &rest[1..];
        }
        Err(format!("line {} is past the limit of {MAX_COLUMNS} columns", self.line))
    }

    /// Adds the cell at the start of `rest`, which then starts with its delimiter or line end.
    fn cell(&mut self, rest: &mut &str, record: &mut Record) -> Result<(), String> {
        let start = rest.trim_start_matches(' ');
        if start.starts_with('"') {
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
