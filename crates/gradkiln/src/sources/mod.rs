//! From a recipe's `data.source` to loaders, with one file for each kind of data.

mod arrays;
mod baseline;
mod bytes;
mod examples;
mod photos;
mod prepared;
pub(crate) mod small_images;
pub(crate) mod table;

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::suggest;
use gradkiln_data::{DataKind, npz};
use gradkiln_fetch::{DataSet, Fetcher};

pub use examples::Inputs;
pub(crate) use examples::{Examples, Origin};
pub(crate) use prepared::{Batches, Prepared};
pub use small_images::image_data_set;

use crate::model::{Signature, TrainingData};
use crate::{Error, Result};

/// Where data comes from.
pub(crate) enum Source {
    Sample,
    Named(DataSet),
    Path(PathBuf),
}

/// What a reader makes of a recipe's data.
struct Parts {
    train: Examples,
    val: Option<Examples>,
    test: Option<Examples>,
    fitted: Fitted,
}

/// What a reader finds out when a run begins, and is told ever after.
#[derive(Clone)]
struct Fitted {
    signature: Signature,
    training: TrainingData,
}

impl Source {
    pub(crate) fn is_name(text: &str) -> bool {
        text == "sample" || DataSet::from_name(text).is_some()
    }

    /// A name wins over a folder of that name, which `./NAME` reaches.
    pub(crate) fn find(text: &str) -> Result<Self> {
        let path = Path::new(text);
        match DataSet::from_name(text) {
            Some(data_set) => Ok(Self::Named(data_set)),
            None if text == "sample" => Ok(Self::Sample),
            None if path.exists() => Ok(Self::Path(path.to_owned())),
            None => {
                let names = std::iter::once("sample")
                    .chain(DataSet::ALL.iter().map(|data_set| data_set.name()));
                let advice =
                    suggest(&path.file_name().unwrap_or_default().to_string_lossy(), names);
                Err(Error::bad_file(
                    path,
                    format!(
                        "there is no such file or folder, and no data set of that name; {advice}"
                    ),
                ))
            }
        }
    }

    /// Any file of no known kind is a table if `has_target`.
    pub(crate) fn kind(&self, has_target: bool) -> Result<DataKind> {
        Ok(match self {
            Self::Sample | Self::Named(DataSet::Mnist | DataSet::FashionMnist) => DataKind::Idx,
            Self::Named(DataSet::Cifar10 | DataSet::Cifar100) => DataKind::Cifar,
            Self::Named(_) => DataKind::Bytes,
            Self::Path(path) => match DataKind::of(path)? {
                DataKind::Bytes if has_target => DataKind::Table,
                kind => kind,
            },
        })
    }

    /// The built-in recipe for this kind of data.
    pub(crate) fn tuned_recipe(&self, has_target: bool) -> Result<&'static str> {
        Ok(match (self, self.kind(has_target)?) {
            (Self::Sample, _) => "sample",
            (Self::Named(DataSet::FashionMnist), _) => "fashion-mnist",
            (_, DataKind::Idx) => "mnist",
            (_, DataKind::Cifar) => "cifar10",
            (_, DataKind::Photos) => "photos",
            (_, DataKind::Bytes) => "bytes",
            (Self::Path(path), DataKind::Npz) if npz::holds_labelled_images(path, None)? => "mnist",
            _ => "table",
        })
    }

    /// The file or folder, after a download if one is needed.
    pub(crate) fn path(&self, shows_progress: bool) -> Result<PathBuf> {
        match self {
            Self::Sample => {
                Err(Error::BadInput("the sample holds images, and this model reads none".into()))
            }
            Self::Named(data_set) => {
                let folder = Fetcher::from_env()?.verbose(shows_progress).data_set(*data_set)?;
                Ok(match data_set {
                    DataSet::TinyShakespeare => folder.join("input.txt"),
                    DataSet::Enwik8 => folder.join("enwik8"),
                    _ => folder,
                })
            }
            Self::Path(path) => Ok(path.clone()),
        }
    }
}
