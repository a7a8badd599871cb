//! A table's columns as a model's inputs and targets.

mod describe;
mod fit;
mod inputs;
mod targets;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::features::{Feature, Layout};
use super::read::GivenNames;
use super::target_column::{TargetColumn, TargetColumns};
use crate::Result;
pub use targets::Targets;

/// How a table's columns become a model's inputs and targets. Store it with the model.
///
/// It finds columns by name, so a table may have them in any order, and others besides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    #[serde(default)]
    layout: Layout,
    /// In the order of their inputs.
    features: Vec<Feature>,
    #[serde(flatten)]
    targets: TargetColumns,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    identifiers: Vec<String>,
    /// All the columns of a file without a header, in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    given_names: Option<Vec<String>>,
    /// By column, for a later table whose own cells are ambiguous.
    decimal_marks: BTreeMap<String, DecimalMark>,
    notes: Vec<String>,
}

impl Encoding {
    /// The newest version of its stored form.
    pub const FORMAT: u32 = 3;

    /// Reads a later table. If it has no header, its columns have the `names`, or else those that
    /// the training table was given, with or without the first target.
    pub fn read(&self, path: impl AsRef<Path>, names: Option<&[String]>) -> Result<Table> {
        let names = names.or(self.given_names.as_deref());
        let names = names.map(|names| Vec::from_iter(names.iter().map(String::as_str)));
        let optional = &Vec::from_iter(self.target_columns().iter().map(TargetColumn::name));
        let given = names.as_deref().map(|all| GivenNames { all, optional });
        // A header may lack one of the expected names, and a table to predict from has no target.
        Table::read_as(path.as_ref(), &self.columns()[..=self.features.len()], given)
    }

    /// The names of the input columns and then the targets', for [`Table::read`] to expect.
    pub fn columns(&self) -> Vec<&str> {
        let targets = self.target_columns().iter().map(TargetColumn::name);
        self.features.iter().map(|feature| feature.name.as_str()).chain(targets).collect()
    }

    /// The columns that were left out as identifiers.
    pub fn identifiers(&self) -> &[String] {
        &self.identifiers
    }

    fn mark_of(&self, column: &str) -> Option<DecimalMark> {
        self.decimal_marks.get(column).copied()
    }
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    const FORMAT: u32 = Encoding::FORMAT;
    match u32::deserialize(deserializer)? {
        format @ ..=FORMAT => Ok(format),
        format => Err(serde::de::Error::custom(format!(
            "the table's encoding has format {format}, and this version reads up to format {FORMAT}: upgrade gradkiln"
        ))),
    }
}
