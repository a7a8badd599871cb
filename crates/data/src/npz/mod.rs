//! NumPy's archives, as `numpy.savez(path, x=inputs, y=targets)` writes them.
//!
//! ```
//! use gradkiln_data::npz;
//!
//! # use gradkiln_backend::Tensor;
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("points.npz");
//! # let (x, y) = (Tensor::from_slice(&[0.5_f32; 4]), Tensor::from_slice(&[7_i64, -3, 7, 7]));
//! # Tensor::write_npz(&[("x", x), ("y", y)], &path)?;
//! let archive = npz::read(&path)?;
//! let target = archive.target()?;
//! let classes = target.classes(None)?;
//!
//! assert_eq!(classes, ["-3", "7"]);
//! assert_eq!(target.labels(&classes)?, [1, 0, 1, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod header;
mod images;
mod target;
mod values;

use std::path::{Path, PathBuf};

use gradkiln_backend::Tensor;

use archive::Archive;
#[doc(hidden)]
pub use images::holds_labelled_images;
pub use target::{Problem, Target};

use crate::{Error, Result};

/// The arrays of an archive, with one example for each index of their first dimension.
#[derive(Debug)]
pub struct Npz {
    /// The inputs.
    pub x: Array,
    /// The targets, if the archive has any.
    pub y: Option<Array>,
    path: PathBuf,
}

/// One array, with its own shape, in row-major order.
#[derive(Debug)]
#[non_exhaustive]
pub struct Array {
    /// The values, all finite.
    pub tensor: Tensor,
    /// What the file stored, which decides the tensor's type.
    pub stored: Stored,
}

/// The families of NumPy's numeric types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stored {
    /// `uint8`, which often means pixels. The tensor is `u8`.
    Byte,
    /// Any other integer, or `bool`. The tensor is `i64`.
    Integer,
    /// `float16`, `float32` or `float64`. The tensor is `f32`, but a `float64` `y` stays `f64`.
    Float,
}

/// Reads `x`, and `y` if it is there. Their names may be capitals, and other arrays are not opened.
pub fn read(path: impl AsRef<Path>) -> Result<Npz> {
    read_both(path.as_ref(), false)
}

/// As [`read`], but a `float64` `x` stays `f64`. Narrowing would merge values such as 1e9 and 1e9 + 1.
pub fn read_exact(path: impl AsRef<Path>) -> Result<Npz> {
    read_both(path.as_ref(), true)
}

fn read_both(path: &Path, keeps_f64: bool) -> Result<Npz> {
    let refuse = |reason: String| Error::bad_file(path, reason);
    let mut archive = Archive::open(path)?;
    let x = archive.inputs(|source| values::read_array(source, keeps_f64))?;
    let y = archive.targets()?;
    if let Some(y) = &y {
        let (inputs, targets) = (x.tensor.size(), y.tensor.size());
        if inputs.first() != targets.first() {
            return Err(refuse(format!(
                "`x` of shape {inputs:?} and `y` of shape {targets:?} must have the same number of rows"
            )));
        }
    }
    Ok(Npz { x, y, path: path.to_owned() })
}

/// Why an array cannot be read, as words that follow its name.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("is truncated or damaged ({0})")]
    Damaged(#[from] std::io::Error),

    #[error("cannot be loaded: {0}")]
    Backend(#[from] gradkiln_backend::tch::TchError),

    #[error("{0}")]
    Because(String),
}
