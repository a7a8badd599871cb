//! Data sets that add something to each example of another.

use gradkiln_backend::Tensor;
use gradkiln_inputs::{check_indices, ensure};

use crate::samplers::relative_weights;
use crate::{Dataset, Draw, Result};

/// Two data sets side by side, such as inputs and their targets. A batch is a pair.
#[derive(Debug)]
pub struct Zipped<A, B>(A, B);

impl<A: Dataset, B: Dataset> Zipped<A, B> {
    /// Both must have the same number of examples.
    pub fn new(first: A, second: B) -> Result<Self> {
        let counts = (first.examples(), second.examples());
        ensure!(counts.0 == counts.1, "{} examples cannot be paired with {}", counts.0, counts.1);
        Ok(Self(first, second))
    }
}

impl<A: Dataset, B: Dataset> Dataset for Zipped<A, B> {
    type Batch = (A::Batch, B::Batch);

    fn examples(&self) -> usize {
        self.0.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        Ok((self.0.batch(indices, draw)?, self.1.batch(indices, draw)?))
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        self.0.prefetch(indices, draw);
        self.1.prefetch(indices, draw);
    }

    fn fingerprint(&self) -> Option<u32> {
        let parts = [self.0.fingerprint(), self.1.fingerprint()].into_iter().flatten();
        parts.reduce(|first, second| crc32c::crc32c_append(first, &second.to_le_bytes()))
    }
}

/// A weight for each example, as `f32` `[N]`. Zip it with the examples.
///
/// The weights are scaled to a mean of 1 over all examples. So `(losses * weights).mean()` gives
/// the weighted mean of an epoch, however that is cut into batches or shared among processes.
#[derive(Debug)]
pub struct ExampleWeights(Vec<f32>);

impl ExampleWeights {
    /// Each must be finite and at least 0.
    pub fn new(weights: &[f64]) -> Result<Self> {
        Ok(Self(relative_weights(weights)?.into_iter().map(|weight| weight as f32).collect()))
    }
}

impl Dataset for ExampleWeights {
    type Batch = Tensor;

    fn examples(&self) -> usize {
        self.0.len()
    }

    fn batch(&self, indices: &[usize], _draw: Draw) -> Result<Tensor> {
        check_indices(indices, self.0.len())?;
        Ok(Tensor::f_from_slice(&Vec::from_iter(indices.iter().map(|&index| self.0[index])))?)
    }

    fn fingerprint(&self) -> Option<u32> {
        Some(
            self.0
                .iter()
                .fold(0, |digest, weight| crc32c::crc32c_append(digest, &weight.to_le_bytes())),
        )
    }
}
