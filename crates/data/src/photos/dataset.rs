use std::path::Path;
use std::sync::{Arc, Mutex};

use gradkiln_backend::Tensor;
use gradkiln_backend::internal::float_tensor;
use gradkiln_inputs::images::to_unit_range;
use gradkiln_inputs::photos::{self as plain, ImageFile, PhotoFiles};
use gradkiln_inputs::{bail, check_indices, ensure};

use super::preprocess::Preprocess;
use super::random_crop::RandomCrop;
use super::workers::{Job, Workers};
use crate::split::{check_fraction, split_grouped};
use crate::{Dataset, Draw, Result, Split};

/// Image files with their labels. Only the current batch and the next are in memory.
///
/// A batch is `f32` pixels in 0–1 as `[N, C, H, W]` in channels-last layout, and `i64` labels.
/// A broken image fails its batch with an error that names it.
#[derive(Debug)]
pub struct Photos {
    source: Source,
    labels: Vec<i64>,
    classes: Vec<String>,
    workers: Workers,
    prefetched: Mutex<Option<Prefetched>>,
}

/// All that a thread needs to make an example's pixels.
#[derive(Clone, Debug)]
struct Source {
    files: Arc<[ImageFile]>,
    preprocess: plain::Preprocess,
    crop: Option<RandomCrop>,
}

/// The batch that is being decoded in the background.
#[derive(Debug)]
struct Prefetched {
    indices: Vec<usize>,
    draw: Draw,
    job: Job<Result<Vec<u8>>>,
}

impl Photos {
    pub(super) fn new(PhotoFiles { files, labels, classes, .. }: PhotoFiles) -> Self {
        let source = Source { files: files.into(), preprocess: Default::default(), crop: None };
        Self { source, labels, classes, workers: Workers::default(), prefetched: Mutex::default() }
    }

    /// The shape of one example: channels, height and width.
    pub fn shape(&self) -> [i64; 3] {
        let plain::Preprocess { channels, height, width, .. } = self.source.preprocess;
        [channels, height, width].map(|side| side as i64)
    }

    /// The file of the example at `index`.
    pub fn path(&self, index: usize) -> Option<&Path> {
        Some(&self.source.files.get(index)?.path)
    }

    /// Each example's class, or -1 for the unlabelled ones of [`list`](super::list).
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// The names of the classes.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Brings images to size in this way, and not by the default [`Preprocess`].
    pub fn preprocessed(self, preprocess: Preprocess) -> Result<Self> {
        let preprocess = preprocess.to_plain()?;
        preprocess.check()?;
        Ok(self.with_source(Source { preprocess, ..self.source.clone() }))
    }

    /// Crops each image at random whenever it is loaded.
    pub fn augmented(self, crop: RandomCrop) -> Result<Self> {
        let min = crop.min_scale;
        ensure!(min > 0.0 && min <= 1.0, "`min_scale` must be above 0 and at most 1, not {min}");
        Ok(self.with_source(Source { crop: Some(crop), ..self.source.clone() }))
    }

    /// Decodes on `count` threads, or with 0 on the caller's. The batches are the same.
    ///
    /// The default is one for each core, up to 16.
    #[must_use]
    pub fn workers(self, count: usize) -> Self {
        Self { workers: Workers::new(count), ..self }
    }

