//! From a file's bytes to its text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The starts of files that get taken for delimited text.
const OTHER_FORMATS: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1\x15", "a Parquet file"),
    (b"\x1f\x8b", "compressed with gzip"),
];

/// The text, and the name of its character set if that had to be guessed.
pub(super) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<&'static str>), String> {
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(format!("this is {format}: save the table as plain CSV"));
    }
    let (charset, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let (text, has_faults) = charset.decode_without_bom_handling(&bytes[mark..]);
    if has_faults {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        return Err(format!("line {line} is not valid {}: save the file as UTF-8", charset.name()));
    }
    let is_guess = ![UTF_8, UTF_16LE, UTF_16BE].contains(&charset);
    Ok((text, is_guess.then(|| charset.name())))
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // In UTF-16, every digit and delimiter has a zero on one side.
    let start = &bytes[..bytes.len().min(4096)];
    let zeros = |side| start.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    if zeros(0).max(zeros(1)) > start.len() / 8 {
        return if zeros(0) > zeros(1) { UTF_16BE } else { UTF_16LE };
    }
    if is_meant_as_utf8(bytes) {
        return UTF_8;
    }
    // The detector is slow, and learns nothing from ASCII.
    let lines = bytes.split_inclusive(|byte| b"\r\n".contains(byte));
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for line in lines.filter(|line| !line.is_ascii()).take(2000) {
        detector.feed(line, false);
    }
    detector.guess(None, Utf8Detection::Deny)
}

/// One damaged byte must not turn every accent of a UTF-8 file into other letters.
fn is_meant_as_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return true;
    }
    let (mut sound, mut damaged) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|letter| !letter.is_ascii()).count();
        damaged += chunk.invalid().len();
    }
    sound > 4 * damaged
}
