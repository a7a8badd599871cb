//! Images that live on a GPU, and are gathered and augmented there.

use gradkiln_backend::{Device, Tensor, gpu};

use super::Images;
use crate::dataset::check_indices;
use crate::{Dataset, Draw, Result};

/// The same batches as its [`Images`]. Only the drawn places travel to the device.
pub(super) struct Resident {
    images: Images,
    /// Bytes as `[N, H, W, C]`. If images are shifted, each has a black row and column at its end.
    pixels: Tensor,
    labels: Tensor,
    /// A tensor, as a GPU would multiply by the reciprocal of a plain number, which rounds otherwise.
    white: Tensor,
}

impl Resident {
    pub(super) fn new(images: &Images, device: Device) -> Result<Self> {
        let [channels, height, width] = images.shape();
        let chosen: Vec<_> = (0..images.examples()).map(|index| images.image(index)).collect();
        let pixels =
            Tensor::f_from_slice(&chosen.concat())?.f_view([-1, height, width, channels])?;
        let border = i64::from(images.augment.shift > 0);
        Ok(Self {
            images: images.clone(),
            pixels: pixels.f_constant_pad_nd([0, 0, 0, border, 0, border])?.f_to_device(device)?,
            labels: Tensor::f_from_slice(&images.labels)?.f_to_device(device)?,
            white: Tensor::from(255.0_f32).f_to_device(device)?,
        })
    }
}

impl Dataset for Resident {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.images.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let (augment, [height, width, _]) = (&self.images.augment, self.images.sides);
        // The indices, and then for each image the rows and columns that it shows.
        let mut plan: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        for &index in indices.iter().filter(|_| !augment.is_none()) {
            plan.extend(augment.sources([height, width], draw.random("augment", index)));
        }
        let plan = gpu::upload(&Tensor::f_from_slice(&plan)?, self.pixels.device())?;
        let (count, height, width) = (indices.len() as i64, height as i64, width as i64);
        let indices = plan.f_narrow(0, 0, count)?;

        let bytes = if augment.is_none() {
            self.pixels.f_index_select(0, &indices)?
        } else {
            let sources = plan.f_slice(0, count, None, 1)?.f_view([count, height + width])?;
            let rows = sources.f_narrow(1, 0, height)?.f_unsqueeze(2)?;
            let columns = sources.f_narrow(1, height, width)?.f_unsqueeze(1)?;
            let places = [indices.f_view([count, 1, 1])?, rows, columns];
            self.pixels.f_index(&places.map(Some))?.f_contiguous()?
        };
        let pixels = bytes.f_div(&self.white)?.f_permute([0, 3, 1, 2])?;
        Ok((pixels, self.labels.f_index_select(0, &indices)?))
    }

    fn fingerprint(&self) -> Option<u32> {
        self.images.fingerprint()
    }
}