    /// The examples at `indices`, with the same settings and threads.
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        check_indices(indices, self.examples())?;
        let files = indices.iter().map(|&index| self.source.files[index].clone()).collect();
        let labels = indices.iter().map(|&index| self.labels[index]).collect();
        Ok(Self { labels, ..self.with_source(Source { files, ..self.source.clone() }) })
    }

    /// The training and validation parts, with `fraction` of each class held out. It decodes every
    /// image once, as those with equal pixels stay on one side.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        let split = self.split_indices(fraction, seed)?;
        Ok((self.select(&split.train)?, self.select(&split.val)?))
    }

    /// The indices of the parts of [`split`](Self::split).
    pub fn split_indices(&self, fraction: f64, seed: u64) -> Result<Split> {
        check_fraction(fraction)?;
        // A broken image equals no other, and is named when its batch is loaded.
        let key = |index: usize| plain::pixel_hash(self.source.path(index)).ok_or(index);
        let keys = self.workers.map(&Vec::from_iter(0..self.examples()), key);
        split_grouped(&self.labels, keys, fraction, seed)
    }

    /// The part of their range that the 16-bit images use, for [`Preprocess::levels`]. Cut to 8 bits
    /// as they are, images that use little of it would be black.
    pub fn value_range(&self) -> [u16; 2] {
        let sample = Vec::from_iter((0..self.examples()).step_by(self.examples() / 1000 + 1));
        let found =
            self.workers.map(&sample, |index| plain::levels_of_file(self.source.path(index)));
        plain::shared_levels(&Vec::from_iter(found.into_iter().flatten()))
    }

    /// All of the example at `index`, as a JPEG file with no side longer than `side`.
    #[doc(hidden)]
    pub fn thumbnail(&self, index: usize, side: usize) -> Result<Vec<u8>> {
        check_indices(&[index], self.examples())?;
        let image = plain::decode(self.source.path(index), self.source.preprocess.levels)?;
        Ok(plain::jpeg_thumbnail(&image, side)?)
    }

    /// Decodes every image once, and leaves out the broken ones, with a note on each.
    pub fn without_broken(&self) -> Result<(Self, Vec<String>)> {
        let mut indices = Vec::from_iter(0..self.examples());
        let errors =
            self.workers.map(&indices, |index| plain::check_file(self.source.path(index)).err());
        indices.retain(|&index| errors[index].is_none());
        if indices.is_empty()
            && let Some(Some(first)) = errors.first()
        {
            bail!("every image is broken, such as {first}");
        }
        let notes = errors.iter().flatten().map(|error| format!("left out {error}"));
        Ok((self.select(&indices)?, notes.collect()))
    }

    /// Without the batch in the background, which came from the old source.
    fn with_source(&self, source: Source) -> Self {
        let (labels, classes) = (self.labels.clone(), self.classes.clone());
        let workers = self.workers.clone();
        Self { source, labels, classes, workers, prefetched: Mutex::default() }
    }

    fn swap_prefetched(&self, prefetched: Option<Prefetched>) -> Option<Prefetched> {
        std::mem::replace(&mut *self.prefetched.lock().ok()?, prefetched)
    }
}

impl Clone for Photos {
    fn clone(&self) -> Self {
        self.with_source(self.source.clone())
    }
}

impl Source {
    fn path(&self, index: usize) -> &Path {
        &self.files[index].path
    }

    fn pixels(&self, index: usize, draw: Draw) -> Result<Vec<u8>> {
        let image = plain::decode(self.path(index), self.preprocess.levels)?;
        match &self.crop {
            Some(crop) => crop.apply(&image, &self.preprocess, draw.random("augment", index)),
            None => Ok(self.preprocess.apply(&image)?),
        }
    }
}

impl Dataset for Photos {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.labels.len()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        check_indices(indices, self.examples())?;
        let images = match self.swap_prefetched(None) {
            Some(next) if next.indices == indices && next.draw == draw => next.job.wait()?,
            unwanted => {
                drop(unwanted);
                self.workers.map(indices, |index| self.source.pixels(index, draw))
            }
        };
        let images = images.into_iter().collect::<Result<Vec<_>>>()?;

        let [channels, height, width] = self.shape();
        // Not on libtorch's threads, which would then spin and slow the decoders of the next batch.
        let pixels = float_tensor(&[indices.len() as i64, height, width, channels], |memory| {
            let outputs = memory.chunks_exact_mut((height * width * channels) as usize);
            images.iter().zip(outputs).for_each(|(image, out)| to_unit_range(image, out));
        })?;
        let labels: Vec<_> = indices.iter().map(|&index| self.labels[index]).collect();
        Ok((pixels.f_permute([0, 3, 1, 2])?, Tensor::f_from_slice(&labels)?))
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        if check_indices(indices, self.examples()).is_ok() {
            let source = self.source.clone();
            let job = self.workers.start(indices.to_vec(), move |index| source.pixels(index, draw));
            let next = job.map(|job| Prefetched { indices: indices.to_vec(), draw, job });
            self.swap_prefetched(next);
        }
    }

    /// Covers each file's name, size and label, so the folder can move and no file is opened.
    fn fingerprint(&self) -> Option<u32> {
        Some(self.source.files.iter().zip(&self.labels).fold(0, |digest, (file, label)| {
            let name = file.path.file_name().unwrap_or_default().as_encoded_bytes();
            let parts = [name, &file.bytes.to_le_bytes(), &label.to_le_bytes()];
            parts.into_iter().fold(digest, crc32c::crc32c_append)
        }))
    }
}
