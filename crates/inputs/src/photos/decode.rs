//! From a file to upright 8-bit RGB.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};

use super::bit_depth::{is_16_bit, is_16_bit_file, levels_of, stretched};
use crate::{Error, Result, ensure};

/// Each worker holds a whole image, and a small file can unpack to any size.
const MAX_PIXELS: u64 = 120_000_000;
const MAX_FILE_BYTES: u64 = 512 << 20;

/// The format that a file's first bytes show, if it is one that we decode.
pub(super) fn format_of(start: &[u8]) -> Option<ImageFormat> {
    image::guess_format(start).ok().filter(|format| match format {
        // Text can start with `BM` too, but has no zeros where a bitmap states its header's size.
        ImageFormat::Bmp => start.get(15..18) == Some(&[0; 3]),
        other => matches!(other, ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::WebP),
    })
}

/// A file as upright 8-bit RGB. `levels` are the values of a 16-bit image that become black and white.
pub fn decode(path: &Path, levels: [u16; 2]) -> Result<RgbImage> {
    decode_raw(path).map(|image| to_rgb(image, levels))
}

/// As [`decode`], for a file in memory.
pub fn decode_in_memory(bytes: &[u8], levels: [u16; 2]) -> Result<RgbImage> {
    decode_guarded(bytes).map(|image| to_rgb(image, levels)).map_err(Error::BadArgument)
}

fn to_rgb(image: DynamicImage, levels: [u16; 2]) -> RgbImage {
    let image = stretched(image, levels);
    if image.color().has_alpha() { on_white(image) } else { image.into_rgb8() }
}

/// Decodes a file, only to see that it is not broken.
pub fn check_file(path: &Path) -> Result<()> {
    decode_raw(path).map(drop)
}

/// The darkest and brightest values of a file, if it is a 16-bit image.
pub fn levels_of_file(path: &Path) -> Option<[u16; 2]> {
    is_16_bit_file(path).then(|| decode_raw(path).ok().map(levels_of))?
}

/// A hash that duplicate images share, whatever their file format. `None` for a broken file.
pub fn pixel_hash(path: &Path) -> Option<u64> {
    let (image, mut hasher) = (decode_raw(path).ok()?, DefaultHasher::new());
    image.width().hash(&mut hasher);
    // One image may be saved with a palette, as grey or as RGB.
    let bytes = if is_16_bit(&image) { image.into_bytes() } else { image.into_rgba8().into_raw() };
    bytes.hash(&mut hasher);
    Some(hasher.finish())
}

/// Upright, in the file's own depth and channels.
fn decode_raw(path: &Path) -> Result<DynamicImage> {
    let length = fs::metadata(path).map_err(Error::unreadable(path))?.len();
    ensure!(length <= MAX_FILE_BYTES, path, "the file is past the limit of 512 MiB for an image");
    let bytes = fs::read(path).map_err(Error::unreadable(path))?;
    decode_guarded(&bytes).map_err(|reason| Error::bad_file(path, reason))
}

fn decode_guarded(bytes: &[u8]) -> Result<DynamicImage, String> {
    std::panic::catch_unwind(|| decode_bytes(bytes))
        .unwrap_or_else(|_| Err("the image is broken: its decoder failed".into()))
}

fn decode_bytes(bytes: &[u8]) -> Result<DynamicImage, String> {
    let broken = |error: ImageError| format!("the image is broken: {}", error.to_string().trim());
    let format = format_of(bytes).ok_or("this is not a JPEG, PNG, WebP or BMP image")?;
    if format == ImageFormat::Jpeg && !has_jpeg_end_marker(bytes) {
        return Err("the image is truncated: it ends too early".into());
    }
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(broken)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "it has {width}×{height} pixels, and the limits are 1 and 120 million"
        ));
    }
    // Viewers show an image whose metadata is damaged, so that is no error.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(broken)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The decoder fills a truncated JPEG with grey, and reports nothing.
fn has_jpeg_end_marker(bytes: &[u8]) -> bool {
    // Segments are skipped whole, as an embedded thumbnail has an end marker of its own.
    let mut rest = bytes;
    loop {
        let skipped = match *rest {
            [0xff, 0xda, ..] => return rest.array_windows().any(|pair| *pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] => {
                2 + usize::from(u16::from_be_bytes([high, low]))
            }
            [_, ..] => 1,
            [] => return false,
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
}

/// Dropping alpha instead would turn a black drawing on a transparent background into a black square.
fn on_white(image: DynamicImage) -> RgbImage {
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| (255 - ((255 - value) * alpha + 127) / 255) as u8).into()
    })
}
