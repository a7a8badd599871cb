//! Examples of any kind, and reading further ones for a model that exists.

use std::path::Path;
use std::rc::Rc;

use gradkiln_backend::Tensor;
use gradkiln_data::photos::Photos;
use gradkiln_data::table::{DecimalMark, Table};
use gradkiln_data::{DataKind, Dataset, Images};

use super::{Source, arrays, bytes, photos, small_images, table};
use crate::error::require;
use crate::model::{Reads, Signature};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

/// Data for a trained model: a path, or the name of a data set. A `&str` or `&Path` converts to it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Inputs {
    pub(super) source: String,
    pub(super) decimal_mark: Option<DecimalMark>,
    pub(super) columns: Option<Vec<String>>,
    pub(super) skips_broken: bool,
    pub(super) shows_progress: bool,
}

impl<P: AsRef<Path>> From<P> for Inputs {
    fn from(source: P) -> Self {
        let source = source.as_ref().to_string_lossy().into_owned();
        Self {
            source,
            decimal_mark: None,
            columns: None,
            skips_broken: false,
            shows_progress: false,
        }
    }
}

impl Inputs {
    /// A recipe's own data.
    pub(crate) fn of(Sections { data, .. }: &Sections) -> Self {
        let columns = Some(data.columns.clone()).filter(|names| !names.is_empty());
        Self {
            decimal_mark: data.decimal_mark,
            columns,
            ..Self::from(&data.source).skip_broken(data.skip_broken)
        }
    }

    /// The names of the columns of a table without a header. By default they are those that the
    /// training table was given.
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// How a table writes its numbers, for when that is ambiguous.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// Whether to leave out broken images with a note, instead of failing.
    pub fn skip_broken(self, skips_broken: bool) -> Self {
        Self { skips_broken, ..self }
    }

    /// Whether a download shows its progress on standard error.
    pub fn verbose(self, shows_progress: bool) -> Self {
        Self { shows_progress, ..self }
    }

    /// Reads them as the model's training data was read. Unless `is_labelled`, targets are dummies.
    pub(crate) fn read(
        &self,
        signature: &Signature,
        is_labelled: bool,
        notes: &mut Vec<String>,
    ) -> Result<Examples> {
        let is_table = matches!(signature.reads, Reads::Table { .. });
        require(
            self.decimal_mark.is_none() || is_table,
            "a decimal mark is for tables, and this model reads none",
        )?;
        require(
            self.columns.is_none() || is_table,
            "columns are for tables, and this model reads none",
        )?;
        let is_images = matches!(signature.reads, Reads::Images { .. });
        require(
            !self.skips_broken || is_images,
            "only photos are skipped when broken, and this model reads none",
        )?;
        let source = Source::find(&self.source)?;
        let path = || source.path(self.shows_progress);
        let kind = source.kind(false);
        let is_file = matches!(&source, Source::Path(path) if path.is_file());
        match (&signature.reads, kind) {
            (Reads::Images { .. } | Reads::Arrays { .. }, Ok(DataKind::Npz)) => {
                arrays::read_for(&path()?, signature, is_labelled)
            }
            (Reads::Images { .. }, Ok(DataKind::Idx | DataKind::Cifar)) => {
                small_images::read_for(&source, self, signature, is_labelled)
            }
            (Reads::Images { preprocess }, _) if !(is_file && is_labelled) => photos::read_for(
                &path()?,
                self,
                preprocess,
                is_labelled.then_some(&signature.classes),
                notes,
            ),
            (Reads::Table { encoding }, Ok(DataKind::Table | DataKind::Bytes)) => {
                table::read_for(&path()?, self, encoding, is_labelled, notes)
            }
            (Reads::Bytes, kind) if is_file || matches!(kind, Ok(DataKind::Bytes)) => {
                bytes::read_for(&path()?, signature, notes)
            }
            _ => Err(self.of_another_kind(signature)),
        }
    }

    pub(super) fn of_another_kind(&self, signature: &Signature) -> Error {
        let source = &self.source;
        Error::BadInput(format!(
            "{source} is not the kind of data that this model reads, which is {signature}"
        ))
    }
}

pub(crate) struct Examples {
    pub(crate) dataset: Box<dyn Dataset<Batch = (Tensor, Tensor)>>,
    pub(crate) origin: Origin,
}

impl Examples {
    pub(super) fn new(
        dataset: impl Dataset<Batch = (Tensor, Tensor)> + 'static,
        origin: Origin,
    ) -> Self {
        Self { dataset: Box::new(dataset), origin }
    }
}

/// What tells a person which example is meant.
pub(crate) enum Origin {
    Images(Images),
    Photos(Photos),
    /// With each example's row.
    Table(Rc<Table>, Vec<usize>),
    Rows,
}

impl Origin {
    /// A photo's path, and otherwise the row, counted from 1.
    pub(crate) fn name(&self, index: usize) -> String {
        match self {
            Self::Photos(photos) if let Some(path) = photos.path(index) => {
                path.display().to_string()
            }
            Self::Table(table, rows) if let Some(number) = table.row_number(rows[index]) => {
                number.to_string()
            }
            _ => (index + 1).to_string(),
        }
    }

    pub(crate) fn picture(&self, index: usize) -> Option<Vec<u8>> {
        match self {
            Self::Images(images) => images.thumbnail(index).ok(),
            Self::Photos(photos) => photos.thumbnail(index, 192).ok(),
            _ => None,
        }
    }
}
