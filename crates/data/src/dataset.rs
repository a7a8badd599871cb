use gradkiln_backend::{Device, Random};

use crate::{Batch, Result};

/// Numbered examples that can be gathered into a batch in any order.
///
/// A batch must follow from its arguments alone. That lets a run resume in mid-epoch.
pub trait Dataset: Send {
    /// What it gathers. Its tensors may be on any device.
    type Batch: Batch;

    /// The number of examples.
    fn examples(&self) -> usize;

    /// The examples at `indices`, in that order. Anything random comes from `draw`.
    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch>;

    /// A hint that `batch` is about to be called with these arguments, so that slow work can start
    /// in the background. The call may never come, and its result must not depend on the hint.
    fn prefetch(&self, _indices: &[usize], _draw: Draw) {}

    /// A data set with the same batches that lives on a GPU, if this one can and there is room.
    fn to_device(&self, _device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        Ok(None)
    }

    /// A digest of the contents, by which a resumed run notices other data.
    fn fingerprint(&self) -> Option<u32> {
        None
    }
}

impl<D: Dataset + ?Sized> Dataset for Box<D> {
    type Batch = D::Batch;

    fn examples(&self) -> usize {
        D::examples(self)
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        D::batch(self, indices, draw)
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        D::prefetch(self, indices, draw);
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        D::to_device(self, device)
    }

    fn fingerprint(&self) -> Option<u32> {
        D::fingerprint(self)
    }
}

/// The source of one epoch's randomness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    seed: u64,
    epoch: u64,
}

impl Draw {
    /// The draw of `epoch` in the run with `seed`.
    pub fn new(seed: u64, epoch: u64) -> Self {
        Self { seed, epoch }
    }

    /// A draw of its own for one batch, so that an example which comes again is augmented anew.
    pub(crate) fn of_batch(self, batch: usize) -> Self {
        Self { seed: self.random("batch", batch).below(u32::MAX as usize) as u64, ..self }
    }

    /// The stream for one purpose and example. It does not depend on the example's batch.
    pub fn random(&self, purpose: &str, index: usize) -> Random {
        Random::new(self.seed, purpose, self.epoch, index as u64)
    }
}
