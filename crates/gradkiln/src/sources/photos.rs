//! Folders of picture files.

use std::path::Path;

use gradkiln_data::photos::{self, Photos, Preprocess, RandomCrop};
use gradkiln_models::pretrained::Pretrained;

use super::{Examples, Inputs, Origin, Parts};
use crate::model::Signature;
use crate::recipe::sections::Sections;
use crate::{Error, Result};

pub(super) fn examples(photos: Photos) -> Examples {
    Examples::new(photos.clone(), Origin::Photos(photos))
}

pub(super) fn parts(
    inputs: &Inputs,
    recipe: &Sections,
    pretrained: Option<&Pretrained>,
    notes: &mut Vec<String>,
) -> Result<Parts> {
    let splits = photos::scan(&inputs.source)?;
    notes.extend(splits.notes);
    if pretrained.is_none() && splits.train.labels().len() < 1000 * splits.train.classes().len() {
        notes.push("few photos learn far better from pretrained weights: try `--model hf:timm/resnet18.a1_in1k`".into());
    }
    let preprocess = preprocess(recipe, pretrained);
    let mut ready = |photos: Photos| {
        let photos = recipe.data.workers.into_iter().fold(photos, Photos::workers);
        prepared(photos, inputs, &preprocess, notes)
    };

    let (mut train, test) = (ready(splits.train)?, splits.test.map(&mut ready).transpose()?);
    let mut val = splits.val.filter(|_| recipe.data.val.is_none()).map(&mut ready).transpose()?;
    if let (None, Some(fraction)) = (&val, recipe.data.val_fraction()) {
        let parts = train.split(fraction, recipe.seed);
        let (kept, held_out) =
            parts.map_err(|error| Error::bad_file(inputs.source.as_ref(), error))?;
        (train, val) = (kept, Some(held_out));
    }
    let signature = Signature::of_images(preprocess, train.classes());
    let augment = &recipe.augment;
    if augment.flip || augment.crop_scale.is_some() {
        train = train.augmented(
            RandomCrop::default().min_scale(augment.crop_scale.unwrap_or(1.0)).flip(augment.flip),
        )?;
    }
    Ok(Parts {
        train: examples(train),
        val: val.map(examples),
        test: test.map(examples),
        signature,
    })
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
    prepared(photos, inputs, preprocess, notes).map(examples)
}

fn prepared(
    photos: Photos,
    inputs: &Inputs,
    preprocess: &Preprocess,
    notes: &mut Vec<String>,
) -> Result<Photos> {
    let photos = photos.preprocessed(preprocess.clone())?;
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
    }
    recipe
        .data
        .image_size
        .into_iter()
        .fold(preprocess, |preprocess, side| preprocess.height(side).width(side))
}
