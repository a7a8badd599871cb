//! The header of an `.npy` file: `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }`.

use std::io::Read;

use super::Refusal;
use crate::notes::{listed, quoted};

/// NumPy's own default limit.
const MOST_HEADER_BYTES: usize = 10_000;
const MOST_DIMENSIONS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Bool,
    Signed,
    Unsigned,
    Float,
}

pub(super) struct Header {
    pub(super) family: Family,
    /// The bytes of one value: 1, 2, 4 or 8.
    pub(super) size: usize,
    pub(super) is_big_endian: bool,
    pub(super) is_column_major: bool,
    pub(super) shape: Vec<i64>,
}

impl Header {
    pub(super) fn read(source: &mut impl Read) -> Result<Self, Refusal> {
        let text = read_text(source)?;
        let value = |key: &str| {
            let (_, rest) = text.split_once(&format!("'{key}':")).ok_or_else(malformed)?;
            Ok::<_, Refusal>(rest.trim_start())
        };
        let Some(descr) = between(value("descr")?, '\'', '\'') else {
            return Err(Refusal::Because("holds records: save a plain numeric array".into()));
        };
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let (family, size) = numeric_type(code)?;

        let sides = between(value("shape")?, '(', ')').ok_or_else(malformed)?;
        // Python 2 wrote an `L` after each side.
        let side = |side: &str| side.trim().trim_end_matches('L').parse().map_err(|_| malformed());
        let shape =
            sides.trim().split_terminator(',').map(side).collect::<Result<Vec<i64>, _>>()?;
        if !(1..=MOST_DIMENSIONS).contains(&shape.len()) || shape.iter().any(|&side| side < 1) {
            return Err(Refusal::Because(format!(
                "has the shape [{}], and needs 1 to {MOST_DIMENSIONS} dimensions, none of them empty",
                listed(&shape)
            )));
        }
        let is_column_major = match value("fortran_order")?.split([',', '}', ' ']).next() {
            Some("True") => true,
            Some("False") => false,
            _ => return Err(malformed()),
        };
        Ok(Self { family, size, is_big_endian: descr.starts_with('>'), is_column_major, shape })
    }
}

fn read_text(source: &mut impl Read) -> Result<String, Refusal> {
    let mut start = [0; 8];
    source.read_exact(&mut start)?;
    let length_bytes = match start {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _] => 2,
        [0x93, b'N', b'U', b'M', b'P', b'Y', 2 | 3, _] => 4,
        _ => return Err(malformed()),
    };
    let mut length = [0; 4];
    source.read_exact(&mut length[..length_bytes])?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MOST_HEADER_BYTES {
        return Err(malformed());
    }
    let mut text = vec![0; length];
    source.read_exact(&mut text)?;
    Ok(String::from_utf8_lossy(&text).replace('"', "'"))
}

fn numeric_type(code: &str) -> Result<(Family, usize), Refusal> {
    let (letter, size) = code.split_at_checked(1).ok_or_else(malformed)?;
    let held = match (letter, size.parse()) {
        ("b", Ok(1)) => return Ok((Family::Bool, 1)),
        ("i", Ok(size @ (1 | 2 | 4 | 8))) => return Ok((Family::Signed, size)),
        ("u", Ok(size @ (1 | 2 | 4 | 8))) => return Ok((Family::Unsigned, size)),
        ("f", Ok(size @ (2 | 4 | 8))) => return Ok((Family::Float, size)),
        ("f", _) => "long doubles, whose layout differs between machines",
        ("O", _) => "pickled Python objects, which could run code",
        ("c", _) => "complex numbers",
        ("U" | "S", _) => "text",
        _ => "no numbers",
    };
    Err(Refusal::Because(format!(
        "holds {held} (type {}): save it as integers, `float32` or `float64`",
        quoted(code)
    )))
}

fn between(text: &str, opening: char, closing: char) -> Option<&str> {
    Some(text.strip_prefix(opening)?.split_once(closing)?.0)
}

fn malformed() -> Refusal {
    Refusal::Because("does not start with the header of a NumPy array".into())
}
