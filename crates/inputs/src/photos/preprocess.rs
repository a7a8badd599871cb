//! From an image of any size to a model's input.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::bit_depth::FULL_RANGE;
use crate::{Error, Result, bail};

const MAX_SIDE: usize = 4096;

/// A filter for resizing, by Pillow's name. All but the first are antialiased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each is Pillow's filter of that name")]
pub enum Interpolation {
    Nearest,
    Bilinear,
    Bicubic,
    Lanczos,
}

/// How an image of another shape is fitted, by timm's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each is timm's `crop_mode` of that name")]
pub enum CropMode {
    Center,
    Squash,
    Border,
}

/// timm's evaluation transform, without its normalisation: resize, then crop the centre.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "`gradkiln_data::photos::Preprocess` describes the same fields")]
pub struct Preprocess {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    pub crop_fraction: f64,
    pub interpolation: Interpolation,
    pub crop_mode: CropMode,
    pub fill: [u8; 3],
    pub levels: [u16; 2],
}

impl Default for Preprocess {
    fn default() -> Self {
        Self {
            height: 224,
            width: 224,
            channels: 3,
            crop_fraction: 0.875,
            interpolation: Interpolation::Bicubic,
            crop_mode: CropMode::Center,
            fill: [0; 3],
            levels: FULL_RANGE,
        }
    }
}

/// A rectangle of an image, in pixels that need not be whole.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields need no words")]
pub struct Region {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Preprocess {
    /// An error if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        let Self { height, width, channels, crop_fraction, .. } = *self;
        let reason = if [height, width].iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
            format!("each side must be from 1 to {MAX_SIDE} pixels, not {height}×{width}")
        } else if !matches!(channels, 1 | 3) {
            format!("there must be 1 or 3 channels, not {channels}")
        } else if !(0.01..=1.0).contains(&crop_fraction) {
            format!("`crop_fraction` must be from 0.01 to 1, not {crop_fraction}")
        } else if self.levels[0] >= self.levels[1] {
            format!("`levels` must rise, and {:?} does not", self.levels)
        } else {
            return Ok(());
        };
        bail!("cannot resize images: {reason}")
    }

    /// The `[H, W, C]` bytes that timm's transform makes of `image`, with each of its roundings.
    /// Only the part that it keeps is resized.
    pub fn apply(&self, image: &RgbImage) -> Result<Vec<u8>> {
        self.check()?;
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
        let shown = Self { width: shown_width, height: shown_height, ..*self };
        let pixels = shown.resize(image, Region { left, top, width, height })?;
        Ok(if shown == *self { pixels } else { self.padded(&pixels, &shown) })
    }

    /// The width and height of all of the image, once it is fitted to those of the `frame`.
    fn resized(&self, whole: [f64; 2], frame: [f64; 2]) -> [f64; 2] {
        let ratios = [0, 1].map(|axis| whole[axis] / frame[axis]);
        let shrunk = |ratio: f64| whole.map(|side| (side / ratio).round_ties_even().max(1.0));
        match self.crop_mode {
            CropMode::Squash => frame,
            CropMode::Border => shrunk(ratios[0].max(ratios[1])),
            CropMode::Center if frame[0] == frame[1] => {
                whole.map(|side| (frame[0] * side / whole[0].min(whole[1])).floor())
            }
            CropMode::Center => shrunk(ratios[0].min(ratios[1])),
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

    /// The `region` of `image` at this size, as `[H, W, C]` bytes.
    pub fn resize(&self, image: &RgbImage, region: Region) -> Result<Vec<u8>> {
        let failed = |error: &dyn std::error::Error| Error::BadArgument(error.to_string());
        let method = match self.interpolation {
            Interpolation::Nearest => ResizeAlg::Nearest,
            Interpolation::Bilinear => ResizeAlg::Convolution(FilterType::Bilinear),
            Interpolation::Bicubic => ResizeAlg::Convolution(FilterType::CatmullRom),
            Interpolation::Lanczos => ResizeAlg::Convolution(FilterType::Lanczos3),
        };
        let Region { left, top, width, height } = region;
        let options = ResizeOptions::new().resize_alg(method).crop(left, top, width, height);
        let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)
            .map_err(|error| failed(&error))?;
        let mut resized = TypedImage::new(self.width as u32, self.height as u32);
        Resizer::new().resize_typed(&source, &mut resized, &options).map_err(|e| failed(&e))?;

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
