//! An array's values, converted while they are read.

use std::any::type_name;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ndarray::{ArrayD, ShapeBuilder};
use npyz::half::f16;
use npyz::{DType, Deserialize, TypeChar, TypeRead};
use num_traits::{NumCast, ToPrimitive};
use zip::read::ZipFile;

use super::header::{ArrayError, Header};
use crate::limits::MAX_BYTES;
use crate::{Error, Result};

const BLOCK_VALUES: usize = 1 << 14;

/// An array whose header has been read. Its values can be read as any type of number, and each
/// must be finite as `f32`.
pub struct ArrayReader<'a> {
    /// The array's type and layout.
    pub header: Header,
    path: &'a Path,
    name: &'a str,
    source: ZipFile<'a, BufReader<File>>,
}

impl std::fmt::Debug for ArrayReader<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(out)
    }
}

impl<'a> ArrayReader<'a> {
    pub(super) fn new(
        path: &'a Path,
        name: &'a str,
        mut source: ZipFile<'a, BufReader<File>>,
    ) -> Result<Self> {
        let header = Header::read(&mut source).map_err(|error| error.at(path, name))?;
        Ok(Self { header, path, name, source })
    }

    /// The number of values. It is an error if they take over 8 GiB as `T`.
    pub fn len_as<T>(&self) -> Result<usize> {
        let (shape, max) = (&self.header.shape, MAX_BYTES / size_of::<T>() as u64);
        let count = shape.iter().fold(1_u64, |count, &side| count.saturating_mul(side as u64));
        if count > max {
            let reason =
                format!("has the shape {shape:?}, which is past the limit of 8 GiB in memory");
            return Err(self.error(ArrayError::Unsupported(reason)));
        }
        Ok(count as usize)
    }

    /// All of the values.
    pub fn read<T: NumCast + Copy>(self) -> Result<ArrayD<T>> {
        let (shape, path) =
            (self.header.shape.clone().set_f(self.header.is_column_major), self.path);
        // It grows with what is read, never with what the header claims.
        let mut values = Vec::new();
        self.for_each_block(|block| {
            values.extend_from_slice(block);
            Ok::<_, Error>(())
        })?;
        ArrayD::from_shape_vec(shape, values)
            .map_err(|error| Error::bad_file(path, error.to_string()))
    }

    /// Passes the values to `take` in the file's order, so that they can go straight to other memory.
    pub fn for_each_block<T: NumCast, E: From<Error>>(
        mut self,
        mut take: impl FnMut(&[T]) -> Result<(), E>,
    ) -> Result<(), E> {
        let count = self.len_as::<T>()?;
        let (mut bytes, mut block) = (Vec::new(), Vec::new());
        for start in (0..count).step_by(BLOCK_VALUES) {
            let values = BLOCK_VALUES.min(count - start);
            bytes.resize(values * self.header.dtype.size_field() as usize, 0);
            self.source.read_exact(&mut bytes).map_err(|error| self.error(error))?;
            block.clear();
            if let Err(reason) = decode(&self.header, &bytes, &mut block) {
                let reason = format!("at {:?}: {reason}", self.index_of(start + block.len()));
                return Err(self.error(ArrayError::Unsupported(reason)).into());
            }
            take(&block)?;
        }
        // Reaching the end also makes the archive verify its checksum.
        if self.source.read(&mut [0]).map_err(|error| self.error(error))? != 0 {
            let reason = format!("is longer than its shape {:?}", self.header.shape);
            return Err(self.error(ArrayError::Unsupported(reason)).into());
        }
        Ok(())
    }

    fn error(&self, error: impl Into<ArrayError>) -> Error {
        error.into().at(self.path, self.name)
    }

    /// NumPy's index of the value at `position` in the file.
    fn index_of(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.header.shape.clone();
        for step in 0..index.len() {
            let axis = if self.header.is_column_major { step } else { index.len() - 1 - step };
            (position, index[axis]) = (position / index[axis], position % index[axis]);
        }
        index
    }
}

/// Appends the values of `bytes` to `out`, up to the first that is an error.
fn decode<T: NumCast>(header: &Header, bytes: &[u8], out: &mut Vec<T>) -> io::Result<()> {
    let dtype = &DType::Plain(header.dtype.clone());
    match (header.dtype.type_char(), header.dtype.size_field()) {
        (TypeChar::Bool, _) => convert(dtype, bytes, out, |value: bool| cast(value as u8)),
        (TypeChar::Int, 1) => convert(dtype, bytes, out, cast::<i8, T>),
        (TypeChar::Int, 2) => convert(dtype, bytes, out, cast::<i16, T>),
        (TypeChar::Int, 4) => convert(dtype, bytes, out, cast::<i32, T>),
        (TypeChar::Int, _) => convert(dtype, bytes, out, cast::<i64, T>),
        (TypeChar::Uint, 1) => convert(dtype, bytes, out, cast::<u8, T>),
        (TypeChar::Uint, 2) => convert(dtype, bytes, out, cast::<u16, T>),
        (TypeChar::Uint, 4) => convert(dtype, bytes, out, cast::<u32, T>),
        (TypeChar::Uint, _) => convert(dtype, bytes, out, cast::<u64, T>),
        (_, 2) => convert(dtype, bytes, out, |value: f16| cast_finite(value.to_f64())),
        (_, 4) => convert(dtype, bytes, out, |value: f32| cast_finite(value.into())),
        _ => convert(dtype, bytes, out, cast_finite),
    }
}

fn convert<S: Deserialize, T>(
    dtype: &DType,
    bytes: &[u8],
    out: &mut Vec<T>,
    cast: impl Fn(S) -> io::Result<T>,
) -> io::Result<()> {
    let reader = S::reader(dtype).map_err(io::Error::other)?;
    for value in bytes.chunks_exact(size_of::<S>()) {
        out.push(cast(reader.read_one(value)?)?);
    }
    Ok(())
}

fn cast<S: ToPrimitive + ToString + Copy, T: NumCast>(value: S) -> io::Result<T> {
    T::from(value).ok_or_else(|| {
        let dtype = type_name::<T>().replace('i', "int").replace('u', "uint");
        io::Error::other(format!("{} is past `{dtype}`", value.to_string()))
    })
}

fn cast_finite<T: NumCast>(value: f64) -> io::Result<T> {
    if !(value as f32).is_finite() {
        return Err(io::Error::other(format!("{value:e} is not a finite `float32`")));
    }
    cast(value)
}
