//! NPZ files: images if `x` holds bytes of that shape, and plain numbers otherwise.

use std::path::Path;

use gradkiln_backend::internal::tensor_bytes;
use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::npz::{self, Npz, Problem, Target};
use gradkiln_data::table::Scale;
use gradkiln_data::{Arrays, Images};

use super::{Examples, Fitted, Origin, Parts, small_images};
use crate::model::{Reads, Scaling, Signature, TrainingData};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

pub(super) fn parts(path: &Path, recipe: &Sections, earlier: Option<Fitted>) -> Result<Parts> {
    let file = npz::read_exact(path)?;
    let (x, target) = (file.channels_second()?, file.target()?);
    let fitted = match earlier {
        Some(earlier) => {
            check_shape(path, &x, &earlier.signature)?;
            if matches!(earlier.signature.reads, Reads::Images { .. }) {
                let images = images(&file, &earlier.signature.classes)?;
                return small_images::parts((images, None), recipe, Some(earlier));
            }
            earlier
        }
        None => {
            let problem = target.problem(recipe.data.task)?;
            if file.holds_pixels() && !problem.classes.is_empty() {
                return small_images::parts((images(&file, &problem.classes)?, None), recipe, None);
            }
            fit(&x, &target, problem, recipe)?
        }
    };

    let (train, val) = fitted.training.split(target.values().len())?;
    let all = Arrays::new(
        &x.f_to_kind(fitted.signature.input_kind())?,
        &targets(&target, &fitted.signature)?,
    )?;
    drop((x, file));
    let examples =
        |rows: Vec<usize>| Ok::<_, Error>(Examples::new(all.select(&rows)?, Origin::Rows));
    Ok(Parts { train: examples(train)?, val: val.map(examples).transpose()?, test: None, fitted })
}

fn fit(x: &Tensor, target: &Target, problem: Problem, recipe: &Sections) -> Result<Fitted> {
    let (train, val) = match recipe.data.val_fraction() {
        Some(fraction) => {
            problem.split(fraction, recipe.seed).map(|split| (split.train, split.val))?
        }
        None => (problem.rows.clone(), Vec::new()),
    };
    let Problem { classes, missing_codes, rows, notes, .. } = problem;
    let y = target.values();
    let target_scaling = classes
        .is_empty()
        .then(|| Scale::of_target(&Vec::from_iter(train.iter().map(|&row| y[row]))));
    let signature = Signature {
        scaling: Some(Scaling::fit(x, &train)?),
        target_scaling,
        ..Signature::new(
            Reads::Arrays { missing_targets: missing_codes },
            x.size()[1..].to_vec(),
            classes,
        )
    };
    Ok(Fitted {
        signature,
        training: TrainingData { notes, ..TrainingData::new(y.len(), &rows, val) },
    })
}

fn images(file: &Npz, classes: &[String]) -> Result<Images> {
    let x = file.channels_second()?;
    let (_, channels, height, width) = x.size4()?;
    let pixels = tensor_bytes(&x.f_permute([0, 2, 3, 1])?)?;
    let sides = [height, width, channels].map(|side| side as usize);
    Ok(Images::new(pixels, sides, file.target()?.labels(classes)?, classes.to_vec())?)
}

fn targets(y: &Target, signature: &Signature) -> Result<Tensor> {
    let Some(scale) = &signature.target_scaling else {
        return Ok(Tensor::f_from_slice(&y.labels(&signature.classes)?)?);
    };
    let scaled = y.values().iter().map(|&value| scale.apply(value) as f32);
    Ok(Tensor::f_from_slice(&Vec::from_iter(scaled))?.f_unsqueeze(1)?)
}

fn check_shape(path: &Path, x: &Tensor, signature: &Signature) -> Result<()> {
    let (found, expected) = (&x.size()[1..], &signature.input);
    let reason = if found != expected {
        format!("its examples have the shape {found:?}, and the model's have {expected:?}")
    } else if matches!(signature.reads, Reads::Images { .. }) && x.kind() != Kind::Uint8 {
        "the model learnt from pixels of 0 to 255, so `x` must be `uint8`".into()
    } else {
        return Ok(());
    };
    Err(Error::bad_file(path, reason))
}

pub(super) fn read_for(path: &Path, signature: &Signature, is_labelled: bool) -> Result<Examples> {
    let kind = signature.input_kind();
    let file = if kind == Kind::Double { npz::read_exact(path)? } else { npz::read(path)? };
    let x = file.channels_second()?;
    check_shape(path, &x, signature)?;
    let (x, missing_targets) = match &signature.reads {
        Reads::Arrays { missing_targets } => (x.f_to_kind(kind)?, &missing_targets[..]),
        _ => (x.f_to_kind(kind)?.f_div_scalar(255.0)?, &[][..]),
    };
    if !is_labelled {
        let no_targets = Tensor::f_zeros(x.size()[0], (Kind::Uint8, Device::Cpu))?;
        return Ok(Examples::new(Arrays::new(&x, &no_targets)?, Origin::Rows));
    }
    let target = file.target()?;
    let mut all = Arrays::new(&x, &targets(&target, signature)?)?;
    if !missing_targets.is_empty() {
        all = all.select(&target.rows_without(missing_targets))?;
    }
    Ok(Examples::new(all, Origin::Rows))
}
