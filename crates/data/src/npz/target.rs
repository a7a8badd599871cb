//! `y` as classes or as quantities.

use std::collections::HashMap;
use std::path::Path;

use gradkiln_backend::{Kind, Tensor};

use super::{Array, Npz, Stored};
use crate::limits::check_classes;
use crate::notes::counted;
use crate::numeric::{is_constant, missing_codes};
use crate::split::split_rows;
use crate::survey::{Findings, Survey, leak_warning};
use crate::task::{Guess, distinct, unsettled};
use crate::{Error, Result, Split, TaskKind};

/// The values of `x` that are held as `f64` at one time.
const VALUES_PER_BLOCK: i64 = 1 << 22;

/// An archive's `y`, as one number for each example.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    archive: &'a Npz,
    values: Vec<f64>,
    is_integer: bool,
}

/// What there is to learn from an archive.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Problem {
    /// The classes in rising order, or none for regression.
    pub classes: Vec<String>,
    /// The values of `y` that stand for a missing one, such as -9999.
    pub missing_codes: Vec<f64>,
    /// The examples that have a target.
    pub rows: Vec<usize>,
    /// What was left out or looks wrong, in words for the user.
    pub notes: Vec<String>,
    /// The class of each of `rows`, and for regression 0.
    labels: Vec<i64>,
    /// For each of them, a key that it shares with its copies.
    keys: Option<Vec<u64>>,
}

impl Problem {
    /// Holds out `fraction` of the examples that have a target, and of each class. Copies stay on
    /// one side.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<Split> {
        let mut split = split_rows(&self.labels, self.keys.as_deref(), fraction, seed)?;
        split.train.iter_mut().chain(&mut split.val).for_each(|place| *place = self.rows[*place]);
        Ok(split)
    }
}

impl Npz {
    /// Reads `y` of the shape `[N]` or `[N, 1]`. Of a one-hot row it takes the place of the 1.
    pub fn target(&self) -> Result<Target<'_>> {
        let (values, is_integer) = read_targets(&self.path, self.y.as_ref())?;
        Ok(Target { archive: self, values, is_integer })
    }
}

/// The number of each example, and whether the file types them as integers.
pub(super) fn read_targets(path: &Path, y: Option<&Array>) -> Result<(Vec<f64>, bool)> {
    let refuse = |reason: String| Error::bad_file(path, reason);
    let y = y.ok_or_else(|| refuse("it has no array named `y`".into()))?;
    let (values, is_integer) = match y.tensor.size()[..] {
        [_] | [_, 1] => (y.tensor.f_reshape(-1)?, y.stored != Stored::Float),
        [_, _] if is_one_hot(&y.tensor)? => (y.tensor.f_argmax(1, false)?, true),
        ref shape => {
            return Err(refuse(format!(
                "`y` has the shape {shape:?}, and needs one number or a one-hot row for each row of `x`"
            )));
        }
    };
    let values = match values.f_kind()? {
        // By its digits, so that the class 0.1 is not 0.10000000149011612.
        Kind::Float => Vec::<f32>::try_from(values)?.into_iter().map(as_written).collect(),
        _ => Vec::try_from(values.f_to_kind(Kind::Double)?)?,
    };
    Ok((values, is_integer))
}

/// Single pixels say nothing of the order of the numbers, which for pictures are mostly classes.
pub(super) fn guess_for_pixels(values: &[f64], is_integer: bool) -> TaskKind {
    match Guess::of(values, is_integer) {
        Guess::Settled(task) | Guess::Open { if_unsettled: Some(task) } => task,
        Guess::Open { .. } => match Guess::of(values, true) {
            Guess::Open { if_unsettled: Some(task) } => task,
            _ => TaskKind::Regress,
        },
    }
}

