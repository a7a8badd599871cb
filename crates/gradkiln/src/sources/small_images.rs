//! Images of one size in memory: the embedded sample, IDX and CIFAR.

use std::path::Path;

use gradkiln_data::photos::Preprocess;
use gradkiln_data::{Augment, DataKind, ImageSplits, Images, read_cifar, read_idx, read_idx_bytes};
use gradkiln_fetch::DataSet;

use super::{Examples, Fitted, Inputs, Origin, Parts, Source};
use crate::error::require;
use crate::model::{Signature, TrainingData};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

const FASHION_CLASSES: [&str; 10] = [
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
];

/// The images of `sample`, `mnist`, `fashion-mnist`, `cifar10` or `cifar100`, which are downloaded
/// at first use, or of a folder of IDX or CIFAR files.
pub fn image_data_set(name_or_path: &str) -> Result<ImageSplits> {
    read(&Source::find(name_or_path)?, false)
}

pub(crate) fn read(source: &Source, shows_progress: bool) -> Result<ImageSplits> {
    let mut splits = match source {
        Source::Sample => read_idx_bytes(
            "the embedded sample",
            [
                include_bytes!("../../sample/train-images-idx3-ubyte.gz"),
                include_bytes!("../../sample/train-labels-idx1-ubyte.gz"),
            ],
            Some([
                include_bytes!("../../sample/t10k-images-idx3-ubyte.gz"),
                include_bytes!("../../sample/t10k-labels-idx1-ubyte.gz"),
            ]),
        )?,
        _ => read_folder(&source.path(shows_progress)?)?,
    };
    if matches!(source, Source::Sample | Source::Named(DataSet::FashionMnist)) {
        let named = |images: Images| images.with_classes(FASHION_CLASSES.map(String::from).into());
        (splits.train, splits.test) = (named(splits.train)?, splits.test.map(named).transpose()?);
    }
    Ok(splits)
}

fn read_folder(folder: &Path) -> Result<ImageSplits> {
    match DataKind::of(folder)? {
        DataKind::Idx => Ok(read_idx(folder)?),
        DataKind::Cifar => Ok(read_cifar(folder)?),
        _ => Err(Error::bad_file(
            folder,
            "it holds neither IDX files, named as MNIST's are, nor CIFAR's binary files",
        )),
    }
}

pub(super) fn examples(images: Images) -> Examples {
    Examples::new(images.clone(), Origin::Images(images))
}

pub(super) fn parts(
    (all, test): (Images, Option<Images>),
    recipe: &Sections,
    earlier: Option<Fitted>,
) -> Result<Parts> {
    let fitted = earlier.map_or_else(|| fit(&all, recipe), Ok)?;
    let (train, val) = fitted.training.split(all.labels().len())?;
    let augment = Augment::default().shift(recipe.augment.shift).flip(recipe.augment.flip);
    Ok(Parts {
        train: examples(all.select(&train)?.augmented(augment)?),
        val: val.map(|val| all.select(&val)).transpose()?.map(examples),
        test: test.map(examples),
        fitted,
    })
}

fn fit(all: &Images, recipe: &Sections) -> Result<Fitted> {
    // A picture file is fitted to the same size, whole.
    let [channels, height, width] = all.shape().map(|side| side as usize);
    let preprocess =
        Preprocess::default().channels(channels).height(height).width(width).crop_fraction(1.0);
    let split = recipe.data.val_fraction().map(|fraction| all.split_indices(fraction, recipe.seed));
    let training = TrainingData::of_all(all.labels().len(), split.transpose()?);
    Ok(Fitted { signature: Signature::of_images(preprocess, all.classes()), training })
}

/// The test split of `source`, or all of it if it has none.
pub(super) fn read_for(
    source: &Source,
    inputs: &Inputs,
    signature: &Signature,
    is_labelled: bool,
) -> Result<Examples> {
    let ImageSplits { train, test, .. } = read(source, inputs.shows_progress)?;
    let images = test.unwrap_or(train);
    let (found, expected) = (images.shape(), &signature.input);
    require(
        found[..] == expected[..],
        format!(
            "the images of {} have the shape {found:?}, and the model's have {expected:?}",
            inputs.source
        ),
    )?;
    Ok(examples(if is_labelled { images.with_classes(signature.classes.clone())? } else { images }))
}
