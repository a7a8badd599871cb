//! Archives of pictures.

use std::path::Path;

use gradkiln_backend::Tensor;

use super::archive::Archive;
use super::header::{Family, Header};
use super::target::{guess_for_pixels, read_targets};
use super::{Npz, Stored};
use crate::{Result, TaskKind};

impl Npz {
    /// `x` as `[N, F]` or, if it has the shape of pictures, as `[N, C, H, W]`. Nothing is copied.
    pub fn channels_second(&self) -> Result<Tensor> {
        let x = &self.x.tensor;
        Ok(match x.size()[..] {
            [_] | [_, _, _] => x.f_unsqueeze(1)?,
            [_, (5..), _, 1..=4] => x.f_permute([0, 3, 1, 2])?,
            _ => x.shallow_clone(),
        })
    }

    /// Whether `x` is bytes in the shape of grey or coloured pictures of at least 8×8.
    pub fn holds_pixels(&self) -> bool {
        self.x.stored == Stored::Byte && is_shape_of_pictures(&self.x.tensor.size())
    }
}

fn is_shape_of_pictures(shape: &[i64]) -> bool {
    matches!(shape, [_, (8..), (8..)] | [_, (8..), (8..), 1 | 3] | [_, 1 | 3, (8..), (8..)])
}

/// Whether an archive holds pictures and their classes. Of `x` it reads only the header.
pub fn holds_labelled_images(path: &Path, task: Option<TaskKind>) -> Result<bool> {
    let mut archive = Archive::open(path)?;
    let x = archive.inputs(|mut source| Header::read(&mut source))?;
    if (x.family, x.size) != (Family::Unsigned, 1) || !is_shape_of_pictures(&x.shape) {
        return Ok(false);
    }
    let (values, is_integer) = read_targets(path, archive.targets()?.as_ref())?;
    Ok(task.unwrap_or_else(|| guess_for_pixels(&values, is_integer)) == TaskKind::Classify)
}
