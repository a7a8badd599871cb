//! Parquet files, read a batch of rows at a time.

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::csv_writer::{CsvWriter, Value};
use super::document::{Document, cause};
use super::parquet_pages::CheckedPages;
use super::parquet_values::{Meaning, int96};
use crate::messages::quoted;
use crate::table::size::{check_bytes, check_shape};

const BATCH_ROWS: usize = 256;

/// The levels that writers put between a list and its elements.
const LIST_LEVELS: [&str; 4] = [".list.element", ".list.item", ".bag.array_element", ".bag.array"];

pub(super) fn read(bytes: Vec<u8>) -> Result<Document, String> {
    let damaged = |error| format!("it is truncated or damaged, or not Parquet ({})", cause(error));
    let file = SerializedFileReader::new(Bytes::from(bytes)).map_err(damaged)?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let names = columns.iter().map(|column| name(column)).collect::<Result<Vec<_>, _>>()?;
    check_contents(file.metadata(), &names)?;

    let (mut writer, mut done) = (CsvWriter::default(), 0);
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group).map_err(damaged)?;
        let readers = columns.iter().enumerate().map(|(index, column)| {
            let pages = group.get_column_page_reader(index);
            pages.map(|pages| get_column_reader(column.clone(), Box::new(CheckedPages(pages))))
        });
        let mut readers = readers.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let end = done + group.metadata().num_rows() as usize;
        while done < end {
            let (rows, mut batch) = (BATCH_ROWS.min(end - done), Vec::new());
            for ((reader, column), name) in readers.iter_mut().zip(columns).zip(&names) {
                batch.push(read_column(reader, column, rows).map_err(|reason| {
                    format!(
                        "rows {} to {}, column {}: {reason}",
                        done + 1,
                        done + rows,
                        quoted(name)
                    )
                })?);
            }
            for row in 0..rows {
                for (column, values) in batch.iter().enumerate() {
                    writer.cell(column, &values[row])?;
                }
                writer.end_row()?;
            }
            done += rows;
        }
    }
    Ok(writer.finish(Some(names), "row"))
}

/// The field of a struct has a dotted name.
fn name(column: &ColumnDescriptor) -> Result<String, String> {
    let name = column.path().string();
    match column.max_rep_level() {
        0 => Ok(name),
        1 => Ok(LIST_LEVELS.iter().fold(name, |name, levels| name.replacen(levels, "", 1))),
        _ => Err(format!(
            "the column {} has lists within lists: flatten it, or save the table without it",
            quoted(column.path().parts().first().unwrap_or(&name))
        )),
    }
}

/// Refuses what the footer shows to be too large or unreadable, before anything is unpacked.
fn check_contents(metadata: &ParquetMetaData, names: &[String]) -> Result<(), String> {
    let (mut rows, mut bytes) = (0_usize, 0_u64);
    for group in metadata.row_groups() {
        rows = rows.saturating_add(group.num_rows() as usize);
        for (chunk, name) in group.columns().iter().zip(names) {
            bytes = bytes.saturating_add(chunk.uncompressed_size() as u64);
            if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
                return Err(format!(
                    "the column {} is compressed with Brotli or LZO: save it with Snappy, Zstandard, gzip or LZ4",
                    quoted(name)
                ));
            }
        }
    }
    if rows == 0 || names.is_empty() {
        return Err("it has no rows".into());
    }
    check_shape(rows, names.len()).and(check_bytes(bytes))
}

fn read_column(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
) -> Result<Vec<Value<'static>>, String> {
    use ColumnReader::*;
    let (batch, meaning) = (Batch { column, rows }, Meaning::of(column));
    let bytes = |bytes: &[u8]| Ok(meaning.bytes(bytes));
    match reader {
        BoolColumnReader(reader) => batch.read(reader, |&x| Ok(Value::Bool(x))),
        Int32ColumnReader(reader) => {
            batch.read(reader, |&x| meaning.integer(x.into(), x.cast_unsigned().into()))
        }
        Int64ColumnReader(reader) => batch.read(reader, |&x| meaning.integer(x, x.cast_unsigned())),
        Int96ColumnReader(reader) => batch.read(reader, int96),
        FloatColumnReader(reader) => batch.read(reader, |&x| Ok(Value::Float(x))),
        DoubleColumnReader(reader) => batch.read(reader, |&x| Ok(Value::Double(x))),
        ByteArrayColumnReader(reader) => batch.read(reader, |x| bytes(x.data())),
        FixedLenByteArrayColumnReader(reader) => batch.read(reader, |x| bytes(x.data())),
    }
}

/// The next rows of a column.
struct Batch<'a> {
    column: &'a ColumnDescriptor,
    rows: usize,
}

impl Batch<'_> {
    fn read<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(&T::T) -> Result<Value<'static>, String>,
    ) -> Result<Vec<Value<'static>>, String> {
        let (mut definitions, mut repetitions, mut stored) = (Vec::new(), Vec::new(), Vec::new());
        reader
            .read_records(self.rows, Some(&mut definitions), Some(&mut repetitions), &mut stored)
            .map_err(|error| format!("the data is damaged ({})", cause(error)))?;
        let mut values = stored.iter().map(convert).collect::<Result<Vec<_>, _>>()?;
        let present = self.column.max_def_level();
        if values.len() < definitions.len() {
            let mut rest = values.into_iter();
            let value = |&level| if level == present { rest.next() } else { Some(Value::Missing) };
            values = definitions.iter().map_while(value).collect();
        }
        if self.column.max_rep_level() > 0 {
            values = self.lists(&values, &definitions, &repetitions);
        }
        if values.len() == self.rows { Ok(values) } else { Err("values are missing".into()) }
    }

    /// Each row's elements as a JSON array.
    fn lists(&self, values: &[Value], levels: &[i16], repetitions: &[i16]) -> Vec<Value<'static>> {
        let (empty, mut start) = (self.column.repeated_ancestor_def_level() - 1, 0);
        let list = |row: &[i16]| {
            let (level, elements) = (levels[start], &values[start..start + row.len()]);
            start += row.len();
            if level < empty {
                return Value::Missing;
            }
            let elements = Vec::from_iter(elements.iter().filter(|_| level > empty).map(json));
            Value::Text(format!("[{}]", elements.join(",")).into())
        };
        repetitions.chunk_by(|_, &next| next > 0).map(list).collect()
    }
}

fn json(value: &Value) -> String {
    let mut text = String::new();
    value.write(&mut text);
    match value {
        Value::Text(_) | Value::DateTime(_) => serde_json::Value::String(text).to_string(),
        _ if text.is_empty() => "null".into(),
        _ => text,
    }
}
