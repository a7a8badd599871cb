use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::detected::Detected;
use super::spelling::name_key;
use crate::messages::{listed, quoted, suggestion};
use crate::{Error, Result, check_indices};

/// The cells of a delimited file as text, in the size of that text and 4 bytes for each cell.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) path: PathBuf,
    pub(super) delimiter: u8,
    pub(super) notes: Vec<String>,
    pub(super) detected: Detected,
    /// The names that were given for a file without a header.
    pub(super) given_names: Option<Vec<String>>,
    names: Vec<String>,
    columns_by_key: HashMap<String, Vec<usize>>,
    /// Every cell, row by row, with nothing between them.
    text: String,
    /// Where each cell starts in `text`, and then where the last ends.
    offsets: Vec<u32>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    /// Among all that were pushed, which is where its cells are.
    index: u32,
    line: u32,
    number: u32,
}

impl Table {
    pub(super) fn with_header(path: &Path, header: &[Cow<str>], delimiter: u8) -> Self {
        let name = |(column, cell): (usize, &Cow<str>)| match cell.as_ref() {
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
            names,
            columns_by_key,
            text: String::new(),
            offsets: vec![0],
            rows: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, cells: &[Cow<str>], line: usize, number: usize) {
        for cell in cells {
            self.text.push_str(cell);
            self.offsets.push(self.text.len() as u32);
        }
        let [index, line, number] = [self.rows.len(), line, number].map(|value| value as u32);
        self.rows.push(Row { index, line, number });
    }

    /// Takes out these rows, which are in ascending order. None can be pushed afterwards.
    pub(super) fn remove(&mut self, rows: &[usize]) {
        let mut row = 0..;
        self.rows.retain(|_| row.next().is_some_and(|row| rows.binary_search(&row).is_err()));
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of rows below the header, without the empty ones.
    pub fn rows(&self) -> usize {
        self.rows.len()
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
            [] => format!("it has no column {}; {}", quoted(name), suggestion(name, &self.names)),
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

    /// The line of the file on which `row` starts, counted from 1.
    pub fn line(&self, row: usize) -> Option<usize> {
        self.rows.get(row).map(|row| row.line as usize)
    }

    /// The number of `row` among the file's rows below the header, from 1. Empty ones count too.
    pub fn row_number(&self, row: usize) -> Option<usize> {
        self.rows.get(row).map(|row| row.number as usize)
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

    pub(super) fn at(&self, row: usize, column: usize) -> &str {
        let cell = self.rows[row].index as usize * self.names.len() + column;
        &self.text[self.offsets[cell] as usize..self.offsets[cell + 1] as usize]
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
        format!("{} on line {}", quoted(self.at(row, column)), self.rows[row].line)
    }

    pub(super) fn bad_cell(&self, row: usize, column: usize, reason: &str) -> Error {
        let (name, cell) = (self.quoted_name(column), quoted(self.at(row, column)));
        let line = self.rows[row].line;
        Error::bad_file(&self.path, format!("line {line}, column {name}: {cell} {reason}"))
    }
}

pub(super) fn default_name(column: usize) -> String {
    format!("column {}", column + 1)
}
