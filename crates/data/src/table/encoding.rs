use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::Tensor;
use gradkiln_backend::internal::float_tensor;
use serde::{Deserialize, Deserializer, Serialize};

use super::feature::{Code, Feature, Fitted};
use super::numbers::Notation;
use super::read::GivenNames;
use super::target::{read_labels, read_values, rows_with_classes, rows_with_values};
use super::{DecimalMark, Scale, Table, Target};
use crate::limits::MOST_BYTES;
use crate::notes::{counted, listed, quoted};
use crate::{Arrays, Error, Result, TaskKind};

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
    #[serde(default)]
    target_notation: Notation,
    /// All the columns of a file without a header, in order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    given_names: Option<Vec<String>>,
    /// By column, for a later table whose own cells leave it open.
    decimal_marks: BTreeMap<String, DecimalMark>,
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    Classes(Vec<String>),
    TargetScale(Scale),
}

impl Encoding {
    /// Fits scales and vocabularies on the training `rows`, for every column but the target and
    /// those to `ignore`. Ids, constants, dates and free text are left out with a note.
    pub fn fit(table: &Table, target: &Target, rows: &[usize], ignore: &[&str]) -> Result<Self> {
        table.check_rows(rows)?;
        if rows.is_empty() {
            return Err(Error::BadArgument("an encoding needs training rows to fit on".into()));
        }
        let target_column = table.column(&target.name)?;
        let (mut features, mut notes) = (Vec::new(), Vec::new());
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        for column in table.input_columns(target_column, ignore)? {
            let name = &table.names()[column];
            match Feature::fit(table, column, rows, &mut notes)? {
                // A name that two columns share could not be found again.
                Fitted::Kept(feature) => features.push(table.column(name).map(|_| feature)?),
                Fitted::LeftOut(reason) => left_out.entry(reason).or_default().push(quoted(name)),
            }
        }
        notes.extend(left_out.into_iter().map(|(reason, names)| {
            format!("left out {} with {reason}: {}", counted(names.len(), "column"), listed(names))
        }));
        if features.is_empty() {
            notes.insert(0, "it has no column to learn from".into());
            return Err(Error::bad_file(&table.path, notes.join("; ")));
        }

        let output = match target.task {
            TaskKind::Classify => Output::Classes(target.classes.clone()),
            TaskKind::Regress => {
                let values = read_values(table, target_column, rows, None, &target.notation)?;
                Output::TargetScale(Scale::of_target(&values))
            }
        };
        let numeric =
            features.iter().filter(|feature| matches!(feature.code, Code::Standardised(_)));
        let regressed = (target.task == TaskKind::Regress).then_some(&target.name);
        let names = Vec::from_iter(numeric.map(|feature| &feature.name).chain(regressed));
        let decimal_marks = decimal_marks_of(table, &names, &mut notes)?;
        Ok(Self {
            format: FORMAT,
            features,
            target: target.name.clone(),
            output,
            target_notation: target.notation.clone(),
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

    /// The inputs of `rows`, as `f32` `[N, width]`. The table needs no target column.
    pub fn inputs(&self, table: &Table, rows: &[usize]) -> Result<Tensor> {
        table.check_rows(rows)?;
        let (count, width) = (rows.len(), self.width());
        if count as u64 * width as u64 > MOST_BYTES / size_of::<f32>() as u64 {
            let reason = format!("{count} rows of {width} inputs are past the limit of 8 GiB");
            return Err(Error::bad_file(&table.path, reason));
        }
        let mut written = Ok(());
        let inputs = float_tensor(&[count as i64, width as i64], |memory| {
            let mut start = 0;
            written = self.features.iter().try_for_each(|feature| {
                let out = memory.chunks_exact_mut(width.max(1)).map(|row| &mut row[start..]);
                feature.write(table, rows, self.mark_of(&feature.name), out)?;
                start += feature.width();
                Ok(())
            });
        })?;
        written.map(|()| inputs)
    }

    /// The targets of `rows`: `i64` `[N]` labels, or standardised `f32` `[N, 1]` values.
    pub fn targets(&self, table: &Table, rows: &[usize]) -> Result<Tensor> {
        table.check_rows(rows)?;
        let column = table.column(&self.target)?;
        let scale = match &self.output {
            Output::Classes(classes) => {
                return Ok(Tensor::f_from_slice(&read_labels(table, column, rows, classes)?)?);
            }
            Output::TargetScale(scale) => scale,
        };
        let values =
            read_values(table, column, rows, self.mark_of(&self.target), &self.target_notation)?;
        let values: Vec<_> = values.into_iter().map(|value| scale.apply(value) as f32).collect();
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            return Err(table.bad_cell(
                rows[place],
                column,
                "is too far from the training targets",
            ));
        }
        Ok(Tensor::f_from_slice(&values)?.f_unsqueeze(1)?)
    }

    /// The inputs and targets of `rows`, ready for a [`Loader`](crate::Loader).
    pub fn dataset(&self, table: &Table, rows: &[usize]) -> Result<Arrays> {
        Arrays::new(&self.inputs(table, rows)?, &self.targets(table, rows)?)
    }

    /// The rows of `table` that have a target. It is an error if none has.
    pub fn labelled_rows(&self, table: &Table) -> Result<Vec<usize>> {
        let column = table.column(&self.target)?;
        match &self.output {
            Output::Classes(classes) => rows_with_classes(table, column, classes),
            Output::TargetScale(_) => {
                rows_with_values(table, column, self.mark_of(&self.target), &self.target_notation)
            }
        }
    }

    /// Notes on the cells of another table that training did not prepare a model for: new
    /// categories, far outliers, and gaps in a column that had none.
    pub fn surprises(&self, table: &Table) -> Result<Vec<String>> {
        let notes = self
            .features
            .iter()
            .map(|feature| feature.surprises(table, self.mark_of(&feature.name)));
        notes.filter_map(Result::transpose).collect()
    }

    /// A few lines for the user: the target, the inputs, and what was left out.
    pub fn describe(&self) -> Vec<String> {
        let target = match &self.output {
            Output::Classes(classes) => {
                format!(
                    "{}: {}",
                    counted(classes.len(), "class"),
                    listed(classes.iter().map(quoted))
                )
            }
            Output::TargetScale(Scale { mean, std, compression: None, .. }) => {
                format!("the mean {} and deviation {}", *mean as f32, *std as f32)
            }
            Output::TargetScale(_) => "a long tail, so it is learnt on a logarithmic scale".into(),
        };
        let mut lines = vec![format!("the target {} has {target}", quoted(&self.target))];
        let (text, numeric): (Vec<_>, Vec<_>) =
            self.features.iter().partition(|feature| matches!(feature.code, Code::OneHot(_)));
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
    let shown = names.iter().map(|name| DecimalMark::shown_by(table, table.column(name)?, notes));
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
