use std::fs;
use std::path::Path;

use crate::images::{holds_cifar, holds_idx};
use crate::photos::holds_class_folders;
use crate::table::is_table_path;
use crate::{Error, Result, bail};

/// The kinds of data that have a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DataKind {
    /// A folder for [`read_idx`](crate::images::read_idx).
    Idx,
    /// A folder for [`read_cifar`](crate::images::read_cifar).
    Cifar,
    /// A folder of class folders, for [`photos`](crate::photos).
    Photos,
    /// A delimited, JSON Lines, Parquet or Excel file, for [`table`](crate::table).
    Table,
    /// An `.npz` file, for [`npz`](crate::npz).
    Npz,
    /// Any other file, which is read as bytes.
    Bytes,
}

impl DataKind {
    /// Recognises a file by its extension, and a folder by the names in it. Nothing is loaded.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !fs::metadata(path).map_err(Error::unreadable(path))?.is_dir() {
            let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            return Ok(match extension.as_str() {
                _ if is_table_path(path) => Self::Table,
                "npz" => Self::Npz,
                _ => Self::Bytes,
            });
        }
        if holds_idx(path)? {
            Ok(Self::Idx)
        } else if holds_cifar(path)? {
            Ok(Self::Cifar)
        } else if holds_class_folders(path)? {
            Ok(Self::Photos)
        } else {
            bail!(
                path,
                "this folder has no IDX files, no CIFAR files and no class folders of images: \
                 put images in one folder for each class, or name the file of a table, an NPZ archive or a text"
            )
        }
    }
}
