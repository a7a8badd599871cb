//! From a file to a table.

use std::collections::HashSet;
use std::path::Path;

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::formats::{self, Document};
use super::record::{Record, trim};
use super::records::{Dialect, Records};
use super::spelling::name_key;
use super::{header, layout, rows};
use crate::messages::counted;
use crate::{Error, Result};

/// The names for a file without a header.
#[derive(Clone, Copy)]
pub(super) struct GivenNames<'a> {
    pub(super) all: &'a [&'a str],
    /// Those whose columns a file to predict from may lack.
    pub(super) optional: &'a [&'a str],
}

impl Table {
    /// Reads a delimited file in any common character set, with commas, semicolons, tabs or bars,
    /// or a JSON Lines, Parquet or `.xlsx` file. Any of them may be compressed with gzip.
    ///
    /// The `expected` column names help to tell the header from what is above it, and to choose a
    /// workbook's sheet. They need not all be there. A file that starts with a row of data is an error.
    pub fn read(path: impl AsRef<Path>, expected: &[&str]) -> Result<Self> {
        Self::read_as(path.as_ref(), expected, None)
    }

    /// Reads a file without a header, whose columns have these `names`. A file that has a header
    /// with those names is read by it, and JSON Lines and Parquet always have their own names.
    pub fn read_with_names(path: impl AsRef<Path>, names: &[&str]) -> Result<Self> {
        Self::read_as(path.as_ref(), names, Some(GivenNames { all: names, optional: &[] }))
    }

    pub(super) fn read_as(
        path: &Path,
        expected: &[&str],
        given: Option<GivenNames>,
    ) -> Result<Self> {
        let mut document = formats::read(path, expected)?;
        let has_decimal_points = document.has_decimal_points;
        let table = match document.names.take() {
            Some(names) => parse_named(path, document, &names, given),
            None => parse(path, document, expected, given),
        };
        let mut table = table.map_err(|reason| Error::bad_file(path, reason))?;
        table.given_names = given.map(|given| given.all.iter().map(|&name| name.into()).collect());
        Ok(if has_decimal_points { table.with_decimal_mark(DecimalMark::Point) } else { table })
    }
}

/// A document whose text has only rows.
fn parse_named(
    path: &Path,
    document: Document,
    names: &[String],
    given: Option<GivenNames>,
) -> Result<Table, String> {
    let names = Vec::from_iter(names.iter().map(|name| trim(name)));
    let header = Record::of(&names, 0, 0);
    let dialect = Dialect { delimiter: b',', is_converted: true };
    let mut table = empty_table(path, document, &names, dialect);
    if given.is_some_and(|given| !has_names(&header, given.all)) {
        table.notes.push("ignored `--columns`, as the file names its own columns".into());
    }
    rows::fill(&mut table, &header, Records::new(dialect))?;
    if table.rows() == 0 { Err("it has no rows with values".into()) } else { Ok(table) }
}

/// A document whose text may have a header, and titles above that.
fn parse(
    path: &Path,
    document: Document,
    expected: &[&str],
    given: Option<GivenNames>,
) -> Result<Table, String> {
    let (text, unit) = (&document.text, document.unit);
    let layout = layout::find(text, document.is_converted, expected)?;
    let nth =
        |index| Records::new(layout.dialect).iter(text).nth(index).ok_or("the file is empty")?;
    let found = nth(layout.above_header)?;
    if found.text.contains('\0') {
        return Err(format!("{unit} {} has zero bytes in it: save the file as UTF-8", found.line));
    }
    let is_expected = has_names(&found, expected);
    let (header, above, start) = match given.filter(|_| !is_expected) {
        Some(given) => {
            (given.header(&nth(layout.above_rows)?, unit)?, layout.above_rows, layout.above_rows)
        }
        None => (found, layout.above_header, layout.above_header + 1),
    };
    let mut records = Records::new(layout.dialect);
    records.iter(text).take(start).try_for_each(|record| record.map(drop))?;

    let (names, line) = (Vec::from_iter(header.cells().take(header.width())), header.line);
    let mut table = empty_table(path, document, &names, layout.dialect);
    if above > 0 {
        let (rows, what) = (counted(above, "row"), if start > above { "header" } else { "table" });
        table.notes.push(format!("left out {rows} above the {what} on {unit} {line}"));
    }
    rows::fill(&mut table, &header, records)?;

    if table.rows() == 0 {
        return Err(format!("it has no rows below the header on {unit} {line}"));
    }
    if given.is_none() && !is_expected && header::is_data(&names, &table) {
        return Err(format!(
            "it has no header, as {unit} {line} is a row of data: name its {} with `--columns a,b,c`, or add a header",
            counted(names.len(), "column")
        ));
    }
    Ok(table)
}

fn empty_table(path: &Path, document: Document, names: &[&str], dialect: Dialect) -> Table {
    let mut table =
        Table::with_header(path, names, document.text, dialect.delimiter, document.unit);
    table.notes = document.notes;
    table
}

/// One name alone may be a value that was taken for a name. The target may be absent.
fn has_names(header: &Record, expected: &[&str]) -> bool {
    let keys: HashSet<_> = header.cells().map(name_key).collect();
    let named = expected.iter().filter(|name| keys.contains(&name_key(name))).count();
    expected.len() >= 2 && named + 1 >= expected.len()
}

impl GivenNames<'_> {
    /// The header that is missing above the `first` row.
    fn header(self, first: &Record, unit: &str) -> Result<Record, String> {
        let is_short = first.len() + self.optional.len() == self.all.len();
        let is_absent = |name: &str| is_short && self.optional.contains(&name);
        let names = self.all.iter().filter(|name| !is_absent(name));
        let header = Record::of(names, first.line, first.row - 1);
        if !(first.width()..=first.len()).contains(&header.len()) {
            let (found, names) = (counted(first.len(), "cell"), counted(self.all.len(), "name"));
            return Err(format!("{unit} {} has {found}, and `--columns` has {names}", first.line));
        }
        Ok(header)
    }
}
