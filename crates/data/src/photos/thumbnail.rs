//! Small pictures for reports.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, RgbImage};

use super::Preprocess;
use super::preprocess::Region;
use crate::{Error, Result};

/// The whole of `image`, as a JPEG file with no side longer than `side`.
pub(super) fn of_image(image: &RgbImage, side: usize) -> Result<Vec<u8>> {
    Preprocess::default().height(side).width(side).check()?;
    let (width, height) = (f64::from(image.width()), f64::from(image.height()));
    let scale = (side as f64 / width.max(height)).min(1.0);
    let shrink = |side: f64| (side * scale).round().max(1.0) as usize;
    let size = Preprocess::default().height(shrink(height)).width(shrink(width));
    let pixels = size.resize(image, &Region { left: 0.0, top: 0.0, width, height })?;

    let mut file = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut file, 80);
    encode(encoder, &pixels, [size.height, size.width, size.channels])?;
    Ok(file)
}

/// A PNG file of `pixels`, which have these `sides`: height, width and channels.
pub(crate) fn encode_png(pixels: &[u8], sides: [usize; 3]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode(PngEncoder::new(&mut file), pixels, sides)?;
    Ok(file)
}

fn encode(
    encoder: impl ImageEncoder,
    pixels: &[u8],
    [height, width, channels]: [usize; 3],
) -> Result<()> {
    let colour = match channels {
        1 => ExtendedColorType::L8,
        2 => ExtendedColorType::La8,
        3 => ExtendedColorType::Rgb8,
        4 => ExtendedColorType::Rgba8,
        _ => return Err(Error::BadArgument(format!("no picture can show {channels} channels"))),
    };
    let written = encoder.write_image(pixels, width as u32, height as u32, colour);
    written.map_err(|error| Error::Other(error.into()))
}
