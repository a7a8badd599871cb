//! Safetensors files, with our format version and notes as one JSON value in their metadata.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::files::write_atomically;
use crate::tensors::tensor_bytes;
use crate::{Error, Kind, Result, Tensor};

/// That of a saved state. Plain weights have not changed since format 1.
const FORMAT: u32 = 2;
const FORMAT_OF_WEIGHTS: u32 = 1;

/// One key only: the order of several would vary from run to run.
const METADATA_KEY: &str = "gradkiln";

const KINDS: [(Kind, Dtype); 10] = [
    (Kind::Float, Dtype::F32),
    (Kind::Double, Dtype::F64),
    (Kind::Half, Dtype::F16),
    (Kind::BFloat16, Dtype::BF16),
    (Kind::Int64, Dtype::I64),
    (Kind::Int, Dtype::I32),
    (Kind::Int16, Dtype::I16),
    (Kind::Int8, Dtype::I8),
    (Kind::Uint8, Dtype::U8),
    (Kind::Bool, Dtype::BOOL),
];

pub(crate) struct TensorFile {
    pub(crate) tensors: BTreeMap<String, Tensor>,
    /// Text that is stored with the tensors. A checksum then covers both.
    pub(crate) notes: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Metadata {
    format: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    notes: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    crc32c: Option<u32>,
}

impl Metadata {
    /// The version comes first, as a newer one may have other fields.
    fn read(path: &Path, json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |error| Error::bad_file(path, format!("its metadata is damaged: {error}"));
        let Version { format } = serde_json::from_str(json).map_err(damaged)?;
        Error::check_format(path, format, FORMAT)?;
        serde_json::from_str(json).map_err(damaged)
    }
}

pub(crate) fn write(
    path: &Path,
    tensors: &BTreeMap<String, Tensor>,
    notes: Option<String>,
) -> Result<()> {
    write_atomically(path, &encode(path, tensors, notes)?)
}

/// The bytes of a file, which errors call `path`.
pub(crate) fn encode(
    path: &Path,
    tensors: &BTreeMap<String, Tensor>,
    notes: Option<String>,
) -> Result<Vec<u8>> {
    serialize(path, tensors, |views| {
        let crc32c = notes.as_deref().map(|notes| checksum(views, notes));
        let format = if notes.is_some() { FORMAT } else { FORMAT_OF_WEIGHTS };
        Ok((METADATA_KEY, serde_json::to_string(&Metadata { format, notes, crc32c })?))
    })
}

/// Writes weights with the metadata that Python's libraries ask for, in place of ours.
pub fn write_for_pytorch(path: &Path, tensors: &BTreeMap<String, Tensor>) -> Result<()> {
    write_atomically(path, &serialize(path, tensors, |_| Ok(("format", "pt".into())))?)
}

fn serialize(
    path: &Path,
    tensors: &BTreeMap<String, Tensor>,
    metadata: impl FnOnce(&BTreeMap<String, TensorView>) -> serde_json::Result<(&'static str, String)>,
) -> Result<Vec<u8>> {
    let unwritable = |reason: String| Error::unwritable(path)(std::io::Error::other(reason));
    let buffers = tensors.values().map(tensor_bytes).collect::<Result<Vec<_>>>()?;
    let mut views = BTreeMap::new();
    for ((name, tensor), bytes) in tensors.iter().zip(&buffers) {
        let kind = tensor.f_kind()?;
        let Some(&(_, dtype)) = KINDS.iter().find(|pair| pair.0 == kind) else {
            let reason = format!("`{name}` is of type {kind:?}, which cannot be stored");
            return Err(unwritable(reason));
        };
        let shape = tensor.size().iter().map(|&size| size as usize).collect();
        let view =
            TensorView::new(dtype, shape, bytes).map_err(|error| unwritable(error.to_string()))?;
        views.insert(name.clone(), view);
    }

    let (key, value) = metadata(&views).map_err(|error| unwritable(error.to_string()))?;
    let metadata = HashMap::from([(key.to_owned(), value)]);
    safetensors::serialize(views, Some(metadata)).map_err(|error| unwritable(error.to_string()))
}

/// The tensors of any safetensors file, in their stored types.
pub fn read_tensors(path: &Path) -> Result<BTreeMap<String, Tensor>> {
    Ok(read(path)?.tensors)
}

pub(crate) fn read(path: &Path) -> Result<TensorFile> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    decode(path, &bytes)
}

/// The contents of the `bytes` of a file, which errors call `path`.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<TensorFile> {
    let unreadable = |error| Error::bad_file(path, describe_other_format(bytes, &error));
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let views: BTreeMap<_, _> =
        SafeTensors::deserialize(bytes).map_err(unreadable)?.tensors().into_iter().collect();

