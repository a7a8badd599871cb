//! Excel workbooks, of which one sheet is read.

use std::cmp::Reverse;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use jiff::civil::DateTime;
use zip::ZipArchive;

use super::csv_writer::{CsvWriter, Value};
use super::document::{Document, cause};
use crate::messages::{listed, quoted};
use crate::table::layout::{self, RECORDS_TRIED};
use crate::table::size::check_bytes;

/// The size of Excel's own grid.
const GRID: (u32, u32) = (1 << 20, 1 << 14);
/// With the empty ones, as a few cells far apart span billions.
const MAX_CELLS: usize = 250_000_000;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], expected: &[&str]) -> Result<Document, String> {
    check_archive(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);

    let mut candidates = Vec::new();
    for sheet in &sheets {
        let start = read_sheet(&mut workbook, &sheet.name, RECORDS_TRIED)?;
        if let Ok(layout) = layout::find(&start.text, true, expected) {
            // A sheet that describes the columns has their names too, but in its rows.
            let is_on_top = layout.above_rows == layout.above_header;
            candidates.push((&sheet.name, (layout.has_rows, layout.expected_names, is_on_top)));
        }
    }
    let best = candidates.iter().min_by_key(|(_, score)| Reverse(score));
    let &(name, _) = best.ok_or("the workbook is empty")?;
    let mut document = read_sheet(&mut workbook, name, usize::MAX)?;
    if candidates.len() > 1 {
        let others = candidates.iter().map(|&(other, _)| other).filter(|&other| other != name);
        let (name, others) = (quoted(name), listed(others.map(quoted)));
        document.notes.push(format!("read the sheet {name}, and left out {others}"));
    }
    Ok(document)
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("the workbook is truncated or damaged, or not in the .xlsx format ({})", cause(error))
}

/// calamine bounds no sizes, and stops reading a sheet before its checksum.
fn check_archive(bytes: &[u8]) -> Result<(), String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if !archive.file_names().flatten().any(|name| name.to_lowercase().ends_with("workbook.xml")) {
        return Err("this is a zip archive, and no .xlsx workbook: unpack it, or save the table as .xlsx or CSV".into());
    }
    let mut total = 0_u64;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let size = entry.size();
        total = total.saturating_add(size);
        check_bytes(total)?;
        if io::copy(&mut entry.take(size + 1), &mut io::sink()).map_err(damaged)? != size {
            return Err(damaged("a part has another size than it states"));
        }
    }
    Ok(())
}

/// The first `rows` that are not empty, each on the line that has its number.
fn read_sheet(workbook: &mut Workbook, name: &str, mut rows: usize) -> Result<Document, String> {
    let sheet = quoted(name);
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let (mut writer, mut row, mut free_column) = (CsvWriter::default(), 0, 0);
    loop {
        let failed =
            |reason| format!("the sheet {sheet} is damaged near row {}: {reason}", row + 1);
        let Some(cell) = cells.next_cell().map_err(|error| failed(cause(error)))? else { break };
        let (position, value) = (cell.get_position(), value(cell.get_value()));
        if matches!(value, Value::Missing) {
            continue;
        } else if position < (row, free_column) || position.0 >= GRID.0 || position.1 >= GRID.1 {
            return Err(failed("a cell is out of place".into()));
        }
        rows -= usize::from(position.0 > row);
        if rows == 0 {
            break;
        }
        (row..position.0).try_for_each(|_| writer.end_row())?;
        writer.cell(position.1 as usize, &value)?;
        (row, free_column) = (position.0, position.1 + 1);
        if writer.area() > MAX_CELLS {
            return Err(format!(
                "the sheet {sheet} is past the limit of {MAX_CELLS} cells at row {}: delete any stray cells to the right of the table",
                row + 1
            ));
        }
    }
    writer.end_row()?;
    Ok(writer.finish(None, "row"))
}

fn value<'a>(data: &'a DataRef) -> Value<'a> {
    match data {
        DataRef::Empty | DataRef::Error(_) => Value::Missing,
        DataRef::Int(value) => Value::Integer((*value).into()),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(value) => Value::Bool(*value),
        DataRef::SharedString(text) => Value::Text((*text).into()),
        DataRef::String(text) | DataRef::DurationIso(text) => Value::Text(text.into()),
        DataRef::DateTimeIso(text) => {
            text.parse().map_or(Value::Text(text.into()), Value::DateTime)
        }
        DataRef::DateTime(time) => date_time(time).unwrap_or(number(time.as_f64())),
    }
}

/// A sheet stores whole numbers as floats too.
fn number(value: f64) -> Value<'static> {
    let is_whole = value.fract() == 0.0 && value.abs() < 1e21;
    if is_whole { Value::Integer(value as i128) } else { Value::Double(value) }
}

/// It is `None` outside the years that Excel shows.
fn date_time(time: &ExcelDateTime) -> Option<Value<'static>> {
    let days = Some(time.as_f64()).filter(|days| (0.0..3e6).contains(days))?;
    if time.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        return Some(Value::Text(format!("{hours:02}:{minutes:02}:{seconds:02}").into()));
    }
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|x| x as i8);
    let nanosecond = i32::from(millisecond) * 1_000_000;
    let time = DateTime::new(year as i16, month, day, hour, minute, second, nanosecond);
    time.ok().map(Value::DateTime)
}
