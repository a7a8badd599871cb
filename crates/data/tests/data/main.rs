//! Readers and loading, on files and arrays that the tests make.

mod loading;
mod readers;

use gradkiln_data::{Dataset, Draw, Images};

/// Every pixel as a byte in `[N, C, H, W]` order.
fn bytes_of(images: &Images, draw: Draw) -> Vec<u8> {
    let (pixels, _) = images.batch(&Vec::from_iter(0..images.examples()), draw).unwrap();
    Vec::try_from((pixels * 255.0).round().reshape(-1)).unwrap()
}
