//! A target as an encoding stores it.

use serde::{Deserialize, Serialize};

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::kind::NumberFormat;
use super::target::Target;
use super::target_cells::TargetCells;
use crate::messages::{counted, listed, quoted};
use crate::numeric::Scale;
use crate::{Result, TaskKind};

/// How one column becomes a model's targets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetColumn {
    #[serde(rename = "target")]
    name: String,
    #[serde(flatten)]
    output: Output,
    #[serde(default, rename = "target_notation")]
    pub(super) format: NumberFormat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    Classes(Vec<String>),
    TargetScale(Scale),
}

impl TargetColumn {
    /// The name of the column.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The classes as the data spells them. Empty if it is regressed.
    pub fn classes(&self) -> &[String] {
        match &self.output {
            Output::Classes(classes) => classes,
            Output::TargetScale(_) => &[],
        }
    }

    /// How it is standardised, if it is regressed.
    pub fn scale(&self) -> Option<Scale> {
        match self.output {
            Output::Classes(_) => None,
            Output::TargetScale(scale) => Some(scale),
        }
    }

    pub(super) fn fit(table: &Table, target: &Target, rows: &[usize]) -> Result<Self> {
        let cells = TargetCells { table, column: table.column(&target.name)? };
        let output = match target.task() {
            TaskKind::Classify => Output::Classes(target.classes().to_vec()),
            TaskKind::Regress => {
                Output::TargetScale(Scale::of_target(&cells.values(rows, None, &target.format)?))
            }
        };
        Ok(Self { name: target.name.clone(), output, format: target.format.clone() })
    }

    /// The index of each row's class, or its standardised value.
    pub(super) fn encode(
        &self,
        table: &Table,
        rows: &[usize],
        mark: Option<DecimalMark>,
    ) -> Result<Vec<f32>> {
        let cells = TargetCells { table, column: table.column(&self.name)? };
        let Some(scale) = self.scale() else {
            return Ok(cells.labels(rows, self.classes())?.iter().map(|&l| l as f32).collect());
        };
        let values = cells.values(rows, mark, &self.format)?;
        let values: Vec<_> = values.into_iter().map(|value| scale.apply(value) as f32).collect();
        let reason = "is too far from the training targets";
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(table.bad_cell(rows[index], cells.column, reason)),
            None => Ok(values),
        }
    }

    pub(super) fn labelled_rows(
        &self,
        table: &Table,
        mark: Option<DecimalMark>,
    ) -> Result<Vec<usize>> {
        let cells = TargetCells { table, column: table.column(&self.name)? };
        match &self.output {
            Output::Classes(classes) => cells.rows_with_classes(classes),
            Output::TargetScale(_) => cells.rows_with_values(mark, &self.format),
        }
    }

    pub(super) fn describe(&self) -> String {
        let values = match &self.output {
            Output::Classes(classes) => {
                let names = listed(classes.iter().map(quoted));
                format!("{}: {names}", counted(classes.len(), "class"))
            }
            Output::TargetScale(Scale { mean, std, compression: None, .. }) => {
                format!("the mean {} and deviation {}", *mean as f32, *std as f32)
            }
            Output::TargetScale(_) => "a long tail, so it is learnt on a logarithmic scale".into(),
        };
        format!("the target {} has {values}", quoted(&self.name))
    }
}

/// One target or more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTargets", into = "StoredTargets")]
pub(super) struct TargetColumns(pub(super) Vec<TargetColumn>);

/// The first target has the keys that every format gives it.
#[derive(Serialize, Deserialize)]
struct StoredTargets {
    #[serde(flatten)]
    first: TargetColumn,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_targets: Vec<TargetColumn>,
}

impl From<StoredTargets> for TargetColumns {
    fn from(stored: StoredTargets) -> Self {
        Self([stored.first].into_iter().chain(stored.more_targets).collect())
    }
}

impl From<TargetColumns> for StoredTargets {
    fn from(TargetColumns(mut targets): TargetColumns) -> Self {
        Self { first: targets.remove(0), more_targets: targets }
    }
}
