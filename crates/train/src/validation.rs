use std::collections::BTreeSet;

use gradkiln_data::{Batch, Loader};

use crate::Result;
use crate::error::require;

/// The validation data of a fit: `None`, one set as `&loader`, or several as `[("name", &loader), ..]`.
///
/// A set's values are named `val/NAME/…`, or `val/…` if its name is empty. The first set has the loss
/// that is watched by default, and calibrates the task.
pub struct Validation<'a, B>(pub(crate) Vec<(String, &'a Loader<B>)>);

gradkiln_backend::debug_fields!([B] Validation<'_, B> {});

impl<'a, B> From<&'a Loader<B>> for Validation<'a, B> {
    fn from(loader: &'a Loader<B>) -> Self {
        Some(loader).into()
    }
}

impl<'a, B> From<Option<&'a Loader<B>>> for Validation<'a, B> {
    fn from(loader: Option<&'a Loader<B>>) -> Self {
        loader.into_iter().map(|loader| ("", loader)).collect()
    }
}

impl<'a, B, const N: usize> From<[(&str, &'a Loader<B>); N]> for Validation<'a, B> {
    fn from(named: [(&str, &'a Loader<B>); N]) -> Self {
        named.into_iter().collect()
    }
}

impl<'a, 'n, B> FromIterator<(&'n str, &'a Loader<B>)> for Validation<'a, B> {
    fn from_iter<I: IntoIterator<Item = (&'n str, &'a Loader<B>)>>(named: I) -> Self {
        Self(named.into_iter().map(|(name, loader)| (name.into(), loader)).collect())
    }
}

impl<'a, B: Batch> Validation<'a, B> {
    pub(crate) fn check(&self) -> Result<()> {
        let names = BTreeSet::from_iter(self.0.iter().map(|(name, _)| name));
        let is_fit = |name: &&String| !name.contains('/') && *name != "loss";
        require(
            names.len() == self.0.len() && names.iter().all(is_fit),
            "each validation set needs its own name, which has no `/` and is not `loss`",
        )?;
        require(
            self.0.iter().all(|(_, loader)| loader.batches() > 0),
            "the validation data has no batch",
        )
    }

    pub(crate) fn first(&self) -> Option<&'a Loader<B>> {
        self.0.first().map(|(_, loader)| *loader)
    }

    /// The name of each set's loss.
    pub(crate) fn losses(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| in_set("val/loss", name)).collect()
    }
}

/// Puts the name of a validation `set` after the stage in a value's `name`.
pub(crate) fn in_set(name: &str, set: &str) -> String {
    if set.is_empty() { name.into() } else { name.replacen('/', &format!("/{set}/"), 1) }
}
