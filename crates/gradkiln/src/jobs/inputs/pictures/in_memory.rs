//! Images of one size in memory: the embedded sample, IDX, CIFAR, and NPZ files of pixels.

use std::path::Path;

use gradkiln_backend::internal::tensor_bytes;
use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::inputs::images::read_idx_bytes;
use gradkiln_data::npz::{self, Npz};
use gradkiln_data::photos::Preprocess;
use gradkiln_data::{Arrays, Augment, DataKind, ImageSplits, Images, read_cifar, read_idx};
use gradkiln_fetch::DataSet;

use super::{examples, fitted, mixed};
use crate::error::require;
use crate::jobs::examples::Numbered;
use crate::jobs::inputs::npz::{inputs, targets};
use crate::jobs::inputs::{Fitted, NewData, Parts, Request};
use crate::jobs::{Examples, Origin, Signature, TrainingData};
use crate::recipe::{Settings, Source};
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

pub(crate) fn read(source: &Source, verbose: bool) -> Result<ImageSplits> {
    let mut splits = match source {
        Source::Sample => read_idx_bytes(
            "the embedded sample",
            [
                include_bytes!("../../../../sample/train-images-idx3-ubyte.gz"),
                include_bytes!("../../../../sample/train-labels-idx1-ubyte.gz"),
            ],
            Some([
                include_bytes!("../../../../sample/t10k-images-idx3-ubyte.gz"),
                include_bytes!("../../../../sample/t10k-labels-idx1-ubyte.gz"),
            ]),
        )?
        .map(Images::from_array),
        _ => read_folder(&source.path(verbose)?)?,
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

pub(super) fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let ImageSplits { train, test, .. } = read(&request.source, request.data.verbose)?;
    fit_images(train, test, request.settings)
}

pub(in crate::jobs::inputs) fn fit_npz(
    file: &Npz,
    classes: &[String],
    settings: &Settings,
) -> Result<(Fitted, Parts)> {
    fit_images(npz_images(file, classes)?, None, settings)
}

fn fit_images(all: Images, test: Option<Images>, settings: &Settings) -> Result<(Fitted, Parts)> {
    // A picture file is later resized to the same shape, without cropping.
    let [channels, height, width] = all.shape().map(|side| side as usize);
    let preprocess =
        Preprocess::default().channels(channels).height(height).width(width).crop_fraction(1.0);
    let fraction = settings.data.val_fraction();
    let split = fraction.map(|fraction| all.split_indices(fraction, settings.seed)).transpose()?;
    let training = TrainingData::of_all(all.labels().len(), split);
    let parts = parts(&all, test, settings, &training)?;
    Ok((fitted(preprocess, all.classes(), training), parts))
}

pub(super) fn reload(request: &Request, fitted: &Fitted) -> Result<Parts> {
    let (Request { source, data, settings, .. }, training) = (request, &fitted.training);
    if source.format()? == DataKind::Npz {
        let file = npz::read_exact(&data.source)?;
        pixels(&data.source, &file, &fitted.signature).map(drop)?;
        return parts(
            &npz_images(&file, &fitted.signature.head.classes)?,
            None,
            settings,
            training,
        );
    }
    let ImageSplits { train, test, .. } = read(source, data.verbose)?;
    parts(&train, test, settings, training)
}

fn parts(
    all: &Images,
    test: Option<Images>,
    settings: &Settings,
    training: &TrainingData,
) -> Result<Parts> {
    let (train, val) = training.split(all.labels().len())?;
    let augment = Augment::default().shift(settings.augment.shift).flip(settings.augment.flip);
    Ok(Parts {
        train: mixed(all.select(&train)?.augmented(augment)?, all.classes().len(), settings)?,
        val: val.map(|val| all.select(&val)).transpose()?.map(examples),
        test: test.map(examples),
        augmentations: &["augment.shift", "augment.flip", "augment.mixup", "augment.cutmix"],
    })
}

/// Or all of the source, if it has no test split.
pub(super) fn read_test_split(new: &NewData) -> Result<Examples> {
    let &NewData { ref source, data, signature, is_labelled } = new;
    let ImageSplits { train, test, .. } = read(source, data.verbose)?;
    let images = test.unwrap_or(train);
    let (name, found, expected) = (&data.source, images.shape(), &signature.input);
    require(
        found[..] == expected[..],
        format!("the images of {name} have the shape {found:?}, and the model's have {expected:?}"),
    )?;
    Ok(examples(if is_labelled {
        images.with_classes(signature.head.classes.clone())?
    } else {
        images
    }))
}

pub(super) fn read_npz(
    &NewData { data, signature, is_labelled, .. }: &NewData,
) -> Result<Examples> {
    let file = npz::read(&data.source)?;
    let x = pixels(&data.source, &file, signature)?.f_to_kind(Kind::Float)?.f_div_scalar(255.0)?;
    if !is_labelled {
        return Examples::unlabelled(&x, Numbered);
    }
    Ok(Examples::new(Arrays::new(&x, &targets(&file.target()?, signature)?)?, Numbered))
}

/// The file's `x`, if the model can read it.
fn pixels(path: &str, file: &Npz, signature: &Signature) -> Result<Tensor> {
    let x = inputs(path, file, signature)?;
    if x.kind() != Kind::Uint8 {
        let reason = "the model learnt from pixels of 0 to 255, so `x` must be `uint8`";
        return Err(Error::bad_file(path.as_ref(), reason));
    }
    Ok(x)
}

fn npz_images(file: &Npz, classes: &[String]) -> Result<Images> {
    let x = file.channels_first()?;
    let (_, channels, height, width) = x.size4()?;
    let pixels = tensor_bytes(&x.f_permute([0, 2, 3, 1])?)?;
    let sides = [height, width, channels].map(|side| side as usize);
    Ok(Images::new(pixels, sides, file.target()?.labels(classes)?, classes.to_vec())?)
}

impl Origin for Images {
    fn thumbnail(&self, index: usize) -> Option<Vec<u8>> {
        Images::thumbnail(self, index).ok()
    }
}
