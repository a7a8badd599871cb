//! Folders of picture files.

use std::path::Path;

use gradkiln_data::photos::{self, PhotoSplits, Photos, Preprocess, RandomCrop, SplitFolders};

use super::{examples, fitted, mixed};
use crate::jobs::inputs::{Fitted, NewData, Parts, Request};
use crate::jobs::{Examples, Inputs, Origin, TrainingData};
use crate::{Error, Result};

pub(super) fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let (settings, root) = (request.settings, &request.data.source);
    let found = usable(photos::scan(root)?, request)?;
    let (all, classes) = (&found.train, found.train.classes());
    let fraction = settings.data.val_fraction().filter(|_| found.val.is_none());
    let split = fraction.map(|fraction| all.split_indices(fraction, settings.seed)).transpose();
    let split = split.map_err(|error| Error::bad_file(root.as_ref(), error))?;
    let mut training = TrainingData {
        folders: Some(found.folders.clone()),
        notes: found.notes.clone(),
        ..TrainingData::of_all(all.labels().len(), split)
    };

    if request.pretrained.is_none() && training.examples < 1000 * classes.len() {
        training.notes.push("few photos learn far better from pretrained weights: try `--model hf:timm/resnet18.a1_in1k`".into());
    }
    let levels @ [black, white] = all.select(&training.split(training.examples)?.0)?.value_range();
    if levels != Preprocess::default().levels {
        let note = format!("the 16-bit images are read from {black} as black to {white} as white");
        training.notes.push(note);
    }
    let preprocess = preprocess(request).levels(levels);
    let parts = parts(&found, request, &preprocess, &training)?;
    Ok((fitted(preprocess, classes, training), parts))
}

pub(super) fn reload(
    request: &Request,
    folders: &SplitFolders,
    preprocess: &Preprocess,
    Fitted { signature, training, .. }: &Fitted,
) -> Result<Parts> {
    let found = photos::scan_splits(&request.data.source, folders, &signature.head.classes)?;
    parts(&usable(found, request)?, request, preprocess, training)
}

/// Without any broken photos to skip, and without the folder's own `val` if `--val` replaces it.
fn usable(mut found: PhotoSplits, request: &Request) -> Result<PhotoSplits> {
    let data = &request.settings.data;
    found.val.take_if(|_| data.val.is_some());
    for photos in [Some(&mut found.train), found.test.as_mut(), found.val.as_mut()] {
        let Some(photos) = photos else { continue };
        if let Some(count) = data.workers {
            *photos = photos.clone().workers(count);
        }
        *photos = unless_broken(photos.clone(), &request.data, &mut found.notes)?;
    }
    Ok(found)
}

fn parts(
    found: &PhotoSplits,
    request: &Request,
    preprocess: &Preprocess,
    training: &TrainingData,
) -> Result<Parts> {
    let (all, augment) = (&found.train, &request.settings.augment);
    let sized = |photos: Photos| photos.preprocessed(preprocess.clone());
    let (train, held_out) = training.split(all.labels().len())?;
    let val = held_out.map(|indices| all.select(&indices)).transpose()?.or(found.val.clone());
    let mut train = sized(all.select(&train)?)?;
    if augment.flip || augment.crop_scale.is_some() {
        let crop = RandomCrop::default().min_scale(augment.crop_scale.unwrap_or(1.0));
        train = train.augmented(crop.flip(augment.flip))?;
    }
    Ok(Parts {
        train: mixed(train, all.classes().len(), request.settings)?,
        val: val.map(sized).transpose()?.map(examples),
        test: found.test.clone().map(sized).transpose()?.map(examples),
        augmentations: &["augment.flip", "augment.crop_scale", "augment.mixup", "augment.cutmix"],
    })
}

/// Labelled photos lie in class folders.
pub(super) fn read(
    new: &NewData,
    preprocess: &Preprocess,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let path = new.source.path(new.data.verbose)?;
    let (photos, left_out) = match new.is_labelled {
        true => photos::scan_against(path, &new.signature.head.classes)?,
        false => photos::list(path)?,
    };
    notes.extend(left_out);
    unless_broken(photos.preprocessed(preprocess.clone())?, new.data, notes).map(examples)
}

fn unless_broken(photos: Photos, data: &Inputs, notes: &mut Vec<String>) -> Result<Photos> {
    if !data.skip_broken {
        return Ok(photos);
    }
    let (whole, broken) = photos.without_broken()?;
    notes.extend(broken);
    Ok(whole)
}

fn preprocess(Request { settings, pretrained, .. }: &Request) -> Preprocess {
    let is_large = ["resnet", "vit"].iter().any(|family| settings.model.name.starts_with(family));
    let side = if is_large { 224 } else { 64 };
    let mut preprocess = Preprocess::default().height(side).width(side);
    if let Some(pretrained) = pretrained {
        let config = pretrained.data_config();
        [preprocess.channels, preprocess.height, preprocess.width] =
            config.input_size.map(|side| side as usize);
        preprocess.crop_fraction = config.crop_fraction;
        preprocess.interpolation = config.interpolation;
        preprocess.crop_mode = config.crop_mode;
        let mean = |channel: usize| config.mean[channel % config.mean.len()];
        preprocess.fill = [0, 1, 2].map(|channel| (255.0 * mean(channel)).round_ties_even() as u8);
    }
    match settings.data.image_size {
        Some(side) => preprocess.height(side).width(side),
        None => preprocess,
    }
}

impl Origin for Photos {
    fn heading(&self) -> &'static str {
        "name"
    }

    fn name(&self, index: usize) -> String {
        self.path(index).map_or_else(String::new, |path| path.display().to_string())
    }

    fn caption(&self, _split: &str, index: usize) -> String {
        self.path(index).and_then(Path::file_name).unwrap_or_default().display().to_string()
    }

    fn thumbnail(&self, index: usize) -> Option<Vec<u8>> {
        Photos::thumbnail(self, index, 192).ok()
    }
}