impl Target<'_> {
    /// The number of each example.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The classes in rising order, or none for regression, as [`problem`](Self::problem) finds them.
    pub fn classes(&self, task: Option<TaskKind>) -> Result<Vec<String>> {
        Ok(self.problem(task)?.classes)
    }

    /// Examines `y` beside `x`. Without a `task` it guesses as for a [table](crate::table::Target::find),
    /// except that integers that count up from 0 or 1 are classes where nothing shows otherwise.
    pub fn problem(&self, task: Option<TaskKind>) -> Result<Problem> {
        let refuse = |reason: String| Error::bad_file(&self.archive.path, format!("`y` {reason}"));
        let for_pixels =
            || self.archive.holds_pixels().then(|| guess_for_pixels(&self.values, self.is_integer));
        let guess = task
            .or_else(for_pixels)
            .map_or_else(|| Guess::of(&self.values, self.is_integer), Guess::Settled);
        let Findings { task, keys, leaks } = self.survey(guess)?;
        let warning = |column| leak_warning(&format!("column {column} of `x`"), "`y`");
        let mut notes = Vec::from_iter(leaks.into_iter().take(8).map(warning));

        let (classes, missing_codes) = match task.ok_or_else(|| refuse(unsettled(&self.values)))? {
            TaskKind::Regress if is_constant(&self.values) => {
                return Err(refuse("has one value, so there is nothing to learn".into()));
            }
            TaskKind::Regress => (Vec::new(), missing_codes(&self.values)),
            TaskKind::Classify => {
                let levels = distinct(&self.values);
                check_classes(levels.len()).map_err(|needs| {
                    refuse(format!("has {}, and {needs}", counted(levels.len(), "class")))
                })?;
                (levels.iter().map(f64::to_string).collect(), Vec::new())
            }
        };
        let rows = self.rows_without(&missing_codes);
        if let Some(code) = missing_codes.first() {
            let left_out = counted(self.values.len() - rows.len(), "example");
            notes.push(format!("left out {left_out} with no target, such as {code}"));
        }
        let labels = if classes.is_empty() { vec![0; rows.len()] } else { self.labels(&classes)? };
        let keys = keys.map(|keys| rows.iter().map(|&row| keys[row]).collect());
        Ok(Problem { classes, missing_codes, rows, notes, labels, keys })
    }

    /// The examples whose number is none of the `missing_codes`.
    pub fn rows_without(&self, missing_codes: &[f64]) -> Vec<usize> {
        (0..self.values.len()).filter(|&row| !missing_codes.contains(&self.values[row])).collect()
    }

    fn survey(&self, guess: Guess) -> Result<Findings> {
        let rows = self.values.len();
        let x = self.archive.x.tensor.f_reshape([rows as i64, -1])?;
        let (mut survey, mut column) = (Survey::new(&self.values, guess), 0);
        for block in x.f_split((VALUES_PER_BLOCK / rows as i64).max(1), 1)? {
            let block = block.f_to_kind(Kind::Double)?.f_transpose(0, 1)?.f_reshape(-1)?;
            for values in Vec::<f64>::try_from(block)?.chunks_exact(rows) {
                if !is_constant(values) {
                    survey.add(column, values, false);
                }
                column += 1;
            }
        }
        Ok(survey.findings())
    }

    /// The place of each example's number among `classes`, which may be another archive's.
    pub fn labels(&self, classes: &[String]) -> Result<Vec<i64>> {
        let places: HashMap<_, _> = classes.iter().zip(0..).collect();
        let label = |(row, value): (usize, &f64)| {
            places.get(&(value + 0.0).to_string()).copied().ok_or_else(|| {
                let reason = format!("`y[{row}]` is {value}, which is no class of the model");
                Error::bad_file(&self.archive.path, reason)
            })
        };
        self.values.iter().enumerate().map(label).collect()
    }
}

fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

fn is_one_hot(rows: &Tensor) -> Result<bool> {
    let ones = rows.f_eq(1)?;
    let counts = ones.f_sum_dim_intlist(1, false, Kind::Int64)?;
    Ok(ones.f_equal(&rows.f_ne(0)?)? && counts.f_equal(&counts.f_ones_like()?)?)
}
