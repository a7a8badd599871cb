//! The order of an epoch's examples.

use gradkiln_backend::Random;

/// Past this, a list of the examples would make memory grow with the size of a byte file.
const MAX_LISTED: usize = 1 << 20;

pub(crate) enum Order {
    Sequential,
    Listed(Vec<usize>),
    /// A Feistel network, which permutes the numbers of `2 * half_bits` bits.
    Computed {
        examples: usize,
        half_bits: u32,
        keys: [u64; 6],
    },
}

impl Order {
    pub(crate) fn shuffled(examples: usize, mut random: Random) -> Self {
        if examples <= MAX_LISTED {
            let mut list = Vec::from_iter(0..examples);
            random.shuffle(&mut list);
            return Self::Listed(list);
        }
        let keys = std::array::from_fn(|_| random.below(u32::MAX as usize) as u64);
        Self::Computed { examples, half_bits: (examples.ilog2() + 1).div_ceil(2), keys }
    }

    /// The example at `position`, which must be less than the number of examples.
    pub(crate) fn at(&self, position: usize) -> usize {
        match self {
            Self::Sequential => position,
            Self::Listed(list) => list[position],
            Self::Computed { examples, half_bits, keys } => {
                // Following a cycle until it is back in range keeps the map one-to-one.
                let mut number = permute(position as u64, *half_bits, keys);
                while number >= *examples as u64 {
                    number = permute(number, *half_bits, keys);
                }
                number as usize
            }
        }
    }
}

fn permute(number: u64, half_bits: u32, keys: &[u64]) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let (mut left, mut right) = (number >> half_bits, number & ((1 << half_bits) - 1));
    for key in keys {
        let hash = (right ^ key).wrapping_mul(GOLDEN_RATIO);
        let hash = (hash ^ (hash >> 32)).wrapping_mul(GOLDEN_RATIO);
        (left, right) = (right, left ^ (hash >> (64 - half_bits)));
    }
    (left << half_bits) | right
}
