//! Safetensors files, with our format version and notes as one JSON value in their metadata.
//!
//! No copy of a whole file is ever held in memory.

mod read;
mod write;

use std::path::Path;

use safetensors::Dtype;
use serde::{Deserialize, Serialize};

pub use read::TensorFile;
pub use write::write_for_pytorch;
pub(crate) use write::{encode, write};

use crate::{Error, Kind, Result};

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

/// A checksum covers the notes, and then by name each tensor's label and bytes.
fn add_label(digest: u32, name: &str, dtype: Dtype, shape: &[usize]) -> u32 {
    crc32c::crc32c_append(digest, serde_json::json!([name, dtype, shape]).to_string().as_bytes())
}
