//! From a file to a table.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::records::{Record, Records};
use super::{Table, charset, layout};
use crate::notes::{counted, listed, quoted};
use crate::{Error, Result};

/// A table is held in memory. Decoding can triple the bytes, and 32 bits must still address them.
const MOST_FILE_BYTES: u64 = 1 << 30;

const WORDS_FOR_TOTAL: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];

impl Table {
    /// Reads a delimited file in any common character set, with commas, semicolons, tabs or bars.
    ///
    /// The `expected` column names help to tell the header from what is above it. They need not
    /// all be there.
    pub fn read(path: impl AsRef<Path>, expected: &[&str]) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_within_limit(path)?;
        parse(path, &bytes, expected).map_err(|reason| Error::bad_file(path, reason))
    }
}

fn read_within_limit(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::unreadable(path))?;
    // A pipe has no length, so the limit is checked again after reading.
    let length = file.metadata().map_err(Error::unreadable(path))?.len();
    if length <= MOST_FILE_BYTES {
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::unreadable(path))?;
        if bytes.len() as u64 <= MOST_FILE_BYTES {
            return Ok(bytes);
        }
    }
    Err(Error::bad_file(path, "the file is past the limit of 1 GiB for a table"))
}

fn parse(path: &Path, bytes: &[u8], expected: &[&str]) -> Result<Table, String> {
    let (text, guessed_charset) = charset::decode(bytes)?;
    let layout = layout::find(&text, expected)?;
    let mut records = Records::new(&text, layout.delimiter).skip(layout.above_header).peekable();
    let header = records.next().ok_or("the file is empty")??;
    let names = &header.cells[..header.width()];

    let mut table = Table::with_header(path, names, layout.delimiter);
    table.notes.extend(guessed_charset.map(|name| format!("read as {name}, as it is not UTF-8")));
    if layout.above_header > 0 {
        let rows = counted(layout.above_header, "row");
        table.notes.push(format!("left out {rows} above the header on line {}", header.line));
    }

    let (mut first_length, mut repeats, mut first_empty) = (None, Vec::new(), None);
    while let Some(record) = records.next().transpose()? {
        if record.cells.starts_with(names) {
            repeats.push(record.line);
        } else if records.peek().is_none() && is_total(&record, &table) {
            table.notes.push(format!("left out the totals on line {}", record.line));
        } else {
            check_length(&record, &header, *first_length.get_or_insert(record.cells.len()))?;
            first_empty = first_empty.or(record.empty_above);
            table.push(&record.cells[..names.len()], record.line);
        }
    }
    // They shift the numbers of the rows below.
    table.notes.extend(first_empty.map(|line| format!("left out empty rows, such as line {line}")));
    if !repeats.is_empty() {
        table.notes.push(format!("left out the repeated header on line {}", listed(repeats)));
    }
    if table.rows() == 0 {
        return Err(format!("it has no rows below the header on line {}", header.line));
    }
    Ok(table)
}

/// A row with another number of cells has slipped, so its values would land in the wrong columns.
fn check_length(record: &Record, header: &Record, first_length: usize) -> Result<(), String> {
    let (columns, length) = (header.width(), record.cells.len());
    let fits = |length| (columns..=header.cells.len()).contains(&length);
    // Empty cells past the header's are harmless only if every row has them.
    let is_regular = (fits(length) && fits(first_length)) || length == first_length;
    if is_regular && length >= columns && record.width() <= columns {
        return Ok(());
    }
    let found = format!("line {} has {}", record.line, counted(length, "cell"));
    Err(if record.width() > columns {
        format!(
            "{found}, and the header on line {} names {columns}: name the column of {}, or quote a value that holds the delimiter",
            header.line,
            quoted(&record.cells[record.width() - 1])
        )
    } else if fits(length) {
        format!("{found}, and the first row has {first_length}")
    } else {
        format!("{found}, and the header on line {} names {columns}", header.line)
    })
}

/// Whether a last row starts with a word for a total that no row above has in that column.
fn is_total(record: &Record, table: &Table) -> bool {
    let first = record.cells.iter().take(table.names().len()).position(|cell| !cell.is_empty());
    first.is_some_and(|column| {
        let word = &record.cells[column];
        WORDS_FOR_TOTAL.contains(&word.trim_end_matches(':').to_lowercase().as_str())
            && table.rows() > 1
            && (0..table.rows()).all(|row| table.at(row, column) != word)
    })
}
