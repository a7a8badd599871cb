//! Labelled pictures. A model that learnt from one of their sources reads all the others too.

pub(crate) mod in_memory;
mod photos;

use gradkiln_backend::Tensor;
use gradkiln_data::photos::Preprocess;
use gradkiln_data::{DataKind, Dataset, Mix, Mixed};
use gradkiln_fetch::DataSet;
use serde::{Deserialize, Serialize};

pub(super) use in_memory::fit_npz;
pub use in_memory::image_data_set;

use super::{Fitted, Input, InputKind, Parts, Request, from_card};
use crate::Result;
use crate::jobs::{Examples, Inputs, Origin, Signature, TrainingData};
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
    let signature = Signature::of_classes(shape.into(), classes);
    Fitted { input: Box::new(Pictures { preprocess }), signature, training }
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
    fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    fn describe(&self, size: &str) -> String {
        format!("images of {size}")
    }

    fn reload(
        &self,
        request: &Request,
        signature: &Signature,
        training: &TrainingData,
    ) -> Result<Parts> {
        match &training.folders {
            Some(folders) => {
                photos::reload(request, folders, &self.preprocess, signature, training)
            }
            None => in_memory::reload(request, signature, training),
        }
    }

    fn read(
        &self,
        data: &Inputs,
        signature: &Signature,
        is_labelled: bool,
        notes: &mut Vec<String>,
    ) -> Result<Option<Examples>> {
        let source = Source::find(&data.source)?;
        let examples = match source.format() {
            Ok(DataKind::Npz) => in_memory::read_npz(data.source.as_ref(), signature, is_labelled),
            Ok(DataKind::Idx | DataKind::Cifar) => {
                in_memory::read_test_split(&source, data, signature, is_labelled)
            }
            // One picture has no class folder.
            _ if source.is_file() && is_labelled => return Ok(None),
            _ => {
                let classes = is_labelled.then_some(&signature.classes[..]);
                photos::read(&source.path(data.verbose)?, data, &self.preprocess, classes, notes)
            }
        };
        examples.map(Some)
    }

    /// The network decides the size of photos.
    fn depends_on_network(&self) -> bool {
        true
    }
}
