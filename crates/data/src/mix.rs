//! Mixup and cutmix.

use gradkiln_backend::{Device, Kind, Random, Tensor, options};
use gradkiln_inputs::ensure;

use crate::{Dataset, Draw, Result};

options! {
    /// How [`Mixed`] blends images. With both methods on, each batch gets one, at even odds.
    pub struct Mix {
        /// The `alpha` of the Beta distribution of mixup's weight, or 0 for no mixup.
        mixup: f64 = 0.8,
        /// The `alpha` of the Beta distribution of cutmix's area, or 0 for no cutmix.
        cutmix: f64 = 1.0,
        /// The fraction of batches that are blended.
        probability: f64 = 1.0,
    }
}

/// Blends each image of a batch with the one at the mirrored position in it, as timm's `Mixup` does.
///
/// The inner batches are float `[N, C, H, W]` images and `i64` labels. The targets become `f32`
/// `[N, classes]` probabilities, also in a batch that is not blended.
#[derive(Clone, Debug)]
pub struct Mixed<D> {
    images: D,
    classes: i64,
    mix: Mix,
}

impl<D: Dataset<Batch = (Tensor, Tensor)>> Mixed<D> {
    /// Wraps `images`, whose labels are less than `classes`.
    pub fn new(images: D, classes: usize, mix: Mix) -> Result<Self> {
        for (name, value, max) in [
            ("mixup", mix.mixup, 1000.0),
            ("cutmix", mix.cutmix, 1000.0),
            ("probability", mix.probability, 1.0),
        ] {
            ensure!((0.0..=max).contains(&value), "`{name}` must be from 0 to {max}, not {value}");
        }
        Ok(Self { images, classes: classes as i64, mix })
    }
}

impl<D: Dataset<Batch = (Tensor, Tensor)>> Dataset for Mixed<D> {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.images.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        let (images, labels) = self.images.batch(indices, draw)?;
        let targets = labels.f_one_hot(self.classes)?.f_to_kind(Kind::Float)?;

        let Mix { mixup, cutmix, probability } = self.mix;
        let mut random = draw.random("mix", indices.first().copied().unwrap_or(0));
        if random.uniform() >= probability || mixup + cutmix == 0.0 {
            return Ok((images, targets));
        }
        let (images, fraction) = if mixup == 0.0 || (cutmix > 0.0 && random.below(2) == 1) {
            paste_box(&images, random.beta(cutmix), &mut random)?
        } else {
            let fraction = random.beta(mixup);
            (blend(&images, fraction)?, fraction)
        };
        Ok((images, blend(&targets, fraction)?))
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        self.images.prefetch(indices, draw);
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        let mixed = |images| Mixed { images, classes: self.classes, mix: self.mix.clone() };
        Ok(self.images.to_device(device)?.map(|images| Box::new(mixed(images)) as _))
    }

    fn fingerprint(&self) -> Option<u32> {
        self.images.fingerprint()
    }
}

fn blend(batch: &Tensor, weight: f64) -> Result<Tensor> {
    Ok(batch.f_lerp(&batch.f_flip(0)?, weight)?)
}

/// Also gives the fraction of the area that the box covers once the edges have clipped it.
fn paste_box(images: &Tensor, fraction: f64, random: &mut Random) -> Result<(Tensor, f64)> {
    let (_, _, height, width) = images.size4()?;
    let mut span = |side: i64| {
        let half = (side as f64 * fraction.sqrt()) as i64 / 2;
        let centre = random.below(side as usize) as i64;
        let start = (centre - half).max(0);
        (start, (centre + half).min(side) - start)
    };
    let ((top, rows), (left, columns)) = (span(height), span(width));
    let cut = |images: &Tensor| images.f_narrow(2, top, rows)?.f_narrow(3, left, columns);

    let mut pasted = images.f_empty_like()?;
    pasted.f_copy_(images)?;
    cut(&pasted)?.f_copy_(&cut(images)?.f_flip(0)?)?;
    Ok((pasted, (rows * columns) as f64 / (height * width) as f64))
}
