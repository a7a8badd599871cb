//! From a file to its text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result, bail, ensure};

/// A table is held in memory. Decoding can triple the bytes, and 32 bits must still address them.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The magic numbers of files that get taken for delimited text.
const OTHER_FORMATS: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1\x15", "a Parquet file"),
    (b"\x1f\x8b", "compressed with gzip"),
];

/// The text, and whether the file was UTF-8.
pub(super) fn read(path: &Path) -> Result<(String, bool)> {
    let bytes = read_within_limit(path)?;
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(start, _)| bytes.starts_with(start)) {
        bail!(path, "this is {format}: save the table as plain CSV");
    }
    let text = auto_encoder::auto_encode_bytes(&bytes);
    let is_utf8 = bytes.ends_with(text.as_bytes());
    if !is_utf8 && let Some((before, _)) = text.split_once(char::REPLACEMENT_CHARACTER) {
        let line = before.split('\n').count();
        bail!(path, "line {line} is not valid text: save the file as UTF-8");
    }
    Ok((text, is_utf8))
}

fn read_within_limit(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::unreadable(path))?;
    let length = file.metadata().map_err(Error::unreadable(path))?.len();
    let mut bytes = Vec::new();
    if length <= MAX_FILE_BYTES {
        bytes.reserve_exact(length as usize);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::unreadable(path))?;
    }
    // A pipe has no length until it has been read.
    let length = length.max(bytes.len() as u64);
    ensure!(length <= MAX_FILE_BYTES, path, "the file is past the limit of 1 GiB for a table");
    Ok(bytes)
}
