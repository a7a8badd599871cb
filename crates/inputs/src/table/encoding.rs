use std::collections::BTreeMap;
use std::path::Path;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize};

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::feature::{Feature, Fitted, Transform};
use super::kind::NumberFormat;
use super::numbers::training_mark;
use super::read::GivenNames;
use super::target::Target;
use super::target_cells::TargetCells;
use crate::limits::MAX_BYTES;
use crate::messages::{counted, listed, quoted};
use crate::numeric::Scale;
use crate::{Result, TaskKind, bail, check_indices, ensure};

const FORMAT: u32 = 2;

/// How a table's columns become a model's inputs and targets. Store it with the model.
///
/// It finds columns by name, so a table may have them in any order, and others besides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    features: Vec<Feature>,
    target: String,
    #[serde(flatten)]
    output: Output,
    #[serde(default, rename = "target_notation")]
    target_format: NumberFormat,
    /// All the columns of a file without a header, in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    given_names: Option<Vec<String>>,
    /// By column, for a later table whose own cells are ambiguous.
    decimal_marks: BTreeMap<String, DecimalMark>,
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    Classes(Vec<String>),
    TargetScale(Scale),
}

/// The targets of some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Indices into [`Encoding::classes`].
    Labels(Vec<i64>),
    /// Numbers, standardised by [`Encoding::target_scale`].
    Values(Vec<f32>),
}

impl Encoding {
    /// Fits scales and vocabularies on the training `rows`, for every column but the target and
    /// those to `ignore`. Ids, constants, dates and free text are left out with a note.
    pub fn fit(table: &Table, target: &Target, rows: &[usize], ignore: &[&str]) -> Result<Self> {
        check_indices(rows, table.rows())?;
        ensure!(!rows.is_empty(), "an encoding needs training rows to fit on");
        let cells = TargetCells { table, column: table.column(&target.name)? };
        let (mut features, mut notes) = (Vec::new(), Vec::new());
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        for column in table.input_columns(cells.column, ignore)? {
            let name = &table.names()[column];
            match Feature::fit(table, column, rows, &mut notes)? {
                // A name that two columns share could not be found again.
                Fitted::Kept(feature) => features.push(table.column(name).map(|_| feature)?),
                Fitted::Unusable(reason) => left_out.entry(reason).or_default().push(quoted(name)),
            }
        }
        notes.extend(left_out.into_iter().map(|(reason, names)| {
            format!("left out {} with {reason}: {}", counted(names.len(), "column"), listed(names))
        }));
        if features.is_empty() {
            notes.insert(0, "it has no column to learn from".into());
            bail!(&table.path, "{}", notes.join("; "));
        }

        let output = match target.task() {
            TaskKind::Classify => Output::Classes(target.classes().to_vec()),
            TaskKind::Regress => {
                let values = cells.values(rows, None, &target.format)?;
                Output::TargetScale(Scale::of_target(&values))
            }
        };
        let numeric = features
            .iter()
            .filter(|feature| matches!(feature.transform, Transform::Standardised(_)));
        let regressed = (target.task() == TaskKind::Regress).then_some(&target.name);
        let names = Vec::from_iter(numeric.map(|feature| &feature.name).chain(regressed));
        let decimal_marks = decimal_marks_of(table, &names, &mut notes)?;
        Ok(Self {
            format: FORMAT,
            features,
            target: target.name.clone(),
            output,
            target_format: target.format.clone(),
            given_names: table.given_names.clone(),
            decimal_marks,
            notes,
        })
    }

    /// Reads a later table. If it has no header, its columns have the `names`, or else those that
    /// the training table was given, with or without the target.
    pub fn read(&self, path: impl AsRef<Path>, names: Option<&[String]>) -> Result<Table> {
        let names = names.or(self.given_names.as_deref());
        let names = names.map(|names| Vec::from_iter(names.iter().map(String::as_str)));
        let given = names.as_deref().map(|all| GivenNames { all, optional: Some(&self.target) });
        Table::read_as(path.as_ref(), &self.columns(), given)
    }

    /// The number of inputs of a model.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The task that it was fitted for.
    pub fn task(&self) -> TaskKind {
        match self.output {
            Output::Classes(_) => TaskKind::Classify,
            Output::TargetScale(_) => TaskKind::Regress,
        }
    }

    /// The name of the target column.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The names of the input columns and then the target's, for [`Table::read`] to expect.
    pub fn columns(&self) -> Vec<&str> {
        self.features.iter().map(|feature| feature.name.as_str()).chain([self.target()]).collect()
    }

    /// The classes as the data spells them. Empty for regression.
    pub fn classes(&self) -> &[String] {
        match &self.output {
            Output::Classes(classes) => classes,
            Output::TargetScale(_) => &[],
        }
    }

    /// How a regression's targets are standardised.
    pub fn target_scale(&self) -> Option<Scale> {
        match self.output {
            Output::Classes(_) => None,
            Output::TargetScale(scale) => Some(scale),
        }
    }

