//! NPZ files of plain numbers. One that holds labelled pixels becomes pictures.

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::npz::{self, Problem, Target};
use gradkiln_data::table::Scale;
use gradkiln_data::{Arrays, DataKind, Dataset, split_rows};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::npz::{inputs, targets};
use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card, pictures};
use crate::Result;
use crate::jobs::examples::Numbered;
use crate::jobs::scaling::Scaling;
use crate::jobs::{Examples, Head, Signature, TrainingData};

pub(super) const ARRAYS: InputKind = InputKind {
    name: "arrays",
    noun: "NPZ files",
    keys: &["data.task", "data.quantiles"],
    is_bytes: false,
    recognises: |probe| probe.format == DataKind::Npz,
    base_recipe: |source| {
        Ok(if npz::holds_labelled_images(&source.path(false)?)? { "mnist" } else { "mlp" })
    },
    fit,
    from_card: from_card::<ArrayInput>,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "arrays")]
struct ArrayInput {
    /// The values of `y` that stand for a missing one.
    #[serde(default)]
    missing_targets: Vec<f64>,
}

fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let settings = request.settings;
    let file = npz::read_exact(&request.data.source)?;
    let (x, target) = (file.channels_first()?, file.target()?);
    let Problem { classes, missing_codes, labelled, notes, .. } =
        target.problem(settings.data.task)?;
    if file.holds_pixels() && !classes.is_empty() {
        return pictures::fit_npz(&file, &classes, settings);
    }
    let (shape, y) = (x.size()[1..].to_vec(), target.values());
    let split = settings.data.val_fraction().map(|val| split_rows(&labelled, val, settings.seed));
    let training = TrainingData::new(y.len(), &labelled.rows, split.transpose()?);
    let (train, _) = training.split(y.len())?;
    let head = if classes.is_empty() {
        let values = Vec::from_iter(train.iter().map(|&row| y[row]));
        Head::of_values(Scale::of_target(&values), &settings.data.quantiles())
    } else {
        Head::of_classes(&classes)
    };
    let mut signature = Signature::new(shape, head);
    signature.scaling = Some(Scaling::fit(&x, &train)?);

    let input = ArrayInput { missing_targets: missing_codes };
    let all = input.labelled(&x, &target, &signature)?;
    // Before the splits are copied out, so that three copies never exist at once.
    drop((x, file));
    let parts = parts(&all, &training)?;
    let training = TrainingData { notes, ..training };
    Ok((Fitted::new(json!(input), signature, training), parts))
}

fn parts(all: &Arrays, training: &TrainingData) -> Result<Parts> {
    let (train, val) = training.split(all.examples())?;
    let examples = |rows: Vec<usize>| all.select(&rows).map(|part| Examples::new(part, Numbered));
    Ok(Parts::new(examples(train)?, val.map(examples).transpose()?))
}

impl ArrayInput {
    fn labelled(&self, x: &Tensor, y: &Target, signature: &Signature) -> Result<Arrays> {
        Ok(Arrays::new(&x.f_to_kind(self.kind(signature))?, &targets(y, signature)?)?)
    }
}

impl Input for ArrayInput {
    fn describe(&self, size: &str) -> String {
        format!("NPZ rows of {size} numbers")
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        let file = npz::read_exact(&request.data.source)?;
        let x = inputs(&request.data.source, &file, &fitted.signature)?;
        let all = self.labelled(&x, &file.target()?, &fitted.signature)?;
        drop((x, file));
        parts(&all, &fitted.training)
    }

    fn read(&self, new: &NewData, _: &mut Vec<String>) -> Result<Option<Examples>> {
        if !matches!(new.source.format(), Ok(DataKind::Npz)) {
            return Ok(None);
        }
        let (path, kind) = (&new.data.source, self.kind(new.signature));
        let file = if kind == Kind::Double { npz::read_exact(path)? } else { npz::read(path)? };
        let x = inputs(path, &file, new.signature)?;
        if !new.is_labelled {
            return Examples::unlabelled(&x.f_to_kind(kind)?, Numbered).map(Some);
        }
        let target = file.target()?;
        let mut all = self.labelled(&x, &target, new.signature)?;
        if !self.missing_targets.is_empty() {
            all = all.select(&target.rows_without(&self.missing_targets))?;
        }
        Ok(Some(Examples::new(all, Numbered)))
    }
}
