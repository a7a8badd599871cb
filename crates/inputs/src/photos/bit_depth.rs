//! 16-bit images, of whose range a microscope or a thermal camera may use a thousandth.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use image::DynamicImage;

pub(super) const FULL_RANGE: [u16; 2] = [0, u16::MAX];

/// Only PNG has 16 bits here, and its header says so.
pub(super) fn is_16_bit_file(path: &Path) -> bool {
    let mut start = [0; 25];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && start.starts_with(b"\x89PNG") && start[24] == 16
}

pub(super) fn is_16_bit(image: &DynamicImage) -> bool {
    image.color().bytes_per_pixel() == 2 * image.color().channel_count()
}

/// The darkest and brightest values of an image, but for a few hot or dead pixels.
pub(super) fn levels_of(image: DynamicImage) -> [u16; 2] {
    let mut values = image.into_rgb16().into_raw();
    let (last, outliers) = (values.len() - 1, values.len() / 1000);
    let mut at = |rank| *values.select_nth_unstable(rank).1;
    // On a plain background, those few pixels are the subject.
    let (low, high) = (at(outliers), at(last - outliers));
    if low < high { [low, high] } else { [at(0), at(last)] }
}

/// The range that holds nearly all of these levels of 16-bit files, unless that is most of the full one.
pub fn shared_levels(of_files: &[[u16; 2]]) -> [u16; 2] {
    let sorted = |end: usize| {
        let mut values = Vec::from_iter(of_files.iter().map(|levels| levels[end]));
        values.sort_unstable();
        values
    };
    let outliers = of_files.len() / 20;
    match (sorted(0).get(outliers), sorted(1).iter().nth_back(outliers)) {
        (Some(&low), Some(&high)) if low < high && high - low < u16::MAX / 2 => [low, high],
        _ => FULL_RANGE,
    }
}

/// Spreads the `levels` of a 16-bit image over its full range.
pub(super) fn stretched(image: DynamicImage, levels @ [low, high]: [u16; 2]) -> DynamicImage {
    if levels == FULL_RANGE || !is_16_bit(&image) {
        return image;
    }
    let mut image = image.into_rgba16();
    for value in image.pixels_mut().flat_map(|pixel| &mut pixel.0[..3]) {
        let above = u32::from((*value).clamp(low, high) - low);
        *value = (above * u32::from(u16::MAX) / u32::from(high - low)) as u16;
    }
    image.into()
}
