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

use std::path::{Path, PathBuf};

use derive_more::Deref;
use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_inputs::npz::{self as plain, Archive, ArrayReader, ChannelAxis};
pub use gradkiln_inputs::npz::{Problem, Stored};
use gradkiln_inputs::{TaskKind, bail, ensure};
use num_traits::NumCast;

use crate::{Error, Result};

/// The values of `x` that are held as `f64` at one time.
const BLOCK_VALUES: i64 = 1 << 22;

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
    /// What the file stored, which makes the tensor `u8`, `i64` or `f32`. A `float64` `y` stays `f64`.
    pub stored: Stored,
}

/// Reads `x`, and `y` if it is there. Their names may be capitals, and other arrays are not opened.
pub fn read(path: impl AsRef<Path>) -> Result<Npz> {
    read_both(path.as_ref(), false)
}

/// As [`read`], but a `float64` `x` stays `f64`. Narrowing would merge values such as 1e9 and 1e9 + 1.
pub fn read_exact(path: impl AsRef<Path>) -> Result<Npz> {
    read_both(path.as_ref(), true)
}

/// Whether an archive holds images and their classes. Of `x` it reads only the header.
#[doc(hidden)]
pub fn holds_labelled_images(path: &Path) -> Result<bool> {
    let mut archive = Archive::open(path)?;
    let x = archive.inputs()?.header;
    if !x.stored.holds_pixels(&x.shape) {
        return Ok(false);
    }
    let target = plain_target(path, read_y(&mut archive)?.as_ref())?;
    Ok(target.task_for_images() == TaskKind::Classify)
}

fn read_both(path: &Path, keeps_f64: bool) -> Result<Npz> {
    let mut archive = Archive::open(path)?;
    let x = read_array(archive.inputs()?, keeps_f64)?;
    let y = read_y(&mut archive)?;
    if let Some(y) = &y {
        let (x, y) = (x.tensor.size(), y.tensor.size());
        ensure!(
            x[0] == y[0],
            path,
            "`x` of shape {x:?} and `y` of shape {y:?} must have the same number of rows"
        );
    }
    Ok(Npz { x, y, path: path.to_owned() })
}

/// `y` keeps `float64`, since narrowing could merge its values.
fn read_y(archive: &mut Archive) -> Result<Option<Array>> {
    archive.array("y")?.map(|reader| read_array(reader, true)).transpose()
}

fn read_array(reader: ArrayReader, keeps_f64: bool) -> Result<Array> {
    let header = reader.header.clone();
    let values = match header.stored {
        Stored::Byte => read_values::<u8>(reader)?,
        Stored::Integer => read_values::<i64>(reader)?,
        _ if keeps_f64 && header.is_f64() => read_values::<f64>(reader)?,
        _ => read_values::<f32>(reader)?,
    };
    let mut shape = Vec::from_iter(header.shape.iter().map(|&side| side as i64));
    let mut axes = Vec::from_iter(0..shape.len() as i64);
    if header.is_column_major {
        shape.reverse();
        axes.reverse();
    }
    let tensor = values.f_view(&shape[..])?.f_permute(axes)?.f_contiguous()?;
    Ok(Array { tensor, stored: header.stored })
}

fn read_values<T: Element + NumCast>(reader: ArrayReader) -> Result<Tensor> {
    // Its pages are taken as they are written, so a header that claims too much costs no memory.
    let tensor = Tensor::f_empty([reader.len_as::<T>()? as i64], (T::KIND, Device::Cpu))?;
    let mut done = 0;
    reader.for_each_block(|block: &[T]| {
        tensor.f_narrow(0, done, block.len() as i64)?.f_copy_(&Tensor::f_from_slice(block)?)?;
        done += block.len() as i64;
        Ok::<_, Error>(())
    })?;
    Ok(tensor)
}

fn plain_target<'a>(path: &'a Path, y: Option<&Array>) -> Result<plain::Target<'a>> {
    let Some(Array { tensor, stored }) = y else { bail!(path, "it has no array named `y`") };
    Ok(match tensor.f_kind()? {
        Kind::Uint8 => plain::Target::new::<u8>(path, tensor.try_into()?, *stored)?,
        Kind::Float => plain::Target::new::<f32>(path, tensor.try_into()?, *stored)?,
        _ => plain::Target::new::<f64>(path, tensor.try_into()?, *stored)?,
    })
}

impl Npz {
    /// Reads `y` of the shape `[N]` or `[N, 1]`. Of a one-hot row it takes the index of the 1.
    pub fn target(&self) -> Result<Target<'_>> {
        Ok(Target(plain_target(&self.path, self.y.as_ref())?, self))
    }

    /// `x` as `[N, F]` or, if it has the shape of images, as `[N, C, H, W]`. Nothing is copied.
    pub fn channels_first(&self) -> Result<Tensor> {
        let x = &self.x.tensor;
        Ok(match ChannelAxis::of(&self.shape()) {
            ChannelAxis::Absent => x.f_unsqueeze(1)?,
            ChannelAxis::Last => x.f_permute([0, 3, 1, 2])?,
            ChannelAxis::First => x.shallow_clone(),
        })
    }

    /// Whether `x` is bytes in the shape of grey or colour images of at least 8×8.
    pub fn holds_pixels(&self) -> bool {
        self.x.stored.holds_pixels(&self.shape())
    }

    fn shape(&self) -> Vec<usize> {
        self.x.tensor.size().into_iter().map(|side| side as usize).collect()
    }
}

/// An archive's `y`, as one number for each example. It has the methods of the type that it wraps.
#[derive(Clone, Debug, Deref)]
pub struct Target<'a>(#[deref] plain::Target<'a>, &'a Npz);

impl Target<'_> {
    /// The classes in ascending order, or none for regression.
    pub fn classes(&self, task: Option<TaskKind>) -> Result<Vec<String>> {
        Ok(self.problem(task)?.classes)
    }

    /// Examines `y` beside `x`, and guesses the `task` if none is given.
    pub fn problem(&self, task: Option<TaskKind>) -> Result<Problem> {
        let Self(target, archive) = self;
        let task = task.or_else(|| archive.holds_pixels().then(|| target.task_for_images()));
        let rows = target.values().len() as i64;
        let x = archive.x.tensor.f_reshape([rows, -1])?;
        let columns = |block: Tensor| -> Result<Vec<f64>> {
            Ok(block.f_to_kind(Kind::Double)?.f_transpose(0, 1)?.f_reshape(-1)?.try_into()?)
        };
        let blocks = x.f_split((BLOCK_VALUES / rows).max(1), 1)?.into_iter().map(columns);
        target.problem(task, blocks)
    }
}