    /// The inputs of `rows`, as `[N, width]`. The table needs no target column.
    pub fn inputs(&self, table: &Table, rows: &[usize]) -> Result<Array2<f32>> {
        let mut inputs = Array2::zeros(self.input_shape(table, rows)?);
        self.write_inputs(table, rows, inputs.as_slice_mut().unwrap_or_default())?;
        Ok(inputs)
    }

    /// The shape of the inputs of `rows`. It is an error if they take over 8 GiB.
    pub fn input_shape(&self, table: &Table, rows: &[usize]) -> Result<[usize; 2]> {
        check_indices(rows, table.rows())?;
        let (count, width) = (rows.len(), self.width());
        let fits = count as u64 * width as u64 <= MAX_BYTES / size_of::<f32>() as u64;
        ensure!(fits, &table.path, "{count} rows of {width} inputs are past the limit of 8 GiB");
        Ok([count, width])
    }

    /// As [`inputs`](Self::inputs), into row-major memory that holds zeros.
    pub fn write_inputs(&self, table: &Table, rows: &[usize], out: &mut [f32]) -> Result<()> {
        let [count, width] = self.input_shape(table, rows)?;
        ensure!(out.len() == count * width, "the output must have {count}×{width} values");
        let mut start = 0;
        for feature in &self.features {
            let out = out.chunks_exact_mut(width.max(1)).map(|row| &mut row[start..]);
            feature.write(table, rows, self.mark_of(&feature.name), out)?;
            start += feature.width();
        }
        Ok(())
    }

    /// The targets of `rows`.
    pub fn targets(&self, table: &Table, rows: &[usize]) -> Result<Targets> {
        check_indices(rows, table.rows())?;
        let cells = TargetCells { table, column: table.column(&self.target)? };
        let Some(scale) = self.target_scale() else {
            return cells.labels(rows, self.classes()).map(Targets::Labels);
        };
        let values = cells.values(rows, self.mark_of(&self.target), &self.target_format)?;
        let values: Vec<_> = values.into_iter().map(|value| scale.apply(value) as f32).collect();
        let reason = "is too far from the training targets";
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(table.bad_cell(rows[index], cells.column, reason)),
            None => Ok(Targets::Values(values)),
        }
    }

    /// The rows of `table` that have a target. It is an error if none has.
    pub fn labelled_rows(&self, table: &Table) -> Result<Vec<usize>> {
        let cells = TargetCells { table, column: table.column(&self.target)? };
        match &self.output {
            Output::Classes(classes) => cells.rows_with_classes(classes),
            _ => cells.rows_with_values(self.mark_of(&self.target), &self.target_format),
        }
    }

    /// Notes on the cells of another table that training did not prepare a model for: new
    /// categories, far outliers, and missing cells in a column that had none.
    pub fn surprises(&self, table: &Table) -> Result<Vec<String>> {
        let note = |feature: &Feature| feature.unseen_values(table, self.mark_of(&feature.name));
        self.features.iter().map(note).filter_map(Result::transpose).collect()
    }

    /// A few lines for the user: the target, the inputs, and what was left out.
    pub fn describe(&self) -> Vec<String> {
        let target = match &self.output {
            Output::Classes(classes) => {
                let names = listed(classes.iter().map(quoted));
                format!("{}: {names}", counted(classes.len(), "class"))
            }
            Output::TargetScale(Scale { mean, std, compression: None, .. }) => {
                format!("the mean {} and deviation {}", *mean as f32, *std as f32)
            }
            Output::TargetScale(_) => "a long tail, so it is learnt on a logarithmic scale".into(),
        };
        let mut lines = vec![format!("the target {} has {target}", quoted(&self.target))];
        let (text, numeric): (Vec<_>, Vec<_>) = self
            .features
            .iter()
            .partition(|feature| matches!(feature.transform, Transform::OneHot(_)));
        for (noun, features) in [("numeric column", numeric), ("text column", text)] {
            if !features.is_empty() {
                lines.push(format!(
                    "{} from {}: {}",
                    counted(features.iter().map(|feature| feature.width()).sum(), "input"),
                    counted(features.len(), noun),
                    listed(features.iter().map(|feature| quoted(&feature.name)))
                ));
            }
        }
        lines.extend_from_slice(&self.notes);
        lines
    }

    fn mark_of(&self, column: &str) -> Option<DecimalMark> {
        self.decimal_marks.get(column).copied()
    }
}

/// The marks of these columns of numbers. One that shows none takes that of the rest, if they agree.
fn decimal_marks_of(
    table: &Table,
    names: &[&String],
    notes: &mut Vec<String>,
) -> Result<BTreeMap<String, DecimalMark>> {
    let shown = names.iter().map(|name| training_mark(table, table.column(name)?, notes));
    let shown = shown.collect::<Result<Vec<_>>>()?;
    let mut marks = shown.iter().flatten().copied();
    let common = marks.next().filter(|&first| marks.all(|mark| mark == first));
    let entry = |(&name, mark): (&&String, Option<_>)| Some((name.clone(), mark.or(common)?));
    Ok(names.iter().zip(shown).filter_map(entry).collect())
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        format @ ..=FORMAT => Ok(format),
        format => Err(serde::de::Error::custom(format!(
            "the table's encoding has format {format}, and this version reads up to format {FORMAT}: upgrade gradkiln"
        ))),
    }
}
