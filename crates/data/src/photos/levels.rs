//! 16-bit images, of whose range a microscope or a thermal camera may use a thousandth.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use image::DynamicImage;

use super::decode::decode_exactly;

pub(super) const FULL_RANGE: [u16; 2] = [0, u16::MAX];

/// Only PNG has 16 bits here, and its header says so.
fn is_deep_file(path: &Path) -> bool {
    let mut start = [0; 25];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && start.starts_with(b"\x89PNG") && start[24] == 16
}

pub(super) fn is_deep(image: &DynamicImage) -> bool {
    image.color().bytes_per_pixel() == 2 * image.color().channel_count()
}

/// The darkest and brightest values of a 16-bit picture file, but for a few hot or dead pixels.
pub(super) fn of_file(path: &Path) -> Option<[u16; 2]> {
    let image = is_deep_file(path).then(|| decode_exactly(path).ok())??;
    let mut values = image.into_rgb16().into_raw();
    let (last, spare) = (values.len() - 1, values.len() / 1000);
    let mut at = |rank| *values.select_nth_unstable(rank).1;
    // On a plain ground, those few pixels are the picture.
    Some([at(spare), at(last - spare)])
        .filter(|[low, high]| low < high)
        .or_else(|| Some([at(0), at(last)]))
}

/// The range that nearly all of the images keep to, unless that is most of the full one.
pub(super) fn shared(of_files: &[[u16; 2]]) -> [u16; 2] {
    let sorted = |end: usize| {
        let mut values = Vec::from_iter(of_files.iter().map(|levels| levels[end]));
        values.sort_unstable();
        values
    };
    let spare = of_files.len() / 20;
    match (sorted(0).get(spare), sorted(1).iter().nth_back(spare)) {
        (Some(&low), Some(&high)) if low < high && high - low < u16::MAX / 2 => [low, high],
        _ => FULL_RANGE,
    }
}

/// Spreads the `levels` of a 16-bit image over its full range.
pub(super) fn stretched(image: DynamicImage, levels @ [low, high]: [u16; 2]) -> DynamicImage {
    if levels == FULL_RANGE || !is_deep(&image) {
        return image;
    }
    let mut image = image.into_rgba16();
    for value in image.pixels_mut().flat_map(|pixel| &mut pixel.0[..3]) {
        let above = u32::from((*value).clamp(low, high) - low);
        *value = (above * u32::from(u16::MAX) / u32::from(high - low)) as u16;
    }
    image.into()
}
