//! Labelled pictures. A model that learnt from one of their sources reads all the others too.

pub(crate) mod in_memory;
mod photos;

use gradkiln_backend::Tensor;
use gradkiln_data::photos::Preprocess;
use gradkiln_data::{DataKind, Dataset, Mix, Mixed};
use gradkiln_fetch::DataSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) use in_memory::fit_npz;
pub use in_memory::image_data_set;

use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card};
use crate::Result;
use crate::jobs::{Examples, Head, Origin, Signature, TrainingData};
use crate::recipe::{Settings, Source};

pub(super) const IN_MEMORY: InputKind = InputKind {
    name: "images",
    noun: "IDX and CIFAR files",
    keys: &[],
    is_bytes: false,
    recognises: |probe| matches!(probe.format, DataKind::Idx | DataKind::Cifar),
    base_recipe: |source| {
        Ok(match (source, source.format()?) {
            (Source::Sample, _) => "sample",
            (Source::Named(DataSet::FashionMnist), _) => "fashion-mnist",
            (_, DataKind::Cifar) => "cifar10",
            _ => "mnist",
        })
    },
    fit: in_memory::fit,
    from_card: from_card::<Pictures>,
};

pub(super) const PHOTOS: InputKind = InputKind {
    noun: "folders of photos",
    keys: &["data.image_size", "data.skip_broken", "data.workers"],
    recognises: |probe| probe.format == DataKind::Photos,
    base_recipe: |_| Ok("photos"),
    fit: photos::fit,
    ..IN_MEMORY
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "images")]
struct Pictures {
    preprocess: Preprocess,
}

fn fitted(preprocess: Preprocess, classes: &[String], training: TrainingData) -> Fitted {
    let shape = [preprocess.channels, preprocess.height, preprocess.width].map(|side| side as i64);
    let signature = Signature::new(shape.into(), Head::of_classes(classes));
    Fitted::new(json!(Pictures { preprocess }), signature, training)
}

/// Training examples, with the recipe's mixup and cutmix.
fn mixed(
    pictures: impl Dataset<Batch = (Tensor, Tensor)> + Origin + Clone + 'static,
    classes: usize,
    Settings { augment, .. }: &Settings,
) -> Result<Examples> {
    if !augment.mixes() {
        return Ok(examples(pictures));
    }
    let mix = Mix::default().mixup(augment.mixup).cutmix(augment.cutmix);
    Ok(Examples::new(Mixed::new(pictures.clone(), classes, mix)?, pictures))
}

fn examples(
    pictures: impl Dataset<Batch = (Tensor, Tensor)> + Origin + Clone + 'static,
) -> Examples {
    Examples::new(pictures.clone(), pictures)
}

impl Input for Pictures {
    fn describe(&self, size: &str) -> String {
        format!("images of {size}")
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        match &fitted.training.folders {
            Some(folders) => photos::reload(request, folders, &self.preprocess, fitted),
            None => in_memory::reload(request, fitted),
        }
    }

    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>> {
        Ok(Some(match new.source.format() {
            Ok(DataKind::Npz) => in_memory::read_npz(new)?,
            Ok(DataKind::Idx | DataKind::Cifar) => in_memory::read_test_split(new)?,
            // One picture has no class folder.
            _ if new.source.is_file() && new.is_labelled => return Ok(None),
            _ => photos::read(new, &self.preprocess, notes)?,
        }))
    }

    /// The network decides the size of photos.
    fn depends_on_network(&self) -> bool {
        true
    }
}
