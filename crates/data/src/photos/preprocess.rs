//! The settings of preprocessing, with the same enums as a pretrained model's configuration.

use gradkiln_backend::internal::{CropMode, Interpolation};
use gradkiln_backend::options;
use gradkiln_inputs::{bail, photos as plain};

use crate::Result;

options! {
    /// timm's evaluation transform, without its normalisation: resize, then crop the centre.
    pub struct Preprocess {
        /// The height of the result.
        height: usize = 224,
        /// The width of the result.
        width: usize = 224,
        /// 3 for RGB, or 1 for grey.
        channels: usize = 3,
        /// The fraction of the shorter side that is kept: timm's `crop_pct`.
        crop_fraction: f64 = 0.875,
        /// The filter.
        interpolation: Interpolation = Interpolation::Bicubic,
        /// How an image of another shape is fitted.
        crop_mode: CropMode = CropMode::Center,
        /// The colour of the padding under [`CropMode::Border`].
        fill: [u8; 3] = [0; 3],
        /// The values of a 16-bit image that become black and white: see
        /// [`Photos::value_range`](super::Photos::value_range).
        levels: [u16; 2] = [0, u16::MAX],
    }
}

impl Preprocess {
    pub(super) fn to_plain(&self) -> Result<plain::Preprocess> {
        let Self { height, width, channels, crop_fraction, fill, levels, .. } = *self;
        let interpolation = match self.interpolation {
            Interpolation::Nearest => plain::Interpolation::Nearest,
            Interpolation::Bilinear => plain::Interpolation::Bilinear,
            Interpolation::Bicubic => plain::Interpolation::Bicubic,
            Interpolation::Lanczos => plain::Interpolation::Lanczos,
            other => bail!("cannot resize images by {other:?}"),
        };
        let crop_mode = match self.crop_mode {
            CropMode::Squash => plain::CropMode::Squash,
            CropMode::Border => plain::CropMode::Border,
            _ => plain::CropMode::Center,
        };
        Ok(plain::Preprocess {
            height,
            width,
            channels,
            crop_fraction,
            interpolation,
            crop_mode,
            fill,
            levels,
        })
    }
}
