//! Data for a model that exists, and how to read it.

use std::path::Path;

use gradkiln_data::table::DecimalMark;

use crate::recipe::Settings;

/// Data for a trained model: a path, or the name of a data set. A `&str` or `&Path` converts to it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Inputs {
    pub(crate) source: String,
    pub(crate) decimal_mark: Option<DecimalMark>,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) skip_broken: bool,
    pub(crate) verbose: bool,
}

impl<P: AsRef<Path>> From<P> for Inputs {
    fn from(source: P) -> Self {
        let source = source.as_ref().to_string_lossy().into_owned();
        Self { source, decimal_mark: None, columns: None, skip_broken: false, verbose: false }
    }
}

impl Inputs {
    /// A recipe's own data.
    pub(crate) fn of(Settings { data, .. }: &Settings) -> Self {
        let columns = Some(data.columns.clone()).filter(|names| !names.is_empty());
        let inputs = Self::from(&data.source).skip_broken(data.skip_broken);
        Self { decimal_mark: data.decimal_mark, columns, ..inputs }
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
    pub fn skip_broken(self, skip_broken: bool) -> Self {
        Self { skip_broken, ..self }
    }

    /// Whether a download shows its progress on standard error.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    /// The recipe keys of the options that are set.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'static str> {
        let options = [
            ("data.decimal_mark", self.decimal_mark.is_some()),
            ("data.columns", self.columns.is_some()),
            ("data.skip_broken", self.skip_broken),
        ];
        options.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }
}
