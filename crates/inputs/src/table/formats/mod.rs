//! The formats of a table's file. Each becomes delimited text, so that all later steps are shared.

mod csv_writer;
mod document;
mod gzip;
pub(crate) mod json_objects;
mod jsonl;
mod parquet;
mod parquet_pages;
mod parquet_values;
mod xlsx;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub(super) use document::Document;
pub(super) use jsonl::read_objects;

use super::text;
use crate::{Error, Result};

const DELIMITED: [&str; 4] = ["csv", "tsv", "tab", "psv"];
const JSON_LINES: [&str; 2] = ["jsonl", "ndjson"];
const PARQUET: [&str; 2] = ["parquet", "pq"];
const WORKBOOK: [&str; 2] = ["xlsx", "xlsm"];

/// The magic numbers of files that would be taken for delimited text.
const OTHER_FORMATS: [(&[u8], &str); 5] = [
    (b"\xd0\xcf\x11\xe0", "an old Excel workbook, or one with a password: save it as plain .xlsx"),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard: unpack it"),
    (b"\xfd7zXZ\0", "compressed with xz: unpack it"),
    (b"BZh91AY&SY", "compressed with bzip2: unpack it"),
    (b"ARROW1\0", "an Arrow or Feather file: save it as Parquet"),
];

/// Whether the extension is that of a table, in any letter case: `csv`, `tsv`, `tab`, `psv`,
/// `jsonl`, `ndjson`, `parquet`, `pq`, `xlsx` or `xlsm`, each with or without `.gz`.
pub fn is_table_path(path: &Path) -> bool {
    [&DELIMITED[..], &JSON_LINES, &PARQUET, &WORKBOOK].concat().contains(&extension(path).as_str())
}

/// Whether the extension is that of JSON Lines. Spark calls its own `.json`.
pub(crate) fn is_json_lines(path: &Path) -> bool {
    [&JSON_LINES[..], &["json"]].concat().contains(&extension(path).as_str())
}

/// The text of a file, which may be gzipped, with a note if it was not UTF-8.
pub(crate) fn read_text(path: &Path) -> Result<(String, Option<String>)> {
    let bytes = text::read_bytes(path)?;
    let bytes = if bytes.starts_with(gzip::MAGIC) { gzip::unpack(&bytes) } else { Ok(bytes) };
    bytes.and_then(text::decode).map_err(|reason| Error::bad_file(path, reason))
}

/// In lower case, and the one before `.gz`.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = Path::new(name.strip_suffix(".gz").unwrap_or(&name));
    name.extension().unwrap_or_default().to_string_lossy().into_owned()
}

/// The `expected` column names choose among the sheets of a workbook.
pub(super) fn read(path: &Path, expected: &[&str]) -> Result<Document> {
    let bytes = text::read_bytes(path)?;
    // The libraries panic on some damaged files.
    catch_unwind(AssertUnwindSafe(|| convert(bytes, &extension(path), expected)))
        .unwrap_or_else(|_| Err("the file is damaged: its decoder failed".into()))
        .map_err(|reason| Error::bad_file(path, reason))
}

/// A magic number counts for more than the extension, which downloads often get wrong.
fn convert(mut bytes: Vec<u8>, extension: &str, expected: &[&str]) -> Result<Document, String> {
    if bytes.starts_with(gzip::MAGIC) {
        bytes = gzip::unpack(&bytes)?;
    }
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(format!("this is {format}"));
    }
    if bytes.is_empty() {
        Err("the file is empty".into())
    } else if bytes.starts_with(gzip::MAGIC) {
        Err("this is compressed with gzip twice: unpack it".into())
    } else if bytes.starts_with(b"PK\x03\x04") || WORKBOOK.contains(&extension) {
        xlsx::read(&bytes, expected)
    } else if bytes.starts_with(b"PAR1\x15") || PARQUET.contains(&extension) {
        parquet::read(bytes)
    } else {
        let (text, note) = text::decode(bytes)?;
        // Spark calls its JSON Lines `.json`.
        let is_json = JSON_LINES.contains(&extension) || extension == "json";
        let mut document = if is_json { jsonl::read(&text)? } else { Document::delimited(text) };
        document.notes.extend(note);
        Ok(document)
    }
}
