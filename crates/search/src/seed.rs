//! Each generator is seeded anew, so a resumed study draws what an uninterrupted one would.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

pub(crate) type Generator = ChaCha8Rng;

/// The generator for one `purpose` in the `index`th trial, or tree.
pub(crate) fn generator(seed: u64, index: usize, purpose: &str) -> Generator {
    let mut key = [0; 32];
    for (bytes, word) in key.chunks_mut(8).zip([seed, index as u64, fnv1a(purpose)]) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    Generator::from_seed(key)
}

/// The standard library's hash may change between releases of Rust, and this one does not.
fn fnv1a(text: &str) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}
