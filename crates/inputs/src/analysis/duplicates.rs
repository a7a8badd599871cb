//! Telling duplicate rows from rows that are equal by chance.

use std::collections::HashSet;

/// With fewer different rows, each is a case that training has to see.
const MIN_DISTINCT_ROWS: usize = 30;

/// Once the rows fill this fraction of their columns' likely combinations, equal ones are chance, and
/// new data will have them too. The columns of one one-hot row come to more than 1/e.
const SATURATION: f64 = 0.3;

pub(super) struct DuplicateFinder {
    /// A hash of each row's inputs so far.
    keys: Vec<u64>,
    /// The sum over the columns.
    entropy: f64,
    /// Whether a column has fractions or free text, which are never equal by chance.
    is_fine_grained: bool,
}

impl DuplicateFinder {
    pub(super) fn new(rows: usize) -> Self {
        Self { keys: vec![0; rows], entropy: 0.0, is_fine_grained: false }
    }

    pub(super) fn add(&mut self, values: &[f64], sample: &[f64]) {
        for (key, value) in self.keys.iter_mut().zip(values) {
            // Adding zero turns -0 into 0.
            let product = u128::from(*key ^ (value + 0.0).to_bits() ^ 1) * 0x9e37_79b9_7f4a_7c15;
            *key = (product >> 64) as u64 ^ product as u64;
        }
        self.is_fine_grained |= sample.iter().any(|value| value.fract().abs() > 0.0);
        if !self.is_fine_grained {
            let mut sorted = Vec::from_iter(sample.iter().map(|value| value.to_bits()));
            sorted.sort_unstable();
            let frequencies =
                sorted.chunk_by(u64::eq).map(|run| run.len() as f64 / sample.len() as f64);
            self.entropy -= frequencies.map(|p| p * p.ln()).sum::<f64>();
        }
    }

    pub(super) fn add_text(&mut self, codes: &[f64]) {
        self.is_fine_grained = true;
        self.add(codes, &[]);
    }

    pub(super) fn keys(self) -> Option<Vec<u64>> {
        let distinct = HashSet::<_>::from_iter(&self.keys).len();
        let is_chance = !self.is_fine_grained && distinct as f64 >= SATURATION * self.entropy.exp();
        let has_duplicates = (MIN_DISTINCT_ROWS..self.keys.len()).contains(&distinct);
        (has_duplicates && !is_chance).then_some(self.keys)
    }
}
