use gradkiln_backend::internal::tensor_bytes;
use gradkiln_backend::{Device, GradMode, Kind, Tensor};
use gradkiln_data::inputs::photos::png_file;

use crate::{Error, Result};

/// Past this a browser, or TensorBoard, chokes.
const MAX_PIXELS: i64 = 1 << 24;

/// What a task gave to [`Context::log_image`](crate::Context::log_image).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Picture {
    /// Its name with the stage in front, such as `val/samples`.
    pub name: String,
    /// The number of optimizer steps so far.
    pub step: u64,
    /// Its height, width and channels.
    pub size: [usize; 3],
    /// A PNG file.
    pub png: Vec<u8>,
}

/// The images as `[N, C, H, W]`, if they can be shown.
pub(crate) fn as_batch(name: &str, images: &Tensor) -> Result<Tensor> {
    let shape = images.size();
    let full = [&vec![1; 4_usize.saturating_sub(shape.len())], &shape[..]].concat();
    let reason = match full[..] {
        _ if !images.is_floating_point() => "its pixels must be floats from 0 to 1".into(),
        [count, 1 | 3 | 4, height, width]
            if shape.len() >= 2 && (1..=MAX_PIXELS).contains(&(count * height * width)) =>
        {
            return Ok(images.f_detach()?.f_reshape(full)?);
        }
        _ => format!(
            "an image is [H, W], [C, H, W] or [N, C, H, W], with 1, 3 or 4 channels and at most {MAX_PIXELS} pixels, not {shape:?}"
        ),
    };
    Err(Error::BadLog { name: name.into(), reason })
}

impl Picture {
    /// Lays the `images` out in a grid that is about square, with a line between them.
    pub(crate) fn new(name: String, step: u64, images: &Tensor) -> Result<Self> {
        let (_no_grad, (count, channels, height, width)) = (GradMode::set(false), images.size4()?);
        let (columns, gap) = ((count as f64).sqrt().ceil() as i64, i64::from(count > 1));
        let rows = (count + columns - 1) / columns;
        let levels =
            images.f_to_device(Device::Cpu)?.f_to_kind(Kind::Float)?.f_nan_to_num(0.0, 1.0, 0.0)?;
        let levels = levels.f_clamp(0, 1)?.f_mul_scalar(255)?.f_round()?.f_to_kind(Kind::Uint8)?;
        let tiles = levels.f_constant_pad_nd([0, gap, 0, gap, 0, 0, 0, rows * columns - count])?;
        let (height, width) = (height + gap, width + gap);
        let grid = tiles
            .f_reshape([rows, columns, channels, height, width])?
            .f_permute([0, 3, 1, 4, 2])?;
        let grid = grid.f_reshape([rows * height, columns * width, channels])?;
        let size = [rows * height, columns * width, channels].map(|side| side as usize);
        let png = png_file(&tensor_bytes(&grid)?, size).map_err(gradkiln_data::Error::from)?;
        Ok(Self { name, step, size, png })
    }
}
