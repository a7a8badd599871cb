//! From a file to its bytes, and from those to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::size::check_bytes;
use crate::limits::MAX_BYTES;
use crate::{Error, Result};

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let check = |length| check_bytes(length).map_err(|reason| Error::bad_file(path, reason));
    let file = File::open(path).map_err(Error::unreadable(path))?;
    let length = file.metadata().map_err(Error::unreadable(path))?.len();
    check(length)?;
    let mut bytes = Vec::new();
    let reserved = bytes.try_reserve_exact(length as usize).map_err(io::Error::from);
    reserved
        .and_then(|()| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::unreadable(path))?;
    // A pipe has no length until it has been read.
    check(bytes.len() as u64)?;
    Ok(bytes)
}

/// The text, in the same buffer if it is UTF-8, and otherwise with a note.
///
/// Detects as Firefox does. That is slow, so it sees only a MiB from the first byte past ASCII.
pub(super) fn decode(mut bytes: Vec<u8>) -> Result<(String, Option<String>), String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let seen = bytes.len().min(Encoding::ascii_valid_up_to(&bytes) + (1 << 20));
    detector.feed(&bytes[..seen], false);
    let (text, charset, is_malformed) = detector.guess(None, Utf8Detection::Allow).decode(&bytes);
    if is_malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        return Err(format!("line {line} is not valid {}: save the file as UTF-8", charset.name()));
    }
    let text = match text {
        Cow::Owned(text) => text,
        Cow::Borrowed(text) => {
            let byte_order_mark = bytes.len() - text.len();
            bytes.drain(..byte_order_mark);
            String::from_utf8(bytes).map_err(|error| error.to_string())?
        }
    };
    let note = || format!("read as {}, as it is not UTF-8", charset.name());
    Ok((text, (charset != encoding_rs::UTF_8).then(note)))
}
