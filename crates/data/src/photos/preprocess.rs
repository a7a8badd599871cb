//! From an image of any size to a model's input.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use gradkiln_backend::internal::Interpolation;
use gradkiln_backend::options;
use image::RgbImage;

use crate::{Error, Result};

const LONGEST_SIDE: usize = 4096;

options! {
    /// timm's evaluation transform, less its normalisation: resize, then cut out the centre.
    pub struct Preprocess {
        /// The height of the result.
        height: usize = 224,
        /// The width of the result.
        width: usize = 224,
        /// 3 for RGB, or 1 for grey.
        channels: usize = 3,
        /// The share of the shorter side that is kept: timm's `crop_pct`.
        crop_fraction: f64 = 0.875,
        /// The filter.
        interpolation: Interpolation = Interpolation::Bicubic,
    }
}

/// A rectangle of an image, in pixels that need not be whole.
pub(super) struct Region {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

impl Preprocess {
    pub(super) fn check(&self) -> Result<()> {
        let Self { height, width, channels, crop_fraction, .. } = *self;
        let reason = if [height, width].iter().any(|side| !(1..=LONGEST_SIDE).contains(side)) {
            format!("each side must be from 1 to {LONGEST_SIDE} pixels, not {height}×{width}")
        } else if !matches!(channels, 1 | 3) {
            format!("there must be 1 or 3 channels, not {channels}")
        } else if !(0.01..=1.0).contains(&crop_fraction) {
            format!("`crop_fraction` must be from 0.01 to 1, not {crop_fraction}")
        } else {
            return Ok(());
        };
        Err(Error::BadArgument(format!("cannot resize images: {reason}")))
    }

    /// What timm's crop shows of `image`, with each of its roundings. Only this part is resized.
    pub(super) fn centre(&self, image: &RgbImage) -> Region {
        let whole = [image.width(), image.height()].map(f64::from);
        let kept = [self.width, self.height].map(|side| side as f64);
        let least = kept.map(|side| (side / self.crop_fraction).floor());
        let [(left, width), (top, height)] = [0, 1].map(|axis| {
            let resized = if least[0] == least[1] {
                (least[0] * whole[axis] / whole[0].min(whole[1])).floor()
            } else {
                (whole[axis] / (whole[0] / least[0]).min(whole[1] / least[1])).round_ties_even()
            };
            let scale = whole[axis] / resized;
            let start = ((resized - kept[axis]) / 2.0).round_ties_even() * scale;
            // Rounding error must not carry the far edge out of the image.
            (start, (kept[axis] * scale).min((whole[axis] - start).next_down()))
        });
        Region { left, top, width, height }
    }

    /// The `region` of `image` at this size, as rows of pixels with adjacent channels.
    pub(super) fn resize(&self, image: &RgbImage, region: &Region) -> Result<Vec<u8>> {
        let failed = |error: &dyn std::error::Error| Error::Other(error.to_string().into());
        let method = match self.interpolation {
            Interpolation::Nearest => ResizeAlg::Nearest,
            Interpolation::Bilinear => ResizeAlg::Convolution(FilterType::Bilinear),
            Interpolation::Bicubic => ResizeAlg::Convolution(FilterType::CatmullRom),
            Interpolation::Lanczos => ResizeAlg::Convolution(FilterType::Lanczos3),
            other => return Err(Error::BadArgument(format!("cannot resize images by {other:?}"))),
        };
        let options = ResizeOptions::new().resize_alg(method).crop(
            region.left,
            region.top,
            region.width,
            region.height,
        );
        let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)
            .map_err(|error| failed(&error))?;
        let mut resized = TypedImage::new(self.width as u32, self.height as u32);
        Resizer::new()
            .resize_typed(&source, &mut resized, &options)
            .map_err(|error| failed(&error))?;

        let pixels = resized.pixels().iter().map(|pixel| pixel.0);
        Ok(match self.channels {
            1 => pixels.map(grey).collect(),
            _ => pixels.collect::<Vec<_>>().into_flattened(),
        })
    }
}

/// The luma of ITU-R BT.601, which Pillow uses too.
fn grey(pixel: [u8; 3]) -> u8 {
    let [red, green, blue] = pixel.map(u32::from);
    ((299 * red + 587 * green + 114 * blue + 500) / 1000) as u8
}
