//! The readers and encodings, on files that the tests or `fixtures/make_fixtures.py` make.

mod columns;
mod dates;
mod encodings;
mod folders;
mod formats;
mod fuzzing;
mod guesses;
mod images;
mod indexed;
mod npz;
mod photos;
mod tables;
mod texts;

use std::path::{Path, PathBuf};

use gradkiln_inputs::Result;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

/// A random stream for one purpose and two numbers.
struct Random(ChaCha8Rng);

impl Random {
    fn new(purpose: &str, first: u64, second: u64) -> Self {
        let words = [0, crc32c::crc32c(purpose.as_bytes()).into(), first, second];
        Self(ChaCha8Rng::from_seed(words.map(u64::to_le_bytes).as_flattened().try_into().unwrap()))
    }

    fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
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