    let json = header.metadata().as_ref().and_then(|all| all.get(METADATA_KEY));
    let metadata = json.map(|json| Metadata::read(path, json)).transpose()?.unwrap_or_default();
    if metadata.crc32c != metadata.notes.as_deref().map(|notes| checksum(&views, notes)) {
        return Err(Error::bad_file(path, "it is damaged: its checksum does not match"));
    }

    let mut tensors = BTreeMap::new();
    for (name, view) in views {
        let Some(&(kind, _)) = KINDS.iter().find(|pair| pair.1 == view.dtype()) else {
            let reason = format!("`{name}` is of type {:?}, which is not supported", view.dtype());
            return Err(Error::bad_file(path, reason));
        };
        let shape: Vec<i64> = view.shape().iter().map(|&size| size as i64).collect();
        let tensor = Tensor::f_from_data_size(view.data(), &shape, kind)
            .map_err(|error| Error::bad_file(path, format!("`{name}`: {}", Error::from(error))))?;
        tensors.insert(name, tensor);
    }
    Ok(TensorFile { tensors, notes: metadata.notes })
}

fn checksum(views: &BTreeMap<String, TensorView>, notes: &str) -> u32 {
    let mut digest = crc32c::crc32c(notes.as_bytes());
    for (name, view) in views {
        let label = serde_json::json!([name, view.dtype(), view.shape()]).to_string();
        digest = crc32c::crc32c_append(digest, label.as_bytes());
        digest = crc32c::crc32c_append(digest, view.data());
    }
    digest
}

/// Names the kind of file that was given in place of safetensors, with the way to convert it.
fn describe_other_format(bytes: &[u8], error: &safetensors::SafeTensorError) -> String {
    const FROM_PYTORCH: &str = "Convert PyTorch's weights in Python with \
        `safetensors.torch.save_file(torch.load(FILE, weights_only=True), \"model.safetensors\")`";
    const FROM_NUMPY: &str = "Convert it in Python with `safetensors.numpy.save_file(dict(numpy.load(FILE)), \"model.safetensors\")`";
    const RESAVE: &str =
        "Load it with the program that made it, and save its weights as safetensors";

    let opens_with_array = bytes.windows(4).take(512).any(|window| window == b".npy");
    let (kind, fix) = match bytes {
        [] => return "the file is empty".into(),
        [b'P', b'K', 3, 4, ..] if opens_with_array => ("a NumPy archive", FROM_NUMPY),
        [b'P', b'K', 3, 4, ..] => ("a PyTorch archive (.pt, .pth, .ckpt or .ot)", FROM_PYTORCH),
        [_, _, _, _, _, _, _, _, b'{', ..] => {
            return format!("this safetensors file is cut short or damaged ({error})");
        }
        [0x80, 2..=5, ..] => ("a Python pickle, which could run code", FROM_PYTORCH),
        [0x93, b'N', b'U', b'M', ..] => ("a single NumPy array", RESAVE),
        [0x89, b'H', b'D', b'F', ..] => ("an HDF5 file", RESAVE),
        [b'G', b'G', b'U', b'F', ..] => ("a GGUF file", RESAVE),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer", "Fetch the real file with `git lfs pull`")
        }
        _ => return format!("this is not a safetensors file ({error})"),
    };
    format!("this is {kind}, not a safetensors file. {fix}")
}
