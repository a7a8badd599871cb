//! Small labelled images of one size, held in memory as bytes.

mod augment;
mod resident;

use std::sync::Arc;

use gradkiln_backend::internal::gather_images;
use gradkiln_backend::{Device, Tensor, gpu};

pub use augment::Augment;
pub(crate) use augment::{mirror, scale};

use crate::dataset::check_indices;
use crate::split::split_keeping_copies;
use crate::{Dataset, Draw, Error, Result, Split};

/// Labelled images of one size, such as MNIST or CIFAR.
///
/// A batch is `f32` pixels in 0–1 as `[N, C, H, W]` in channels-last layout, and `i64` labels.
#[derive(Clone, Debug)]
pub struct Images {
    /// Rows of pixels with adjacent channels, shared with every selection.
    pixels: Arc<Vec<u8>>,
    /// Height, width and channels.
    sides: [usize; 3],
    /// Each example's place in `pixels`.
    places: Vec<usize>,
    labels: Vec<i64>,
    classes: Vec<String>,
    augment: Augment,
}

impl Images {
    /// Images from their bytes in `[N, H, W, C]` order, whose labels are indices into `classes`.
    pub fn new(
        pixels: Vec<u8>,
        [height, width, channels]: [usize; 3],
        labels: Vec<i64>,
        classes: Vec<String>,
    ) -> Result<Self> {
        let needed = [height, width, channels]
            .iter()
            .try_fold(labels.len(), |bytes, &side| bytes.checked_mul(side));
        if needed != Some(pixels.len()) || pixels.is_empty() {
            return Err(Error::BadArgument(format!(
                "{} bytes are not {} images of {height}×{width}×{channels}",
                pixels.len(),
                labels.len()
            )));
        }
        if let Some(index) =
            labels.iter().position(|label| !(0..classes.len() as i64).contains(label))
        {
            return Err(Error::BadArgument(format!(
                "image {} has the label {}, which is out of range for {} classes",
                index + 1,
                labels[index],
                classes.len()
            )));
        }
        let (sides, places) = ([height, width, channels], (0..labels.len()).collect());
        Ok(Self {
            pixels: Arc::new(pixels),
            sides,
            places,
            labels,
            classes,
            augment: Augment::default(),
        })
    }

    /// The shape of one example: channels, height and width.
    pub fn shape(&self) -> [i64; 3] {
        let [height, width, channels] = self.sides;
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
        if classes.len() < self.classes.len() {
            return Err(Error::BadArgument(format!(
                "the images have {} classes, not {}",
                self.classes.len(),
                classes.len()
            )));
        }
        Ok(Self { classes, ..self })
    }

    /// The examples at `indices`. No pixel is copied.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        check_indices(indices, self.examples())?;
        let (places, labels) =
            indices.iter().map(|&index| (self.places[index], self.labels[index])).unzip();
        Ok(Self { places, labels, ..self.clone() })
    }

    /// The training and validation parts, with `fraction` of each class held out. Equal images
    /// stay on one side.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        let split = self.split_indices(fraction, seed)?;
        Ok((self.select(&split.train)?, self.select(&split.val)?))
    }

    /// The indices of the parts of [`split`](Self::split).
    pub fn split_indices(&self, fraction: f64, seed: u64) -> Result<Split> {
        let images = (0..self.examples()).map(|index| self.image(index));
        split_keeping_copies(&self.labels, images, fraction, seed)
    }

    /// Moves each image at random whenever it is gathered.
    pub fn augmented(self, augment: Augment) -> Result<Self> {
        let [height, width, _] = self.sides;
        if augment.shift >= height.min(width) {
            return Err(Error::BadArgument(format!(
                "a shift of {} pixels could move all of a {height}×{width} image out of view",
                augment.shift
            )));
        }
        Ok(Self { augment, ..self })
    }

    /// The example at `index` as a PNG file of its own size, without augmentation.
    #[doc(hidden)]
    pub fn thumbnail(&self, index: usize) -> Result<Vec<u8>> {
        check_indices(&[index], self.examples())?;
        crate::photos::encode_png(self.image(index), self.sides)
    }

    fn image(&self, index: usize) -> &[u8] {
        let bytes = self.sides.iter().product::<usize>();
        &self.pixels[self.places[index] * bytes..][..bytes]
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
        // Gathering, moving and scaling are one pass.
        let pixels =
            gather_images([indices.len() as i64, channels, height, width], |place, out| {
                let index = indices[place];
                self.augment
                    .write(self.image(index), self.sides, out, || draw.random("augment", index));
            })?;
        let labels: Vec<_> = indices.iter().map(|&index| self.labels[index]).collect();
        Ok((pixels, Tensor::f_from_slice(&labels)?))
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        if !gpu::has_room(device, self.examples() * self.sides.iter().product::<usize>())? {
            return Ok(None);
        }
        Ok(Some(Box::new(resident::Resident::new(self, device)?)))
    }

    fn fingerprint(&self) -> Option<u32> {
        Some(self.labels.iter().enumerate().fold(0, |digest, (index, label)| {
            crc32c::crc32c_append(
                crc32c::crc32c_append(digest, self.image(index)),
                &label.to_le_bytes(),
            )
        }))
    }
}
