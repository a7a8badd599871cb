//! What `data.source` names.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::suggest;
use gradkiln_data::DataKind;
use gradkiln_fetch::{DataSet, Fetcher};

use crate::{Error, Result};

/// Where data comes from.
pub(crate) enum Source {
    Sample,
    Named(DataSet),
    Path(PathBuf),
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
                let reason = "there is no such file or folder, and no data set of that name";
                Err(Error::bad_file(path, format!("{reason}; {advice}")))
            }
        }
    }

    /// The format of its files. Nothing is downloaded or read.
    pub(crate) fn format(&self) -> Result<DataKind> {
        Ok(match self {
            Self::Sample | Self::Named(DataSet::Mnist | DataSet::FashionMnist) => DataKind::Idx,
            Self::Named(DataSet::Cifar10 | DataSet::Cifar100) => DataKind::Cifar,
            Self::Named(_) => DataKind::Bytes,
            Self::Path(path) => DataKind::of(path)?,
        })
    }

    /// Whether `text` names a table or a file of bytes.
    pub(crate) fn holds_text(text: &str) -> bool {
        matches!(Self::find(text).and_then(|it| it.format()), Ok(DataKind::Table | DataKind::Bytes))
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self, Self::Path(path) if path.is_file())
    }

    /// The file or folder, after a download if one is needed.
    pub(crate) fn path(&self, verbose: bool) -> Result<PathBuf> {
        match self {
            Self::Sample => {
                Err(Error::BadInput("the sample holds images, and this model reads none".into()))
            }
            Self::Named(data_set) => {
                let folder = Fetcher::from_env()?.verbose(verbose).data_set(*data_set)?;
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
