use gradkiln_backend::{Random, options};
use image::RgbImage;

use super::Preprocess;
use super::preprocess::Region;
use crate::images::mirror;
use crate::{Error, Result};

/// The most that a crop's sides are stretched against each other.
const WIDEST_RATIO: f64 = 4.0 / 3.0;

options! {
    /// The random resized crop and flip that stand in for the centre crop in training.
    pub struct RandomCrop {
        /// The least share of the image's area that a crop covers.
        min_scale: f64 = 0.08,
        /// Whether half of the crops are mirrored left to right.
        flip: bool = true,
    }
}

impl RandomCrop {
    pub(super) fn check(&self) -> Result<()> {
        if self.min_scale > 0.0 && self.min_scale <= 1.0 {
            return Ok(());
        }
        Err(Error::BadArgument(format!(
            "`min_scale` must be above 0 and at most 1, not {}",
            self.min_scale
        )))
    }

    pub(super) fn apply(
        &self,
        image: &RgbImage,
        preprocess: &Preprocess,
        mut random: Random,
    ) -> Result<Vec<u8>> {
        let mut pixels = preprocess.resize(image, &self.region(image, &mut random))?;
        if self.flip && random.below(2) == 1 {
            for row in pixels.chunks_exact_mut(preprocess.width * preprocess.channels) {
                mirror(row, preprocess.channels);
            }
        }
        Ok(pixels)
    }

    /// As in torchvision: ten tries to fit a random area and ratio, and then the centre.
    fn region(&self, image: &RgbImage, random: &mut Random) -> Region {
        let (whole_width, whole_height) = (f64::from(image.width()), f64::from(image.height()));
        for _ in 0..10 {
            let scale = self.min_scale + (1.0 - self.min_scale) * random.uniform();
            let ratio = WIDEST_RATIO.powf(2.0 * random.uniform() - 1.0);
            let area = whole_width * whole_height * scale;
            let (width, height) = ((area * ratio).sqrt().round(), (area / ratio).sqrt().round());
            if (1.0..=whole_width).contains(&width) && (1.0..=whole_height).contains(&height) {
                let left = random.below((whole_width - width) as usize + 1) as f64;
                let top = random.below((whole_height - height) as usize + 1) as f64;
                return Region { left, top, width, height };
            }
        }
        let width = whole_width.min((whole_height * WIDEST_RATIO).round());
        let height = whole_height.min((whole_width * WIDEST_RATIO).round());
        let (left, top) = ((whole_width - width) / 2.0, (whole_height - height) / 2.0);
        Region { left, top, width, height }
    }
}
