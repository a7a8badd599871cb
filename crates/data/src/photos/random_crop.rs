use gradkiln_backend::{Random, options};
use gradkiln_inputs::image::RgbImage;
use gradkiln_inputs::photos::{Preprocess, Region};

use crate::Result;
use crate::augment::flip_row;

/// The most that a crop's sides are stretched against each other.
const MAX_ASPECT_RATIO: f64 = 4.0 / 3.0;

options! {
    /// The random resized crop and flip that replace the centre crop in training.
    pub struct RandomCrop {
        /// The smallest fraction of the image's area that a crop covers.
        min_scale: f64 = 0.08,
        /// Whether half of the crops are flipped left to right.
        flip: bool = true,
    }
}

impl RandomCrop {
    pub(super) fn apply(
        &self,
        image: &RgbImage,
        preprocess: &Preprocess,
        mut random: Random,
    ) -> Result<Vec<u8>> {
        let mut pixels = preprocess.resize(image, self.region(image, &mut random))?;
        if self.flip && random.below(2) == 1 {
            for row in pixels.chunks_exact_mut(preprocess.width * preprocess.channels) {
                flip_row(row, preprocess.channels);
            }
        }
        Ok(pixels)
    }

    /// As in torchvision: ten tries to fit a random area and ratio, and then the centre.
    fn region(&self, image: &RgbImage, random: &mut Random) -> Region {
        let (whole_width, whole_height) = (f64::from(image.width()), f64::from(image.height()));
        for _ in 0..10 {
            let scale = self.min_scale + (1.0 - self.min_scale) * random.uniform();
            let ratio = MAX_ASPECT_RATIO.powf(2.0 * random.uniform() - 1.0);
            let area = whole_width * whole_height * scale;
            let (width, height) = ((area * ratio).sqrt().round(), (area / ratio).sqrt().round());
            if (1.0..=whole_width).contains(&width) && (1.0..=whole_height).contains(&height) {
                let left = random.below((whole_width - width) as usize + 1) as f64;
                let top = random.below((whole_height - height) as usize + 1) as f64;
                return Region { left, top, width, height };
            }
        }
        let width = whole_width.min((whole_height * MAX_ASPECT_RATIO).round());
        let height = whole_height.min((whole_width * MAX_ASPECT_RATIO).round());
        let (left, top) = ((whole_width - width) / 2.0, (whole_height - height) / 2.0);
        Region { left, top, width, height }
    }
}
