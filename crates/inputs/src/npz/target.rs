//! `y` as classes or as quantities.

use std::collections::HashMap;
use std::path::Path;

use ndarray::{ArrayD, ArrayView1};
use num_traits::AsPrimitive;

use super::header::Stored;
use crate::analysis::{Analysis, Analyzer, LabelledRows, leak_warning};
use crate::limits::check_classes;
use crate::messages::counted;
use crate::numeric::{distinct, is_constant, missing_codes};
use crate::task::{TaskGuess, TaskKind, ambiguous_task};
use crate::{Error, Result, bail};

/// An archive's `y`, as one number for each example.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    path: &'a Path,
    values: Vec<f64>,
    is_integer_type: bool,
}

/// What there is to learn from an archive.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Problem {
    /// The classes in ascending order, or none for regression.
    pub classes: Vec<String>,
    /// The values of `y` that stand for a missing one, such as -9999.
    pub missing_codes: Vec<f64>,
    /// The examples that have a target.
    pub labelled: LabelledRows,
    /// What was left out or looks wrong, in words for the user.
    pub notes: Vec<String>,
}

impl<'a> Target<'a> {
    /// Reads `y` of the shape `[N]` or `[N, 1]`, or one-hot rows. Errors name `path`.
    pub fn new<T: AsPrimitive<f64>>(path: &'a Path, y: ArrayD<T>, stored: Stored) -> Result<Self> {
        let shape = y.shape();
        let values = match shape {
            [_] | [_, 1] if stored == Stored::Float && size_of::<T>() == size_of::<f32>() => {
                y.iter().map(|value| as_written(value.as_() as f32)).collect()
            }
            [_] | [_, 1] => y.iter().map(|value| value.as_()).collect(),
            [_, _] if let Some(labels) = y.rows().into_iter().map(one_hot_index).collect() => {
                labels
            }
            _ => bail!(
                path,
                "`y` has the shape {shape:?}, and needs one number or a one-hot row for each row of `x`"
            ),
        };
        let is_integer_type = stored != Stored::Float || matches!(shape, [_, (2..)]);
        Ok(Self { path, values, is_integer_type })
    }

    /// The number of each example.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The task if `x` holds images. Single pixels say nothing of the order of the numbers, which
    /// for images are mostly classes.
    pub fn task_for_images(&self) -> TaskKind {
        let task = TaskGuess::of(&self.values, self.is_integer_type).default_task();
        task.or(TaskGuess::of(&self.values, true).default_task()).unwrap_or(TaskKind::Regress)
    }

    /// Examines `y` beside `x`. Each of the `blocks` has some columns of `x`, one after another.
    ///
    /// Without a `task` it guesses as for a [table](crate::table::Target::find), except that
    /// integers that count up from 0 or 1 are classes where nothing shows otherwise.
    pub fn problem<E: From<Error>>(
        &self,
        task: Option<TaskKind>,
        blocks: impl IntoIterator<Item = Result<Vec<f64>, E>>,
    ) -> Result<Problem, E> {
        let guess = || TaskGuess::of(&self.values, self.is_integer_type);
        let mut analyzer = Analyzer::new(&self.values, task.map_or_else(guess, TaskGuess::Certain));
        let mut columns = 0..;
        for block in blocks {
            for (values, column) in block?.chunks_exact(self.values.len().max(1)).zip(&mut columns)
            {
                if !is_constant(values) {
                    analyzer.add(column, values, false);
                }
            }
        }
        Ok(self.problem_from(analyzer.finish())?)
    }

    fn problem_from(&self, Analysis { task, duplicate_keys, leaks }: Analysis) -> Result<Problem> {
        let mut problem = Problem::default();
        match task {
            None => bail!(self.path, "`y` {}", ambiguous_task(&self.values)),
            Some(TaskKind::Regress) if is_constant(&self.values) => {
                bail!(self.path, "`y` has one value, so there is nothing to learn")
            }
            Some(TaskKind::Regress) => problem.missing_codes = missing_codes(&self.values),
            Some(TaskKind::Classify) => {
                let levels = distinct(&self.values);
                if let Err(needs) = check_classes(levels.len()) {
                    bail!(self.path, "`y` has {}, and {needs}", counted(levels.len(), "class"));
                }
                problem.classes = levels.iter().map(f64::to_string).collect();
                problem.labelled.labels = self.labels(&problem.classes)?;
            }
        }
        for column in leaks {
            problem.notes.push(leak_warning(&format!("column {column} of `x`"), "`y`"));
        }
        let rows = self.rows_without(&problem.missing_codes);
        if let Some(code) = problem.missing_codes.first() {
            let left_out = counted(self.values.len() - rows.len(), "example");
            problem.notes.push(format!("left out {left_out} with no target, such as {code}"));
        }
        let keys = duplicate_keys.map(|keys| rows.iter().map(|&row| keys[row]).collect());
        (problem.labelled.rows, problem.labelled.duplicate_keys) = (rows, keys);
        Ok(problem)
    }

    /// The examples whose number is none of the `missing_codes`.
    pub fn rows_without(&self, missing_codes: &[f64]) -> Vec<usize> {
        (0..self.values.len()).filter(|&row| !missing_codes.contains(&self.values[row])).collect()
    }

    /// The index of each example's number in `classes`, which may be another archive's.
    pub fn labels(&self, classes: &[String]) -> Result<Vec<i64>> {
        let indices: HashMap<_, _> = classes.iter().zip(0..).collect();
        let label = |(row, value): (usize, &f64)| match indices.get(&(value + 0.0).to_string()) {
            Some(&label) => Ok(label),
            None => bail!(self.path, "`y[{row}]` is {value}, which is no class of the model"),
        };
        self.values.iter().enumerate().map(label).collect()
    }
}

/// By its digits, so that the class 0.1 is not 0.10000000149011612.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

fn one_hot_index(row: ArrayView1<impl AsPrimitive<f64>>) -> Option<f64> {
    let values = row.iter().map(|value| value.as_()).enumerate();
    let mut nonzero = values.filter(|&(_, value)| value != 0.0);
    match (nonzero.next(), nonzero.next()) {
        (Some((index, 1.0)), None) => Some(index as f64),
        _ => None,
    }
}
