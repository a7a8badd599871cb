//! Arrays that stay in their files.

use std::path::Path;

use gradkiln_backend::internal::MappedFile;
use gradkiln_backend::{Kind, Tensor};
use gradkiln_inputs::npz::{Header, Stored};
use gradkiln_inputs::{bail, check_indices, ensure};

use crate::{Dataset, Draw, Result};

/// A memory-mapped `.npy` file of any size, with one example for each index of its first dimension.
///
/// A batch has the file's type, but `uint16` and `uint32`, which libtorch lacks, become `i64`.
#[derive(Debug)]
pub struct MappedArray {
    file: MappedFile,
    header: Header,
    kind: Kind,
    /// Where the values start.
    start: usize,
    row_bytes: usize,
}

impl MappedArray {
    /// Reads only the header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, file) = (path.as_ref(), MappedFile::open(path.as_ref())?);
        let mut values = file.bytes()?;
        let (length, header) = (values.len(), Header::of_npy(path, &mut values)?);
        ensure!(
            !header.is_column_major || header.shape.len() == 1,
            path,
            "it is in Fortran's order, so no row is in one piece: save `numpy.ascontiguousarray` of it"
        );
        let kind = match &*header.type_name() {
            "b1" => Kind::Bool,
            "u1" => Kind::Uint8,
            "i1" => Kind::Int8,
            "i2" | "u2" => Kind::Int16,
            "i4" | "u4" => Kind::Int,
            "i8" => Kind::Int64,
            "f2" => Kind::Half,
            "f4" => Kind::Float,
            "f8" => Kind::Double,
            other => bail!(path, "libtorch has no type for its `{other}`: save it as `int64`"),
        };
        let sizes = header
            .shape
            .iter()
            .try_fold(kind.elt_size_in_bytes(), |bytes, &side| bytes.checked_mul(side));
        let Some(bytes) = sizes.filter(|&bytes| bytes <= values.len()) else {
            bail!(
                path,
                "it is cut short: its {} bytes cannot hold the shape {:?}",
                values.len(),
                header.shape
            )
        };
        Ok(Self {
            start: length - values.len(),
            row_bytes: bytes / header.shape[0],
            header,
            kind,
            file,
        })
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }
}

impl Dataset for MappedArray {
    type Batch = Tensor;

    fn examples(&self) -> usize {
        self.header.shape[0]
    }

    fn batch(&self, indices: &[usize], _draw: Draw) -> Result<Tensor> {
        check_indices(indices, self.examples())?;
        let (all, size) = (&self.file.bytes()?[self.start..], self.kind.elt_size_in_bytes());
        let mut bytes = Vec::from_iter(
            indices.iter().map(|index| &all[index * self.row_bytes..][..self.row_bytes]),
        )
        .concat();
        if self.header.is_byte_swapped() {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        let mut shape = Vec::from_iter(self.header.shape.iter().map(|&side| side as i64));
        shape[0] = indices.len() as i64;
        let rows = Tensor::f_from_data_size(&bytes, &shape, self.kind)?;
        Ok(
            match self.header.stored == Stored::Integer && self.header.type_name().starts_with('u')
            {
                true => rows.f_to_kind(Kind::Int64)?.f_bitwise_and((1_i64 << (8 * size)) - 1)?,
                false => rows,
            },
        )
    }

    /// Of the header, and of 64 blocks that are spread over the file.
    fn fingerprint(&self) -> Option<u32> {
        let bytes = self.file.bytes().ok()?;
        let blocks = bytes.chunks(4096).step_by(bytes.len().div_ceil(64 * 4096));
        Some(blocks.fold(0, crc32c::crc32c_append))
    }
}
