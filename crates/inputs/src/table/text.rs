//! From a file to its text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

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

/// The text, and its character set.
pub(super) fn read(path: &Path) -> Result<(String, &'static Encoding)> {
    let bytes = read_within_limit(path)?;
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(start, _)| bytes.starts_with(start)) {
        bail!(path, "this is {format}: save the table as plain CSV");
    }
    let (text, charset, is_malformed) = decode(&bytes);
    if is_malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        bail!(path, "line {line} is not valid {}: save the file as UTF-8", charset.name());
    }
    Ok((text.into_owned(), charset))
}

/// As Firefox does. Its detector is slow, so it sees only a MiB from the first byte past ASCII.
fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding, bool) {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + (1 << 20))], false);
    detector.guess(None, Utf8Detection::Allow).decode(bytes)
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
