//! Small labelled images of one size, held in memory as bytes.

use std::path::Path;
use std::sync::Arc;

use crc32c::crc32c_append;
use gradkiln_backend::internal::{gather_images, index_tensor};
use gradkiln_backend::{Device, Tensor, gpu};
use gradkiln_inputs::images::{self as plain, ImageArray};
use gradkiln_inputs::photos::png_file;
use gradkiln_inputs::{check_indices, ensure};

use crate::split::split_grouped;
use crate::{Augment, Dataset, Draw, Result, Split};

/// A data set's own `train` and `test` images.
pub type ImageSplits = plain::ImageSplits<Images>;

/// Reads a folder with files [named as MNIST's are](plain::read_idx).
pub fn read_idx(folder: impl AsRef<Path>) -> Result<ImageSplits> {
    Ok(plain::read_idx(folder)?.map(Images::from_array))
}

/// Reads the binary version of CIFAR-10 or CIFAR-100.
pub fn read_cifar(folder: impl AsRef<Path>) -> Result<ImageSplits> {
    Ok(plain::read_cifar(folder)?.map(Images::from_array))
}

/// Labelled images of one size, such as MNIST or CIFAR.
///
/// A batch is `f32` pixels in 0–1 as `[N, C, H, W]` in channels-last layout, and `i64` labels.
#[derive(Clone, Debug)]
pub struct Images {
    /// Rows of pixels with adjacent channels, shared with every selection.
    pixels: Arc<Vec<u8>>,
    /// Height, width and channels.
    size: [usize; 3],
    /// Each example's position in `pixels`.
    positions: Vec<usize>,
    labels: Vec<i64>,
    classes: Vec<String>,
    augment: Augment,
}

impl Images {
    /// Images from their bytes in `[N, H, W, C]` order, whose labels are indices into `classes`.
    pub fn new(
        pixels: Vec<u8>,
        size: [usize; 3],
        labels: Vec<i64>,
        classes: Vec<String>,
    ) -> Result<Self> {
        let (bytes, count, [height, width, channels]) = (pixels.len(), labels.len(), size);
        let needed = size.iter().try_fold(count, |bytes, &side| bytes.checked_mul(side));
        let fits = needed == Some(bytes) && bytes > 0;
        ensure!(fits, "{bytes} bytes are not {count} images of {height}×{width}×{channels}");
        for (label, number) in labels.iter().zip(1_usize..) {
            ensure!(
                (0..classes.len() as i64).contains(label),
                "image {number} has the label {label}, which is out of range for {} classes",
                classes.len()
            );
        }
        Ok(Self::from_array(ImageArray { pixels, size, labels, classes }))
    }

    #[doc(hidden)]
    pub fn from_array(ImageArray { pixels, size, labels, classes }: ImageArray) -> Self {
        let (pixels, positions) = (Arc::new(pixels), (0..labels.len()).collect());
        Self { pixels, size, positions, labels, classes, augment: Augment::default() }
    }

    /// The shape of one example: channels, height and width.
    pub fn shape(&self) -> [i64; 3] {
        let [height, width, channels] = self.size;
        [channels, height, width].map(|side| side as i64)
    }

    /// Each example's class.
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// The names of the classes.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// With other names for its classes. There must be no fewer.
    pub fn with_classes(self, classes: Vec<String>) -> Result<Self> {
        let (count, given) = (self.classes.len(), classes.len());
        ensure!(given >= count, "the images have {count} classes, not {given}");
        Ok(Self { classes, ..self })
    }

    /// The examples at `indices`. No pixel is copied.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        check_indices(indices, self.examples())?;
        let (positions, labels) =
            indices.iter().map(|&index| (self.positions[index], self.labels[index])).unzip();
        Ok(Self { positions, labels, ..self.clone() })
    }

    /// The training and validation parts, with `fraction` of each class held out. Duplicates
    /// stay on one side.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        let split = self.split_indices(fraction, seed)?;
        Ok((self.select(&split.train)?, self.select(&split.val)?))
    }

    /// The indices of the parts of [`split`](Self::split).
    pub fn split_indices(&self, fraction: f64, seed: u64) -> Result<Split> {
        let images = (0..self.examples()).map(|index| self.image(index));
        split_grouped(&self.labels, images, fraction, seed)
    }

    /// Shifts and flips each image at random whenever it is loaded.
    pub fn augmented(self, augment: Augment) -> Result<Self> {
        let ([height, width, _], shift) = (self.size, augment.shift);
        ensure!(
            shift < height.min(width),
            "a shift of {shift} pixels could move all of a {height}×{width} image out of view"
        );
        Ok(Self { augment, ..self })
    }

    /// The example at `index` as a PNG file of its own size, without augmentation.
    #[doc(hidden)]
    pub fn thumbnail(&self, index: usize) -> Result<Vec<u8>> {
        check_indices(&[index], self.examples())?;
        Ok(png_file(self.image(index), self.size)?)
    }

    fn image(&self, index: usize) -> &[u8] {
        let bytes = self.size.iter().product::<usize>();
        &self.pixels[self.positions[index] * bytes..][..bytes]
    }
}

impl Dataset for Images {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.labels.len()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let [channels, height, width] = self.shape();
        let shape = [indices.len() as i64, channels, height, width];
        // Gathering, augmenting and scaling are one pass.
        let pixels = gather_images(shape, |position, out| {
            let index = indices[position];
            self.augment.write(self.image(index), self.size, out, || draw.random("augment", index));
        })?;
        let labels: Vec<_> = indices.iter().map(|&index| self.labels[index]).collect();
        Ok((pixels, index_tensor(&labels)?))
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        if !gpu::fits_in_memory(device, self.examples() * self.size.iter().product::<usize>())? {
            return Ok(None);
        }
        let [channels, height, width] = self.shape();
        let images = Vec::from_iter((0..self.examples()).map(|index| self.image(index)));
        let pixels =
            Tensor::f_from_slice(&images.concat())?.f_view([-1, height, width, channels])?;
        let border = i64::from(self.augment.shift > 0);
        Ok(Some(Box::new(DeviceImages {
            on_host: self.clone(),
            pixels: pixels.f_constant_pad_nd([0, 0, 0, border, 0, border])?.f_to_device(device)?,
            labels: Tensor::f_from_slice(&self.labels)?.f_to_device(device)?,
            white: Tensor::from(255.0_f32).f_to_device(device)?,
        })))
    }

    fn fingerprint(&self) -> Option<u32> {
        let mut digest = 0;
        for (index, label) in self.labels.iter().enumerate() {
            digest = crc32c_append(crc32c_append(digest, self.image(index)), &label.to_le_bytes());
        }
        Some(digest)
    }
}

/// The same batches as its [`Images`], gathered and augmented on a GPU. Only indices travel to it.
struct DeviceImages {
    on_host: Images,
    /// Bytes as `[N, H, W, C]`. If images are shifted, each has a black row and column at its end.
    pixels: Tensor,
    labels: Tensor,
    /// A tensor, as a GPU would multiply by the reciprocal of a scalar, which rounds differently.
    white: Tensor,
}

impl Dataset for DeviceImages {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.on_host.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let (augment, [height, width, _]) = (&self.on_host.augment, self.on_host.size);
        // The indices, and then for each image the rows and columns that it shows.
        let mut plan: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        for &index in indices.iter().filter(|_| !augment.is_identity()) {
            plan.extend(augment.sources([height, width], draw.random("augment", index)));
        }
        let plan = gpu::upload(&index_tensor(&plan)?, self.pixels.device())?;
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
