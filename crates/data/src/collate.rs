//! Batches of examples that are not rows of one tensor.

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_inputs::{bail, check_indices};

use crate::{Batch, Dataset, Draw, Result};

/// Examples of any type, with the function that makes a batch of some: PyTorch's `collate_fn`.
pub struct Collated<E, F> {
    examples: Vec<E>,
    collate: F,
}

gradkiln_backend::debug_fields!([E, F] Collated<E, F> {});

impl<E, B, F: Fn(&[&E], Draw) -> Result<B>> Collated<E, F> {
    /// Anything random in `collate` comes from its `Draw`, which differs from batch to batch.
    pub fn new(examples: Vec<E>, collate: F) -> Self {
        Self { examples, collate }
    }
}

impl<E: Send, B: Batch, F: Fn(&[&E], Draw) -> Result<B> + Send> Dataset for Collated<E, F> {
    type Batch = B;

    fn examples(&self) -> usize {
        self.examples.len()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<B> {
        check_indices(indices, self.examples.len())?;
        let draw = draw.of_batch(indices.first().copied().unwrap_or(0));
        (self.collate)(&Vec::from_iter(indices.iter().map(|&index| &self.examples[index])), draw)
    }
}

/// Sequences of unequal lengths as one batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Padded {
    /// `[N, T, ..]`, with `T` the longest length.
    pub values: Tensor,
    /// The length of each sequence.
    pub lengths: Vec<i64>,
    counts_positions: bool,
}

impl Padded {
    /// Fills the end of each sequence `[length, ..]` with `padding`.
    pub fn new(
        sequences: impl IntoIterator<Item = Tensor>,
        padding: impl Into<f64>,
    ) -> Result<Self> {
        let (sequences, mut lengths) = (Vec::from_iter(sequences), Vec::new());
        for sequence in &sequences {
            let Some(&length) = sequence.size().first() else {
                bail!("a sequence needs a dimension")
            };
            lengths.push(length);
        }
        let values = Tensor::f_pad_sequence(&sequences, true, padding.into(), "right")?;
        Ok(Self { values, lengths, counts_positions: false })
    }

    /// Says that the loss is a mean over positions and not over sequences, which sets the batch's
    /// [`weight`](Batch::weight). In a tuple, the first part's counts.
    #[must_use]
    pub fn per_position(self) -> Self {
        Self { counts_positions: true, ..self }
    }

    /// `[N, T]`, true wherever there is no padding.
    pub fn mask(&self) -> Tensor {
        let positions = Tensor::arange(self.values.size()[1], (Kind::Int64, Device::Cpu));
        positions
            .lt_tensor(&Tensor::from_slice(&self.lengths).unsqueeze(1))
            .to_device(self.values.device())
    }
}

impl Batch for Padded {
    fn examples(&self) -> usize {
        self.lengths.len()
    }

    fn weight(&self) -> usize {
        if self.counts_positions {
            self.lengths.iter().sum::<i64>() as usize
        } else {
            self.lengths.len()
        }
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        visit(&mut self.values);
    }
}
