//! From a file to a table.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use super::cells::Table;
use super::records::{Record, Records};
use super::spelling::name_key;
use super::{header, layout, text, totals};
use crate::messages::{counted, listed, quoted};
use crate::{Error, Result};

/// The names for a file without a header.
#[derive(Clone, Copy)]
pub(super) struct GivenNames<'a> {
    pub(super) all: &'a [&'a str],
    /// The one whose column a file to predict from may lack.
    pub(super) optional: Option<&'a str>,
}

impl Table {
    /// Reads a delimited file in any common character set, with commas, semicolons, tabs or bars.
    ///
    /// The `expected` column names help to tell the header from what is above it. They need not
    /// all be there. A file that starts with a row of data is an error.
    pub fn read(path: impl AsRef<Path>, expected: &[&str]) -> Result<Self> {
        Self::read_as(path.as_ref(), expected, None)
    }

    /// Reads a file without a header, whose columns have these `names`. A file that has a header
    /// with those names is read by it.
    pub fn read_with_names(path: impl AsRef<Path>, names: &[&str]) -> Result<Self> {
        Self::read_as(path.as_ref(), names, Some(GivenNames { all: names, optional: None }))
    }

    pub(super) fn read_as(
        path: &Path,
        expected: &[&str],
        given: Option<GivenNames>,
    ) -> Result<Self> {
        let (text, charset) = text::read(path)?;
        let mut table =
            parse(path, &text, expected, given).map_err(|reason| Error::bad_file(path, reason))?;
        if charset != encoding_rs::UTF_8 {
            table.notes.insert(0, format!("read as {}, as it is not UTF-8", charset.name()));
        }
        Ok(table)
    }
}

fn parse(
    path: &Path,
    text: &str,
    expected: &[&str],
    given: Option<GivenNames>,
) -> Result<Table, String> {
    let layout = layout::find(text, expected)?;
    let from = |start| Records::new(text, layout.delimiter).skip(start);
    let first = |start| from(start).next().ok_or("the file is empty")?;
    let found = first(layout.above_header)?;
    if found.cells.iter().any(|name| name.contains('\0')) {
        return Err(format!("line {} has zero bytes in it: save the file as UTF-8", found.line));
    }
    // One name alone may be a value that was taken for a name. The target may be absent.
    let keys: HashSet<_> = found.cells.iter().map(|cell| name_key(cell)).collect();
    let named = expected.iter().filter(|name| keys.contains(&name_key(name))).count();
    let is_expected = expected.len() >= 2 && named + 1 >= expected.len();

    let (header, above, start) = match given.filter(|_| !is_expected) {
        Some(given) => {
            (given.header(&first(layout.above_rows)?)?, layout.above_rows, layout.above_rows)
        }
        None => (found, layout.above_header, layout.above_header + 1),
    };
    let mut table = Table::with_header(path, &header.cells[..header.width()], layout.delimiter);
    table.given_names = given.map(|given| given.all.iter().map(|&name| name.into()).collect());
    if above > 0 {
        let (rows, what) = (counted(above, "row"), if start > above { "header" } else { "table" });
        table.notes.push(format!("left out {rows} above the {what} on line {}", header.line));
    }
    fill(&mut table, &header, from(start))?;

    if table.rows() == 0 {
        return Err(format!("it has no rows below the header on line {}", header.line));
    }
    if given.is_none() && !is_expected && header::is_data(&header.cells, &table) {
        return Err(format!(
            "it has no header, as line {} is a row of data: name its {} with `--columns a,b,c`, or add a header",
            header.line,
            counted(table.names().len(), "column")
        ));
    }
    Ok(table)
}

impl<'a> GivenNames<'a> {
    /// The header that is missing above the `first` row.
    fn header(self, first: &Record) -> Result<Record<'a>, String> {
        let is_short = first.cells.len() + 1 == self.all.len();
        let is_absent = |name: &str| is_short && self.optional == Some(name);
        let cells = Vec::from_iter(
            self.all.iter().filter(|name| !is_absent(name)).map(|&name| Cow::from(name)),
        );
        if !(first.width()..=first.cells.len()).contains(&cells.len()) {
            let (found, names) =
                (counted(first.cells.len(), "cell"), counted(self.all.len(), "name"));
            return Err(format!("line {} has {found}, and `--columns` has {names}", first.line));
        }
        Ok(Record { cells, line: first.line, row: first.row - 1 })
    }
}

/// Adds the rows, without any totals and repeats of the header.
fn fill<'a>(
    table: &mut Table,
    header: &Record,
    records: impl Iterator<Item = Result<Record<'a>, String>>,
) -> Result<(), String> {
    let (names, mut records) = (&header.cells[..header.width()], records.peekable());
    let (mut first_length, mut like_header, mut totals_line) = (None, Vec::new(), None);
    while let Some(record) = records.next().transpose()? {
        if record.cells.starts_with(names) {
            like_header.push(table.rows());
        } else if records.peek().is_none() && totals::are_totals(&record, table) {
            totals_line = Some(record.line);
            break;
        } else {
            check_length(&record, header, *first_length.get_or_insert(record.cells.len()))?;
        }
        table.push(&record.cells[..names.len()], record.line, record.row - header.row);
    }
    table.notes.extend(totals_line.map(|line| format!("left out the totals on line {line}")));
    if !like_header.is_empty() && !header::could_be_a_row(names, table, &like_header) {
        let lines = listed(like_header.iter().filter_map(|&row| table.line(row)));
        table.notes.push(format!("left out the repeated header on line {lines}"));
        table.remove(&like_header);
    }
    Ok(())
}

/// A row with another number of cells would put its values in the wrong columns.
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
