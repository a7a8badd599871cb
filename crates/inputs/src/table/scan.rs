//! Walking down a column of a table that is stored row by row.

use foldhash::HashMap;

use super::cells::Table;

/// Each of the `rows` with its cell. They are fetched in blocks, so that their cache misses overlap.
pub(super) fn scan(
    table: &Table,
    column: usize,
    rows: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = (usize, &str)> {
    let mut cells = rows.into_iter().map(move |row| (row, table.at(row, column)));
    let block = move || Some(Vec::from_iter(cells.by_ref().take(256))).filter(|b| !b.is_empty());
    std::iter::from_fn(block).flatten()
}

/// One spelling in a column.
#[derive(Clone, Copy)]
pub(super) struct DistinctCell<'a> {
    pub(super) text: &'a str,
    pub(super) first_row: usize,
    pub(super) count: usize,
}

/// Some rows of a column, with each spelling once.
pub(super) struct Dictionary<'a> {
    /// In the order in which they first occur.
    pub(super) cells: Vec<DistinctCell<'a>>,
    /// For each row, the index of its cell.
    codes: Vec<u32>,
}

impl<'a> Dictionary<'a> {
    pub(super) fn of(
        table: &'a Table,
        column: usize,
        rows: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (mut cells, mut code_of) = (Vec::new(), HashMap::default());
        let code = |(first_row, text)| {
            let code = *code_of.entry(text).or_insert_with(|| {
                cells.push(DistinctCell { text, first_row, count: 0 });
                cells.len() as u32 - 1
            });
            cells[code as usize].count += 1;
            code
        };
        let codes = scan(table, column, rows).map(code).collect();
        Self { cells, codes }
    }

    /// A number for each row, from the index and the text of its cell.
    pub(super) fn map(&self, value: impl Fn(usize, &str) -> Option<usize>) -> Vec<f64> {
        let values = self.cells.iter().enumerate().map(|(code, cell)| value(code, cell.text));
        let values = Vec::from_iter(values.map(|value| value.map_or(f64::NAN, |v| v as f64)));
        self.codes.iter().map(|&code| values[code as usize]).collect()
    }
}
