use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::detected::Detected;
use super::grid::Grid;
use super::spelling::name_key;
use crate::messages::{listed, quoted, suggestion};
use crate::{Error, Result, check_indices};

/// The cells of a file as text, in the size of that text and 2 bytes for each cell.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) path: PathBuf,
    pub(super) delimiter: u8,
    pub(super) notes: Vec<String>,
    pub(super) detected: Detected,
    /// The names that were given for a file without a header.
    pub(super) given_names: Option<Vec<String>>,
    /// What messages call a position in the file: a line or a row.
    pub(super) unit: &'static str,
    pub(super) grid: Grid,
    names: Vec<String>,
    columns_by_key: HashMap<String, Vec<usize>>,
}

impl Table {
    /// A table with no rows yet, which will find them in `text`.
    pub(super) fn with_header(
        path: &Path,
        header: &[&str],
        text: String,
        delimiter: u8,
        unit: &'static str,
    ) -> Self {
        let name = |(column, &cell): (usize, &&str)| match cell {
            "" => default_name(column),
            name => name.to_owned(),
        };
        let names: Vec<_> = header.iter().enumerate().map(name).collect();
        let mut columns_by_key = HashMap::<_, Vec<_>>::new();
        for (column, name) in names.iter().enumerate() {
            columns_by_key.entry(name_key(name)).or_default().push(column);
        }
        Self {
            path: path.to_owned(),
            delimiter,
            notes: Vec::new(),
            detected: Detected::new(names.len()),
            given_names: None,
            unit,
            grid: Grid::new(text, names.len()),
            names,
            columns_by_key,
        }
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of rows below the header, without the empty ones.
    pub fn rows(&self) -> usize {
        self.grid.rows().len()
    }

    /// The columns' names. One that has none is called `column 1`, and so on.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What reading guessed or left out, in words for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The index of the column with exactly this name, or else of the one that differs from it
    /// only in letter case, spaces and underscores.
    pub fn column(&self, name: &str) -> Result<usize> {
        let similar = self.columns_like(name);
        let exact: Vec<_> = similar.iter().copied().filter(|&at| self.names[at] == name).collect();
        let reason = match if exact.is_empty() { similar } else { &exact } {
            [column] => return Ok(*column),
            [] => {
                let (path, advice) = (self.path.clone(), suggestion(name, &self.names));
                return Err(Error::MissingColumn { path, column: name.into(), advice });
            }
            several => format!(
                "the columns {} are all called {}: give each its own name",
                listed(several.iter().map(|column| column + 1)),
                quoted(name)
            ),
        };
        Err(Error::bad_file(&self.path, reason))
    }

    /// The text of a cell, without its quotes and outer spaces. Rows count from 0.
    pub fn cell(&self, row: usize, column: &str) -> Result<&str> {
        check_indices(&[row], self.rows())?;
        Ok(self.at(row, self.column(column)?))
    }

    /// The line of the file on which `row` starts, counted from 1. In a workbook it is the
    /// sheet's row, and in a Parquet file the row's number.
    pub fn line(&self, row: usize) -> Option<usize> {
        self.grid.rows().get(row).map(|row| row.line as usize)
    }

    /// The number of `row` among the file's rows below the header, from 1. Empty ones count too.
    pub fn row_number(&self, row: usize) -> Option<usize> {
        self.grid.rows().get(row).map(|row| row.number as usize)
    }

    /// A copy of these `rows`, which keep their lines and numbers.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        check_indices(rows, self.rows())?;
        let header = Vec::from_iter(self.names.iter().map(String::as_str));
        let empty =
            Self::with_header(&self.path, &header, String::new(), self.delimiter, self.unit);
        Ok(Self { grid: self.grid.select(rows), detected: self.detected.clone(), ..empty })
    }

    /// Every column but the `target` and those to `ignore`.
    pub(super) fn input_columns(&self, target: usize, ignore: &[&str]) -> Result<Vec<usize>> {
        let mut skipped = vec![target];
        for name in ignore {
            match self.column(name) {
                Ok(column) => skipped.push(column),
                Err(error) if self.columns_like(name).is_empty() => return Err(error),
                Err(_) => skipped.extend(self.columns_like(name)),
            }
        }
        Ok((0..self.names.len()).filter(|column| !skipped.contains(column)).collect())
    }

    fn columns_like(&self, name: &str) -> &[usize] {
        self.columns_by_key.get(&name_key(name)).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(super) fn at(&self, row: usize, column: usize) -> &str {
        self.grid.at(row, column)
    }

    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        (0..self.rows()).map(move |row| self.at(row, column))
    }

    pub(super) fn all_rows(&self) -> Vec<usize> {
        (0..self.rows()).collect()
    }

    pub(super) fn quoted_name(&self, column: usize) -> String {
        quoted(&self.names[column])
    }

    /// A cell's line and text, for a message.
    pub(super) fn cite(&self, row: usize, column: usize) -> String {
        format!("{} on {} {}", quoted(self.at(row, column)), self.unit, self.grid.rows()[row].line)
    }

    pub(super) fn bad_cell(&self, row: usize, column: usize, reason: &str) -> Error {
        let (name, cell) = (self.quoted_name(column), quoted(self.at(row, column)));
        let (unit, line) = (self.unit, self.grid.rows()[row].line);
        Error::bad_file(&self.path, format!("{unit} {line}, column {name}: {cell} {reason}"))
    }
}

pub(super) fn default_name(column: usize) -> String {
    format!("column {}", column + 1)
}
