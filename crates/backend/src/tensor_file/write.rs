//! Writes each tensor from its own memory, or else from a copy of that one tensor.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use safetensors::{Dtype, SafeTensorError, View};

use super::{FORMAT, FORMAT_OF_WEIGHTS, KINDS, METADATA_KEY, Metadata, add_label};
use crate::files::replace_with;
use crate::tensors::dense_bytes;
use crate::{Error, Result, Tensor};

type Tensors = BTreeMap<String, Tensor>;
type Header = Option<HashMap<String, String>>;

pub(crate) fn write(path: &Path, tensors: &Tensors, notes: Option<String>) -> Result<()> {
    replace_with(path, |partial| {
        let views = Views::of(tensors)?;
        views.write(views.header(notes)?, partial)
    })
}

/// Writes weights with the metadata that Python's libraries ask for, in place of ours.
pub fn write_for_pytorch(path: &Path, tensors: &Tensors) -> Result<()> {
    let header = Some([("format".into(), "pt".into())].into());
    replace_with(path, |partial| Views::of(tensors)?.write(header, partial))
}

/// The bytes of a file, which errors call `path`.
pub(crate) fn encode(path: &Path, tensors: &Tensors, notes: Option<String>) -> Result<Vec<u8>> {
    let bytes = Views::of(tensors).and_then(|views| {
        views.checked(safetensors::serialize(views.iter(), views.header(notes)?))
    });
    bytes.map_err(Error::unwritable(path))
}

struct Views<'a>(Vec<(&'a str, LazyView<'a>)>);

impl<'a> Views<'a> {
    fn of(tensors: &'a Tensors) -> io::Result<Self> {
        let view = |(name, tensor): (&'a String, &'a Tensor)| {
            let kind = tensor.f_kind().map_err(io::Error::other)?;
            let Some(&(_, dtype)) = KINDS.iter().find(|pair| pair.0 == kind) else {
                let reason = format!("`{name}` is of type {kind:?}, which cannot be stored");
                return Err(io::Error::other(reason));
            };
            let shape = tensor.size().iter().map(|&size| size as usize).collect();
            Ok((name.as_str(), LazyView { tensor, dtype, shape, failure: OnceCell::new() }))
        };
        tensors.iter().map(view).collect::<io::Result<_>>().map(Self)
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &LazyView<'a>)> {
        self.0.iter().map(|(name, view)| (*name, view))
    }

    fn header(&self, notes: Option<String>) -> io::Result<Header> {
        let crc32c = notes.as_ref().map(|notes| {
            self.iter().fold(crc32c::crc32c(notes.as_bytes()), |digest, (name, view)| {
                crc32c::crc32c_append(
                    add_label(digest, name, view.dtype, &view.shape),
                    &view.data(),
                )
            })
        });
        let format = if notes.is_some() { FORMAT } else { FORMAT_OF_WEIGHTS };
        let json = serde_json::to_string(&Metadata { format, notes, crc32c })?;
        Ok(Some([(METADATA_KEY.into(), json)].into()))
    }

    fn write(&self, header: Header, path: &Path) -> io::Result<()> {
        self.checked(safetensors::serialize_to_file(self.iter(), header, path))
    }

    fn checked<T>(&self, outcome: Result<T, SafeTensorError>) -> io::Result<T> {
        match (self.iter().find_map(|(name, view)| Some((name, view.failure.get()?))), outcome) {
            (Some((name, failure)), _) => Err(io::Error::other(format!("`{name}`: {failure}"))),
            (None, Err(SafeTensorError::IoError(error))) => Err(error),
            (None, outcome) => outcome.map_err(io::Error::other),
        }
    }
}

struct LazyView<'a> {
    tensor: &'a Tensor,
    dtype: Dtype,
    shape: Vec<usize>,
    /// `View::data` has no way to fail.
    failure: OnceCell<Error>,
}

impl View for &LazyView<'_> {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        dense_bytes(self.tensor).map_err(|error| self.failure.set(error)).unwrap_or_default()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * self.dtype.bitsize() / 8
    }
}
