//! Which records below the header are the rows of a table.

use super::cells::Table;
use super::record::Record;
use super::records::Records;
use super::{header, totals};
use crate::messages::{counted, listed, quoted};

/// Adds the rows, without any totals and repeats of the header.
pub(super) fn fill(table: &mut Table, header: &Record, mut records: Records) -> Result<(), String> {
    let (names, unit) = (Vec::from_iter(header.cells().take(table.names().len())), table.unit);
    let (mut record, mut next) = (Record::default(), Record::default());
    let (mut first_length, mut like_header) = (None, Vec::new());
    let mut has_next = records.read(table.grid.text(), &mut next);
    while has_next? {
        std::mem::swap(&mut record, &mut next);
        has_next = records.read(table.grid.text(), &mut next);
        if record.cells().take(names.len()).eq(names.iter().copied()) {
            like_header.push(table.rows());
        } else if has_next == Ok(false) && totals::are_totals(&record, table) {
            table.notes.push(format!("left out the totals on {unit} {}", record.line));
            break;
        } else {
            check_length(&record, header, *first_length.get_or_insert(record.len()), table)?;
        }
        let number = record.row - header.row;
        table.grid.push(&mut record, number)?;
    }
    if !like_header.is_empty() && !header::could_be_a_row(&names, table, &like_header) {
        let lines = listed(like_header.iter().filter_map(|&row| table.line(row)));
        table.notes.push(format!("left out the repeated header on {unit} {lines}"));
        table.grid.remove(&like_header);
    }
    Ok(())
}

/// A row with another number of cells would put its values in the wrong columns.
fn check_length(
    record: &Record,
    header: &Record,
    first_length: usize,
    table: &Table,
) -> Result<(), String> {
    let (columns, length, unit) = (table.names().len(), record.len(), table.unit);
    let fits = |length| (columns..=header.len()).contains(&length);
    // Empty cells past the header's are harmless only if every row has them.
    let is_regular = (fits(length) && fits(first_length)) || length == first_length;
    if is_regular && length >= columns && record.width() <= columns {
        return Ok(());
    }
    let found = format!("{unit} {} has {}", record.line, counted(length, "cell"));
    let named = format!("the header on {unit} {} names {columns}", header.line);
    Err(if record.width() > columns {
        let cell = quoted(record.cell(record.width() - 1));
        let other =
            if unit == "line" { "quote a value that holds the delimiter" } else { "delete it" };
        format!("{found}, and {named}: name the column of {cell}, or {other}")
    } else if fits(length) {
        format!("{found}, and the first row has {first_length}")
    } else {
        format!("{found}, and {named}")
    })
}
