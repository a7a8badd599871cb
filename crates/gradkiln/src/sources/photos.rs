//! Folders of picture files.

use std::path::Path;

use gradkiln_data::photos::{self, PhotoSplits, Photos, Preprocess, RandomCrop};
use gradkiln_models::pretrained::Pretrained;

use super::{Examples, Fitted, Inputs, Origin, Parts};
use crate::model::{Reads, Signature, TrainingData};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

pub(super) fn examples(photos: Photos) -> Examples {
    Examples::new(photos.clone(), Origin::Photos(photos))
}

pub(super) fn parts(
    inputs: &Inputs,
    recipe: &Sections,
    pretrained: Option<&Pretrained>,
    earlier: Option<Fitted>,
) -> Result<Parts> {
    let PhotoSplits { train: all, val, test, folders, mut notes, .. } = match &earlier {
        Some(Fitted { signature, training }) => {
            let folders = training.folders.clone().unwrap_or_default();
            photos::scan_splits(&inputs.source, &folders, &signature.classes)?
        }
        None => photos::scan(&inputs.source)?,
    };
    let mut whole = |photos: Photos| {
        let photos =
            if let Some(count) = recipe.data.workers { photos.workers(count) } else { photos };
        unless_broken(photos, inputs, &mut notes)
    };
    let (all, test) = (whole(all)?, test.map(&mut whole).transpose()?);
    let own_val = val.filter(|_| recipe.data.val.is_none()).map(&mut whole).transpose()?;

    let fitted = match earlier {
        Some(earlier) => earlier,
        None => {
            let fraction = recipe.data.val_fraction().filter(|_| own_val.is_none());
            let split = fraction.map(|fraction| all.split_indices(fraction, recipe.seed));
            let split = split
                .transpose()
                .map_err(|error| Error::bad_file(inputs.source.as_ref(), error))?;
            let training = TrainingData {
                folders: Some(folders),
                notes,
                ..TrainingData::of_all(all.labels().len(), split)
            };
            fit(&all, training, recipe, pretrained)?
        }
    };
    let Reads::Images { preprocess } = &fitted.signature.reads else {
        return Err(inputs.of_another_kind(&fitted.signature));
    };
    let sized = |photos: Photos| photos.preprocessed(preprocess.clone());
    let (train, held_out) = fitted.training.split(all.labels().len())?;
    let val = held_out.map(|indices| all.select(&indices)).transpose()?.or(own_val);
    let (mut train, augment) = (sized(all.select(&train)?)?, &recipe.augment);
    if augment.flip || augment.crop_scale.is_some() {
        train = train.augmented(
            RandomCrop::default().min_scale(augment.crop_scale.unwrap_or(1.0)).flip(augment.flip),
        )?;
    }
    Ok(Parts {
        train: examples(train),
        val: val.map(sized).transpose()?.map(examples),
        test: test.map(sized).transpose()?.map(examples),
        fitted,
    })
}

fn fit(
    all: &Photos,
    mut training: TrainingData,
    recipe: &Sections,
    pretrained: Option<&Pretrained>,
) -> Result<Fitted> {
    if pretrained.is_none() && training.examples < 1000 * all.classes().len() {
        training.notes.push("few photos learn far better from pretrained weights: try `--model hf:timm/resnet18.a1_in1k`".into());
    }
    let levels @ [black, white] = all.select(&training.split(training.examples)?.0)?.used_levels();
    if levels != Preprocess::default().levels {
        training
            .notes
            .push(format!("the 16-bit images are read from {black} as black to {white} as white"));
    }
    let preprocess = preprocess(recipe, pretrained).levels(levels);
    Ok(Fitted { signature: Signature::of_images(preprocess, all.classes()), training })
}

pub(super) fn read_for(
    path: &Path,
    inputs: &Inputs,
    preprocess: &Preprocess,
    classes: Option<&Vec<String>>,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let (photos, left_out) = classes
        .map_or_else(|| photos::list(path), |classes| photos::scan_against(path, classes))?;
    notes.extend(left_out);
    unless_broken(photos.preprocessed(preprocess.clone())?, inputs, notes).map(examples)
}

fn unless_broken(photos: Photos, inputs: &Inputs, notes: &mut Vec<String>) -> Result<Photos> {
    if !inputs.skips_broken {
        return Ok(photos);
    }
    let (whole, broken) = photos.without_broken()?;
    notes.extend(broken);
    Ok(whole)
}

fn preprocess(recipe: &Sections, pretrained: Option<&Pretrained>) -> Preprocess {
    let is_large = ["resnet", "vit"].iter().any(|family| recipe.model.name.starts_with(family));
    let side = if is_large { 224 } else { 64 };
    let mut preprocess = Preprocess::default().height(side).width(side);
    if let Some(theirs) = pretrained.map(Pretrained::data_config) {
        [preprocess.channels, preprocess.height, preprocess.width] =
            theirs.input_size.map(|side| side as usize);
        preprocess.crop_fraction = theirs.crop_fraction;
        preprocess.interpolation = theirs.interpolation;
        preprocess.crop_mode = theirs.crop_mode;
        let mean = |channel: usize| theirs.mean[channel % theirs.mean.len()];
        preprocess.fill = [0, 1, 2].map(|channel| (255.0 * mean(channel)).round_ties_even() as u8);
    }
    match recipe.data.image_size {
        Some(side) => preprocess.height(side).width(side),
        None => preprocess,
    }
}
