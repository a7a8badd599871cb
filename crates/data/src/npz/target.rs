//! `y` as classes or as quantities.

use std::collections::HashMap;
use std::path::Path;

use gradkiln_backend::{Kind, Tensor};

use super::{Npz, Stored};
use crate::limits::check_classes;
use crate::notes::counted;
use crate::task::distinct;
use crate::{Error, Result, TaskKind};

/// An archive's `y`, as one number for each example.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    path: &'a Path,
    values: Vec<f64>,
    is_integer: bool,
}

impl Npz {
    /// Reads `y` of the shape `[N]` or `[N, 1]`. Of a one-hot row it takes the place of the 1.
    pub fn target(&self) -> Result<Target<'_>> {
        let refuse = |reason: String| Error::bad_file(&self.path, reason);
        let y = self.y.as_ref().ok_or_else(|| refuse("it has no array named `y`".into()))?;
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
        Ok(Target { path: &self.path, values, is_integer })
    }
}

impl Target<'_> {
    /// The number of each example.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The classes in rising order, or none for regression.
    ///
    /// Without a `task` it guesses as for a [table](crate::table::Target::find), except that
    /// integers that count up from 0 or 1 may be more than 20 classes.
    pub fn classes(&self, task: Option<TaskKind>) -> Result<Vec<String>> {
        let guess = || TaskKind::guess(&self.values, self.is_integer);
        if task.unwrap_or_else(guess) == TaskKind::Regress {
            return Ok(Vec::new());
        }
        let levels = distinct(&self.values);
        check_classes(levels.len()).map_err(|needs| {
            let classes = counted(levels.len(), "class");
            Error::bad_file(self.path, format!("`y` has {classes}, and {needs}"))
        })?;
        Ok(levels.iter().map(f64::to_string).collect())
    }

    /// The place of each example's number among `classes`, which may be another archive's.
    pub fn labels(&self, classes: &[String]) -> Result<Vec<i64>> {
        let places: HashMap<_, _> = classes.iter().zip(0..).collect();
        let label = |(row, value): (usize, &f64)| {
            places.get(&(value + 0.0).to_string()).copied().ok_or_else(|| {
                let reason = format!("`y[{row}]` is {value}, which is no class of the model");
                Error::bad_file(self.path, reason)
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
