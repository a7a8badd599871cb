//! Small image files for reports.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, RgbImage};

use super::preprocess::{Preprocess, Region};
use crate::{Error, Result, bail, ensure};

/// The whole of `image`, as a JPEG file with no side longer than `side`.
pub fn jpeg_thumbnail(image: &RgbImage, side: usize) -> Result<Vec<u8>> {
    let square = Preprocess { height: side, width: side, ..Preprocess::default() };
    square.check()?;
    let (width, height) = (f64::from(image.width()), f64::from(image.height()));
    let scale = (side as f64 / width.max(height)).min(1.0);
    let shrink = |side: f64| (side * scale).round().max(1.0) as usize;
    let size = Preprocess { height: shrink(height), width: shrink(width), ..square };
    let pixels = size.resize(image, Region { left: 0.0, top: 0.0, width, height })?;

    let mut file = Vec::new();
    encode(JpegEncoder::new_with_quality(&mut file, 80), &pixels, [size.height, size.width, 3])?;
    Ok(file)
}

/// A PNG file of `pixels`, which have this `size`: height, width and channels.
pub fn png_file(pixels: &[u8], size: [usize; 3]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode(PngEncoder::new(&mut file), pixels, size)?;
    Ok(file)
}

fn encode(encoder: impl ImageEncoder, pixels: &[u8], size: [usize; 3]) -> Result<()> {
    let [height, width, channels] = size;
    ensure!(
        pixels.len() == size.iter().product::<usize>(),
        "the pixels are not of the size {size:?}"
    );
    let colour = match channels {
        1 => ExtendedColorType::L8,
        2 => ExtendedColorType::La8,
        3 => ExtendedColorType::Rgb8,
        4 => ExtendedColorType::Rgba8,
        _ => bail!("no picture can show {channels} channels"),
    };
    let written = encoder.write_image(pixels, width as u32, height as u32, colour);
    written.map_err(|error| Error::BadArgument(error.to_string()))
}
