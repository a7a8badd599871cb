//! NPZ files: images if `x` holds bytes of that shape, and plain numbers otherwise.

use std::path::Path;

use gradkiln_backend::internal::tensor_bytes;
use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::npz::{self, Npz, Target};
use gradkiln_data::{Arrays, Images, split_at_random, split_by_class};

use super::{Examples, Origin, Parts, small_images};
use crate::model::{Reads, Scaling, Signature};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

struct Contents {
    /// `[N, F]`, or for images `[N, C, H, W]`, in its stored type.
    x: Tensor,
    file: Npz,
}

fn read(path: &Path) -> Result<Contents> {
    let file = npz::read(path)?;
    let x = &file.x.tensor;
    let x = match x.size()[..] {
        [_] | [_, _, _] => x.f_unsqueeze(1)?,
        [_, (5..), _, 1..=4] => x.f_permute([0, 3, 1, 2])?,
        _ => x.shallow_clone(),
    };
    Ok(Contents { x, file })
}

impl Contents {
    fn is_pixels(&self) -> bool {
        self.x.kind() == Kind::Uint8 && matches!(self.x.size()[..], [_, 1 | 3, (8..), (8..)])
    }

    fn images(&self, labels: Vec<i64>, classes: Vec<String>) -> Result<Images> {
        let (_, channels, height, width) = self.x.size4()?;
        let pixels = tensor_bytes(&self.x.f_permute([0, 2, 3, 1])?)?;
        Ok(Images::new(
            pixels,
            [height, width, channels].map(|side| side as usize),
            labels,
            classes,
        )?)
    }
}

fn targets(y: &Target, signature: &Signature) -> Result<Tensor> {
    let Some(scaling) = &signature.target_scaling else {
        return Ok(Tensor::f_from_slice(&y.labels(&signature.classes)?)?);
    };
    let scaled = y.values().iter().map(|value| ((value - scaling.mean[0]) / scaling.std[0]) as f32);
    Ok(Tensor::f_from_slice(&Vec::from_iter(scaled))?.f_unsqueeze(1)?)
}

pub(super) fn holds_images(path: &Path) -> Result<bool> {
    let contents = read(path)?;
    Ok(contents.is_pixels() && !contents.file.target()?.classes(None)?.is_empty())
}

pub(super) fn parts(path: &Path, recipe: &Sections) -> Result<Parts> {
    let contents = read(path)?;
    let target = contents.file.target()?;
    let classes = target.classes(recipe.data.task)?;
    let labels = (!classes.is_empty()).then(|| target.labels(&classes)).transpose()?;
    if let Some(labels) = labels.clone().filter(|_| contents.is_pixels()) {
        return small_images::parts((contents.images(labels, classes)?, None), recipe);
    }

    let y = target.values();
    let split = recipe.data.val_fraction().map(|fraction| match &labels {
        Some(labels) => split_by_class(labels, fraction, recipe.seed),
        None => split_at_random(y.len(), fraction, recipe.seed),
    });
    let (train, val) = split
        .transpose()?
        .map_or_else(|| ((0..y.len()).collect(), None), |split| (split.train, Some(split.val)));

    let x = contents.x.f_to_kind(Kind::Float)?;
    let rows = Tensor::f_from_slice(&Vec::from_iter(train.iter().map(|&row| row as i64)))?;
    let scaling_of = |values: &Tensor| Scaling::fit(&values.f_index_select(0, &rows)?);
    let target_scaling = labels
        .is_none()
        .then(|| scaling_of(&Tensor::f_from_slice(y)?.f_unsqueeze(1)?))
        .transpose()?;
    let signature = Signature {
        scaling: Some(scaling_of(&x)?),
        target_scaling,
        ..Signature::new(Reads::Arrays, x.size()[1..].to_vec(), classes)
    };

    let all = Arrays::new(&x, &targets(&target, &signature)?)?;
    let examples =
        |rows: Vec<usize>| Ok::<_, Error>(Examples::new(all.select(&rows)?, Origin::Rows));
    Ok(Parts {
        train: examples(train)?,
        val: val.map(examples).transpose()?,
        test: None,
        signature,
    })
}

pub(super) fn read_for(path: &Path, signature: &Signature, is_labelled: bool) -> Result<Examples> {
    let contents = read(path)?;
    let shape = contents.x.size();
    if shape[1..] != signature.input {
        return Err(Error::bad_file(
            path,
            format!(
                "its examples have the shape {:?}, and the model's have {:?}",
                &shape[1..],
                signature.input
            ),
        ));
    }
    let mut x = contents.x.f_to_kind(Kind::Float)?;
    if matches!(signature.reads, Reads::Images { .. }) {
        if contents.x.kind() != Kind::Uint8 {
            return Err(Error::bad_file(
                path,
                "the model learnt from pixels of 0 to 255, so `x` must be `uint8`",
            ));
        }
        x = x.f_div_scalar(255.0)?;
    }
    let targets = if is_labelled {
        targets(&contents.file.target()?, signature)?
    } else {
        Tensor::f_zeros(shape[0], (Kind::Uint8, Device::Cpu))?
    };
    Ok(Examples::new(Arrays::new(&x, &targets)?, Origin::Rows))
}
