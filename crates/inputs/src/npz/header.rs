//! The header of an `.npy` file: `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }`.

use std::io::Read;
use std::path::Path;

use npyz::{DType, NpyHeader, Order, TypeChar, TypeStr};

use crate::Error;
use crate::messages::{listed, quoted};

/// NumPy's own default limit.
const MAX_HEADER_BYTES: usize = 10_000;
const MAX_DIMENSIONS: usize = 32;

/// What NumPy reads and `npyz` does not: Python 2's `3L`, and types without a byte order.
const OTHER_SPELLINGS: [(&str, &str); 7] = [
    ("L", ""),
    ("'=", "'<"),
    ("'|", "'<"),
    (": 'b", ": '<b"),
    (": 'i", ": '<i"),
    (": 'u", ": '<u"),
    (": 'f", ": '<f"),
];

/// The families of NumPy's numeric types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stored {
    /// `uint8`, which often means pixels.
    Byte,
    /// Any other integer, or `bool`.
    Integer,
    /// `float16`, `float32` or `float64`.
    Float,
}

/// An array's type and layout.
#[derive(Clone, Debug)]
pub struct Header {
    /// From 1 to 32 dimensions, none of them empty.
    pub shape: Vec<usize>,
    /// The family of its type.
    pub stored: Stored,
    /// Whether the first index changes fastest, as in Fortran.
    pub is_column_major: bool,
    pub(super) dtype: TypeStr,
}

/// Why an array cannot be read, as words that follow its name.
#[derive(Debug, thiserror::Error)]
pub(super) enum ArrayError {
    #[error("is truncated or damaged ({0})")]
    Damaged(#[from] std::io::Error),
    #[error("does not start with the header of a NumPy array")]
    BadHeader,
    #[error("{0}")]
    Unsupported(String),
}

impl ArrayError {
    pub(super) fn at(self, path: &Path, name: &str) -> Error {
        Error::bad_file(path, format!("`{name}` {self}"))
    }
}

impl Header {
    pub(super) fn read(source: &mut impl Read) -> Result<Self, ArrayError> {
        let text = read_text(source)?;
        check_text(&text)?;
        let bytes = [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()];
        let header = NpyHeader::from_reader(&bytes.concat()[..]).or(Err(ArrayError::BadHeader))?;
        let DType::Plain(dtype) = header.dtype() else { return Err(ArrayError::BadHeader) };
        let shape = Vec::from_iter(header.shape().iter().map(|&side| side as usize));
        if !(1..=MAX_DIMENSIONS).contains(&shape.len()) || shape.contains(&0) {
            return Err(ArrayError::Unsupported(format!(
                "has the shape [{}], and needs 1 to {MAX_DIMENSIONS} dimensions, none of them empty",
                listed(&shape)
            )));
        }
        let is_column_major = header.order() == Order::Fortran;
        Ok(Self { shape, stored: family_of(&dtype)?, is_column_major, dtype })
    }

    /// Reads the start of the `.npy` file at `path` from `source`.
    pub fn of_npy(path: &Path, source: &mut impl Read) -> crate::Result<Self> {
        Self::read(source).map_err(|error| Error::bad_file(path, format!("it {error}")))
    }

    /// NumPy's short name of the type, such as `f4`.
    pub fn type_name(&self) -> String {
        self.dtype.to_string()[1..].into()
    }

    /// Whether its byte order is not this machine's.
    pub fn is_byte_swapped(&self) -> bool {
        self.dtype.to_string().starts_with('>') == cfg!(target_endian = "little")
    }

    /// Whether the type is `float64`.
    pub fn is_f64(&self) -> bool {
        self.stored == Stored::Float && self.dtype.size_field() == 8
    }
}

impl Stored {
    /// Whether an array of this `shape` is bytes of grey or colour images of at least 8×8.
    pub fn holds_pixels(self, shape: &[usize]) -> bool {
        self == Self::Byte
            && matches!(
                shape,
                [_, (8..), (8..)] | [_, (8..), (8..), 1 | 3] | [_, 1 | 3, (8..), (8..)]
            )
    }
}

/// `npyz` would allocate whatever length the file claims.
fn read_text(source: &mut impl Read) -> Result<String, ArrayError> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    source.read_exact(&mut start)?;
    match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => source.read_exact(&mut length[..2])?,
        Some([2 | 3, _]) => source.read_exact(&mut length)?,
        _ => return Err(ArrayError::BadHeader),
    }
    let length @ ..=MAX_HEADER_BYTES = u32::from_le_bytes(length) as usize else {
        return Err(ArrayError::BadHeader);
    };
    let mut bytes = vec![0; length];
    source.read_exact(&mut bytes)?;
    let mut text = String::from_utf8_lossy(bytes.trim_ascii()).replace('"', "'");
    for (other, usual) in OTHER_SPELLINGS {
        text = text.replace(other, usual);
    }
    Ok(text)
}

/// `npyz` takes exponential time on nested brackets, and overflows when it multiplies a huge shape.
fn check_text(text: &str) -> Result<(), ArrayError> {
    if text.contains("[(") {
        return Err(ArrayError::Unsupported("holds records: save a plain numeric array".into()));
    }
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut numbers = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let multiply = |product: u64, word: &str| product.checked_mul(word.parse::<u64>().ok()?.max(1));
    let is_simple = text.matches(['{', '(', '[']).count() <= 3 && !text.contains(['+', '-']);
    if is_simple && numbers.try_fold(1, multiply).is_some() {
        Ok(())
    } else {
        Err(ArrayError::BadHeader)
    }
}

fn family_of(dtype: &TypeStr) -> Result<Stored, ArrayError> {
    let found = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Uint, 1) => return Ok(Stored::Byte),
        (TypeChar::Bool | TypeChar::Int | TypeChar::Uint, _) => return Ok(Stored::Integer),
        (TypeChar::Float, ..=8) => return Ok(Stored::Float),
        (TypeChar::Float, _) => "long doubles, whose layout differs between machines",
        (TypeChar::Object, _) => "pickled Python objects, which could run code",
        (TypeChar::Complex, _) => "complex numbers",
        (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => "text",
        _ => "no numbers",
    };
    Err(ArrayError::Unsupported(format!(
        "holds {found} (type {}): save it as integers, `float32` or `float64`",
        quoted(&dtype.to_string()[1..])
    )))
}
