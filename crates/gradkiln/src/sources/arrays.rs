//! NPZ files: images if `x` holds bytes of that shape, and plain numbers otherwise.

use std::collections::HashMap;
use std::path::Path;

use gradkiln_backend::{Device, Kind, Tensor, tensor_bytes};
use gradkiln_data::npz::{self, Stored};
use gradkiln_data::table::Task;
use gradkiln_data::{Arrays, Images, split_at_random, split_by_class};

use super::{Examples, Origin, Parts, small_images};
use crate::model::{Reads, Scaling, Signature};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

const MOST_CLASSES: usize = 30_000;

struct Contents {
    /// `[N, F]`, or for images `[N, C, H, W]`, in its stored type.
    x: Tensor,
    /// One number for each row.
    y: Option<Vec<f64>>,
    is_y_float: bool,
}

fn read(path: &Path) -> Result<Contents> {
    let file = npz::read(path)?;
    let x = file.x.tensor;
    let x = match x.size()[..] {
        [] | [0, ..] => return Err(Error::bad_file(path, "`x` has no rows")),
        [_] | [_, _, _] => x.f_unsqueeze(1)?,
        [_, (5..), _, 1..=4] => x.f_permute([0, 3, 1, 2])?,
        _ => x,
    };
    let Some(y) = file.y else { return Ok(Contents { x, y: None, is_y_float: false }) };

    let (rows, values) = (x.size()[0], y.tensor.f_to_kind(Kind::Double)?);
    let is_one_hot = || {
        Ok::<_, Error>(
            values.f_square()?.f_equal(&values)?
                && f64::try_from(
                    (values.f_sum_dim_intlist(1, false, None)? - 1.0).f_abs()?.f_max()?,
                )? == 0.0,
        )
    };
    let (values, is_y_float) = match values.size()[..] {
        [count] | [count, 1] if count == rows => (values.f_reshape(-1)?, y.stored == Stored::Float),
        [count, (2..)] if count == rows && is_one_hot()? => (values.f_argmax(1, false)?, false),
        ref shape => {
            return Err(Error::bad_file(
                path,
                format!(
                    "`y` has the shape {shape:?}, and needs one number or a one-hot row for each of the {rows} rows of `x`"
                ),
            ));
        }
    };
    Ok(Contents { x, y: Some(Vec::try_from(values)?), is_y_float })
}

impl Contents {
    fn is_pixels(&self) -> bool {
        self.x.kind() == Kind::Uint8 && matches!(self.x.size()[..], [_, 1 | 3, (8..), (8..)])
    }

    fn y(&self, path: &Path) -> Result<&[f64]> {
        self.y.as_deref().ok_or_else(|| Error::bad_file(path, "it has no array named `y`"))
    }

    /// The classes in order, or none for a regression.
    fn classes(&self, path: &Path, task: Option<Task>) -> Result<Vec<String>> {
        let y = self.y(path)?;
        let mut values: Vec<_> = y.iter().map(|value| value + 0.0).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        // Labels repeat. Integers that count up from 0 or 1 may be many, and other whole numbers few.
        let is_count = !self.is_y_float
            && (0.0..=1.0).contains(&values[0])
            && values[values.len() - 1] <= values.len() as f64;
        let are_labels = values.iter().all(|value| value.fract() == 0.0)
            && 2 * values.len() <= y.len()
            && (is_count || values.len() <= 20);
        match task {
            Some(Task::Regress) => Ok(Vec::new()),
            None if !are_labels => Ok(Vec::new()),
            _ if (2..=MOST_CLASSES).contains(&values.len()) => {
                Ok(values.iter().map(f64::to_string).collect())
            }
            _ => Err(Error::bad_file(
                path,
                format!("`y` has {} classes, and needs from 2 to {MOST_CLASSES}", values.len()),
            )),
        }
    }

    fn labels(&self, path: &Path, classes: &[String]) -> Result<Vec<i64>> {
        let index: HashMap<_, _> = classes.iter().zip(0..).collect();
        let label = |(row, value): (usize, &f64)| {
            index.get(&(value + 0.0).to_string()).copied().ok_or_else(|| {
                Error::bad_file(
                    path,
                    format!("`y[{row}]` is {value}, which is no class of the model"),
                )
            })
        };
        self.y(path)?.iter().enumerate().map(label).collect()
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

    fn targets(&self, path: &Path, signature: &Signature) -> Result<Tensor> {
        let Some(scaling) = &signature.target_scaling else {
            return Ok(Tensor::f_from_slice(&self.labels(path, &signature.classes)?)?);
        };
        let scaled =
            self.y(path)?.iter().map(|value| ((value - scaling.mean[0]) / scaling.std[0]) as f32);
        Ok(Tensor::f_from_slice(&Vec::from_iter(scaled))?.f_unsqueeze(1)?)
    }
}

pub(super) fn holds_images(path: &Path) -> Result<bool> {
    let contents = read(path)?;
    Ok(contents.is_pixels() && !contents.classes(path, None)?.is_empty())
}

pub(super) fn parts(path: &Path, recipe: &Sections) -> Result<Parts> {
    let contents = read(path)?;
    let classes = contents.classes(path, recipe.data.task)?;
    let labels = (!classes.is_empty()).then(|| contents.labels(path, &classes)).transpose()?;
    if let Some(labels) = labels.clone().filter(|_| contents.is_pixels()) {
        return small_images::parts((contents.images(labels, classes)?, None), recipe);
    }

    let y = contents.y(path)?;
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

    let all = Arrays::new(&x, &contents.targets(path, &signature)?)?;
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
        contents.targets(path, signature)?
    } else {
        Tensor::f_zeros(shape[0], (Kind::Uint8, Device::Cpu))?
    };
    Ok(Examples::new(Arrays::new(&x, &targets)?, Origin::Rows))
}
