//! From an image of any size to a model's input.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use gradkiln_backend::internal::{CropMode, Interpolation};
use gradkiln_backend::options;
use image::RgbImage;

use super::levels::FULL_RANGE;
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
        /// How an image of another shape is fitted.
        crop_mode: CropMode = CropMode::Center,
        /// The colour of the padding under [`CropMode::Border`].
        fill: [u8; 3] = [0; 3],
        /// The values of a 16-bit image that become black and white: see
        /// [`Photos::used_levels`](super::Photos::used_levels).
        levels: [u16; 2] = FULL_RANGE,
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
        } else if self.levels[0] >= self.levels[1] {
            format!("`levels` must rise, and {:?} does not", self.levels)
        } else {
            return Ok(());
        };
        Err(Error::BadArgument(format!("cannot resize images: {reason}")))
    }

    /// What timm's transform makes of `image`, with each of its roundings. Only the part that it
    /// keeps is resized.
    pub(super) fn apply(&self, image: &RgbImage) -> Result<Vec<u8>> {
        let whole = [image.width(), image.height()].map(f64::from);
        let kept = [self.width, self.height].map(|side| side as f64);
        let resized = self.resized(whole, kept.map(|side| (side / self.crop_fraction).floor()));
        let [(left, width), (top, height)] = [0, 1].map(|axis| {
            let scale = whole[axis] / resized[axis];
            let start = ((resized[axis] - kept[axis]) / 2.0).round_ties_even().max(0.0) * scale;
            // Rounding error must not carry the far edge out of the image.
            (start, (kept[axis] * scale).min((whole[axis] - start).next_down()))
        });
        let [shown_width, shown_height] = [0, 1].map(|axis| resized[axis].min(kept[axis]) as usize);
        let shown = self.clone().width(shown_width).height(shown_height);
        let pixels = shown.resize(image, &Region { left, top, width, height })?;
        Ok(if shown == *self { pixels } else { self.padded(&pixels, &shown) })
    }

    /// The width and height of all of the image, once it is fitted to those of the `frame`.
    fn resized(&self, whole: [f64; 2], frame: [f64; 2]) -> [f64; 2] {
        let ratios = [0, 1].map(|axis| whole[axis] / frame[axis]);
        let shrunk = |ratio: f64| whole.map(|side| (side / ratio).round_ties_even().max(1.0));
        match self.crop_mode {
            CropMode::Squash => frame,
            CropMode::Border => shrunk(ratios[0].max(ratios[1])),
            _ if frame[0] == frame[1] => {
                whole.map(|side| (frame[0] * side / whole[0].min(whole[1])).floor())
            }
            _ => shrunk(ratios[0].min(ratios[1])),
        }
    }

    /// `pixels`, which have the size of `shown`, in the middle of the fill.
    fn padded(&self, pixels: &[u8], shown: &Self) -> Vec<u8> {
        let fill = if self.channels == 1 { &[grey(self.fill)][..] } else { &self.fill };
        let mut padded = fill.repeat(self.width * self.height);
        let (left, top) = ((self.width - shown.width) / 2, (self.height - shown.height) / 2);
        let rows = padded.chunks_exact_mut(self.width * self.channels).skip(top);
        for (row, source) in rows.zip(pixels.chunks_exact(shown.width * self.channels)) {
            row[left * self.channels..][..source.len()].copy_from_slice(source);
        }
        padded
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
