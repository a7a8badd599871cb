//! Finding the passages of a file's tail in the rest of it, as when one text was added twice.

use super::Windows;
use crate::Result;

/// Shorter passages recur in any text.
const PASSAGE: usize = 64;
/// A larger file would take longer to search than to train on.
const MAX_BYTES: u64 = 1 << 30;
const MAX_PASSAGES: u64 = 1 << 20;
const BYTES_PER_READ: usize = 1 << 20;
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
const FILTER_BITS: u32 = 23;

impl Windows {
    /// The windows that could show a model a passage of `held_out`, for [`without`](Self::without).
    ///
    /// A passage is 64 bytes. A file of over 1 GiB is not searched.
    pub fn duplicates_of(&self, held_out: &Self) -> Result<Vec<usize>> {
        let mut windows = Vec::new();
        if self.bytes() > MAX_BYTES {
            return Ok(windows);
        }
        let passages = held_out.passage_hashes()?;
        let slot = |hash: u64| (hash >> (64 - FILTER_BITS)) as usize;
        let mut filter = vec![0_u8; 1 << (FILTER_BITS - 3)];
        passages.iter().for_each(|&hash| filter[slot(hash) / 8] |= 1 << (slot(hash) % 8));
        let is_held_out = |hash| {
            filter[slot(hash) / 8] >> (slot(hash) % 8) & 1 == 1
                && passages.binary_search(&hash).is_ok()
        };

        let oldest = BASE.wrapping_pow(PASSAGE as u32);
        for start in (0..self.bytes()).step_by(BYTES_PER_READ) {
            let mut bytes =
                vec![0; (BYTES_PER_READ + PASSAGE - 1).min((self.bytes() - start) as usize)];
            self.read_at(self.span.start + start, &mut bytes)?;
            let mut rolling = hash(&bytes[..bytes.len().min(PASSAGE - 1)]);
            for (passage, at) in bytes.array_windows::<PASSAGE>().zip(start..) {
                rolling = roll(rolling, passage[PASSAGE - 1]);
                if is_held_out(rolling) {
                    self.add_windows_over(at, &mut windows);
                }
                rolling = rolling.wrapping_sub(u64::from(passage[0]).wrapping_mul(oldest));
            }
        }
        Ok(windows)
    }

    /// Those that reach the passage at `start`, at any epoch's offset.
    fn add_windows_over(&self, start: u64, windows: &mut Vec<usize>) {
        let first = start.saturating_sub(self.left_out() + 1) / self.context;
        let last = ((start + PASSAGE as u64 - 1) / self.context).min(self.windows() - 1);
        let next = windows.last().map_or(0, |latest| latest + 1);
        windows.extend((first as usize).max(next)..=last as usize);
    }

    /// In ascending order. A ruled line or a run of spaces is no passage.
    fn passage_hashes(&self) -> Result<Vec<u64>> {
        let mut bytes = vec![0; self.bytes().min(MAX_PASSAGES * PASSAGE as u64) as usize];
        self.read_at(self.span.start, &mut bytes)?;
        let is_varied = |passage: &&[u8]| passage.chunk_by(u8::eq).count() > PASSAGE / 2;
        let mut hashes = Vec::from_iter(bytes.chunks_exact(PASSAGE).filter(is_varied).map(hash));
        hashes.sort_unstable();
        Ok(hashes)
    }
}

fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().copied().fold(0, roll)
}

fn roll(hash: u64, byte: u8) -> u64 {
    hash.wrapping_add(byte.into()).wrapping_mul(BASE)
}
