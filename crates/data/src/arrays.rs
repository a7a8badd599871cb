use gradkiln_backend::internal::{index_tensor, tensor_bytes, tensor_from_array};
use gradkiln_backend::ndarray::{ArrayBase, Data, Dimension};
use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::{Device, Tensor, gpu};
use gradkiln_inputs::{check_indices, ensure};

use crate::{Batch, Dataset, Draw, Result};

/// Inputs and targets in memory, with one example for each index of their first dimension.
#[derive(Debug)]
pub struct Arrays {
    inputs: Tensor,
    targets: Tensor,
}

impl Arrays {
    /// Shares the memory of two tensors on one device.
    pub fn new(inputs: &Tensor, targets: &Tensor) -> Result<Self> {
        let (x, y) = (inputs.size(), targets.size());
        ensure!(
            !x.is_empty() && x.first() == y.first(),
            "inputs of shape {x:?} and targets of shape {y:?} must have the same number of rows"
        );
        Ok(Self { inputs: inputs.f_detach()?, targets: targets.f_detach()? })
    }

    /// Copies two arrays of any layout, and keeps their element types.
    pub fn from_ndarray(
        inputs: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
        targets: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
    ) -> Result<Self> {
        Self::new(&tensor_from_array(inputs)?, &tensor_from_array(targets)?)
    }

    /// A copy of the examples at `indices`, such as one part of a [`Split`](crate::Split).
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        let (inputs, targets) = self.batch(indices, Draw::default())?;
        Ok(Self { inputs, targets })
    }
}

impl Dataset for Arrays {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.inputs.examples()
    }

    fn batch(&self, indices: &[usize], _draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let indices: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        let indices = gpu::upload(&index_tensor(&indices)?, self.inputs.device())?;
        Ok((self.inputs.f_index_select(0, &indices)?, self.targets.f_index_select(0, &indices)?))
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        let bytes = |of: &Tensor| of.f_kind().map(|kind| of.numel() * kind.elt_size_in_bytes());
        if !gpu::fits_in_memory(device, bytes(&self.inputs)? + bytes(&self.targets)?)? {
            return Ok(None);
        }
        let (inputs, targets) =
            (self.inputs.f_to_device(device)?, self.targets.f_to_device(device)?);
        Ok(Some(Box::new(Self { inputs, targets })))
    }

    fn fingerprint(&self) -> Option<u32> {
        // In pieces, as reading a tensor's bytes copies them.
        let pieces = [self.inputs.f_chunk(64, 0).ok()?, self.targets.f_chunk(64, 0).ok()?];
        pieces.iter().flatten().try_fold(0, |digest, piece| {
            Some(crc32c::crc32c_append(digest, &tensor_bytes(piece).ok()?))
        })
    }
}
