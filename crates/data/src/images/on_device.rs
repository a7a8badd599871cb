//! Images that live on a GPU, and are gathered and augmented there.

use gradkiln_backend::{Tensor, gpu};
use gradkiln_inputs::check_indices;

use crate::{Augment, Dataset, Draw, Result};

/// The same batches as the images on the host. Only the drawn indices travel to the device.
pub(super) struct DeviceImages {
    pub(super) on_host: Box<dyn Dataset<Batch = (Tensor, Tensor)>>,
    /// Bytes as `[N, H, W, C]`. If images are shifted, each has a black row and column at its end.
    pub(super) pixels: Tensor,
    pub(super) labels: Tensor,
    /// A tensor, as a GPU would multiply by the reciprocal of a scalar, which rounds differently.
    pub(super) white: Tensor,
    pub(super) size: [usize; 3],
    pub(super) augment: Augment,
}

impl Dataset for DeviceImages {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.on_host.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let (augment, [height, width, _]) = (&self.augment, self.size);
        // The indices, and then for each image the rows and columns that it shows.
        let mut plan: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        for &index in indices.iter().filter(|_| !augment.is_identity()) {
            plan.extend(augment.sources([height, width], draw.random("augment", index)));
        }
        let plan = gpu::upload(&Tensor::f_from_slice(&plan)?, self.pixels.device())?;
        let (count, height, width) = (indices.len() as i64, height as i64, width as i64);
        let indices = plan.f_narrow(0, 0, count)?;

        let bytes = if augment.is_identity() {
            self.pixels.f_index_select(0, &indices)?
        } else {
            let sources = plan.f_slice(0, count, None, 1)?.f_view([count, height + width])?;
            let rows = sources.f_narrow(1, 0, height)?.f_unsqueeze(2)?;
            let columns = sources.f_narrow(1, height, width)?.f_unsqueeze(1)?;
            let positions = [indices.f_view([count, 1, 1])?, rows, columns];
            self.pixels.f_index(&positions.map(Some))?.f_contiguous()?
        };
        let pixels = bytes.f_div(&self.white)?.f_permute([0, 3, 1, 2])?;
        Ok((pixels, self.labels.f_index_select(0, &indices)?))
    }

    fn fingerprint(&self) -> Option<u32> {
        self.on_host.fingerprint()
    }
}
