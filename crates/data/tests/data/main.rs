//! Data sets and loading, on files that the tests make and on the fixtures of `gradkiln-inputs`.

mod bytes;
mod kinds;
mod loading;
mod mapped;
mod mixing;
mod npz;
mod photos;
mod sampling;
mod splits;
mod streams;
mod tables;

use std::path::{Path, PathBuf};

use gradkiln_data::{Dataset, Draw, Images, Result};

/// Every pixel as a byte in `[N, C, H, W]` order.
fn bytes_of(images: &Images, draw: Draw) -> Vec<u8> {
    let (pixels, _) = images.batch(&Vec::from_iter(0..images.examples()), draw).unwrap();
    Vec::try_from((pixels * 255.0).round().reshape(-1)).unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../inputs/tests/fixtures").join(name)
}

/// Writes a file under `folder`, with the folders above it.
fn write(folder: impl AsRef<Path>, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    path
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(words), "`{words}` is not in: {message}");
}
