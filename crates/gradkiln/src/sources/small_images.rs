//! Images of one size in memory: the embedded sample, IDX and CIFAR.

use std::path::Path;

use gradkiln_data::{Augment, ImageSplits, Images, read_cifar, read_idx, read_idx_bytes};
use gradkiln_fetch::DataSet;

use super::{DEFAULT_VAL_FRACTION, Prepared, Source, download};
use crate::error::require;
use crate::model::Signature;
use crate::recipe::sections::Sections;
use crate::recipe::values::Validation;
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

fn read(source: &Source, shows_progress: bool) -> Result<ImageSplits> {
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
        Source::Named(data_set) => read_folder(&download(*data_set, shows_progress)?)?,
        Source::Path(folder) => read_folder(folder)?,
    };
    if matches!(source, Source::Sample | Source::Named(DataSet::FashionMnist)) {
        let named = |images: Images| images.with_classes(FASHION_CLASSES.map(String::from).into());
        (splits.train, splits.test) = (named(splits.train)?, splits.test.map(named).transpose()?);
    }
    Ok(splits)
}

fn read_folder(folder: &Path) -> Result<ImageSplits> {
    let splits = match read_idx(folder)? {
        None => read_cifar(folder)?,
        splits => splits,
    };
    splits.ok_or_else(|| {
        Error::bad_file(
            folder,
            "it holds neither IDX files, named as MNIST's are, nor CIFAR's binary files",
        )
    })
}

pub(super) fn prepare(
    source: &Source,
    recipe: &Sections,
    shows_progress: bool,
) -> Result<Prepared> {
    let ImageSplits { train: all, test, .. } = read(source, shows_progress)?;
    let signature = Signature::of_images(&all);
    let (train, val) =
        match recipe.data.val.as_ref().unwrap_or(&Validation::Fraction(DEFAULT_VAL_FRACTION)) {
            Validation::Fraction(fraction) => {
                all.split(*fraction, recipe.seed).map(|(train, val)| (train, Some(val)))?
            }
            Validation::Path(path) => {
                (all, Some(held_out(&Source::find(path)?, &signature, shows_progress)?))
            }
            Validation::Test => {
                require(test.is_some(), "the data has no test split to validate on")
                    .map(|()| (all, test.clone()))?
            }
            Validation::None => (all, None),
        };
    let train = train
        .augmented(Augment::default().shift(recipe.augment.shift).flip(recipe.augment.flip))?;
    Prepared::new(recipe, train, [val, test], signature)
}

/// The test split of `source`, or all of it if it has none, for a model with this signature.
pub(super) fn held_out(
    source: &Source,
    signature: &Signature,
    shows_progress: bool,
) -> Result<Images> {
    let ImageSplits { train, test, .. } = read(source, shows_progress)?;
    let images = test.unwrap_or(train);
    let (found, expected) = (images.shape(), &signature.input);
    require(
        found[..] == expected[..],
        format!("the images to score have the shape {found:?}, and the model's have {expected:?}"),
    )?;
    Ok(images.with_classes(signature.classes.clone())?)
}
