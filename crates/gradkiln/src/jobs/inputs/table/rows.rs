//! Some rows of a table, as examples.

use std::rc::Rc;

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::Arrays;
use gradkiln_data::table::{Encoding, Table};

use crate::Result;
use crate::job::Mapped;
use crate::jobs::tensors::{FOLD, INPUT, TARGET, WEIGHT};
use crate::jobs::{Examples, NamedTensors, Origin};

/// The most cells of a row that the report shows.
const MAX_CELLS: usize = 40;

/// A table, and the row of each example.
pub(super) struct Rows {
    pub(super) table: Rc<Table>,
    pub(super) rows: Vec<usize>,
}

impl Rows {
    /// With their `inputs` and targets, and with any weights from the column `weight` and any `folds`.
    pub(super) fn labelled(
        self,
        inputs: &Tensor,
        encoding: &Encoding,
        weight: Option<&str>,
        folds: Option<&[usize]>,
    ) -> Result<Examples> {
        let (table, rows) = (&self.table, &self.rows);
        let targets = encoding.target_columns().len() as i64;
        if targets == 1 && weight.is_none() && folds.is_none() {
            return Ok(Examples::new(Arrays::new(inputs, &encoding.targets(table, rows)?)?, self));
        }

        // One tensor holds all that is not input: the targets, then a weight and a fold.
        let weights = weight.map_or(Ok(vec![1.0; rows.len()]), |name| table.weights(name, rows))?;
        let mean = weights.iter().map(|weight| weight / rows.len() as f64).sum::<f64>();
        let mut packed = Vec::new();
        for (index, row) in encoding.target_matrix(table, rows)?.rows().into_iter().enumerate() {
            let fold = folds.map_or(0, |folds| folds[index]);
            packed.extend(row.iter().copied().chain([(weights[index] / mean) as f32, fold as f32]));
        }
        let packed = Tensor::f_from_slice(&packed)?.f_view([-1, targets + 2])?;
        let arrays = Arrays::new(inputs, &packed)?;

        let has_labels = targets == 1 && !encoding.classes().is_empty();
        let (has_weights, has_folds) = (weight.is_some(), folds.is_some());
        let unpack = move |(input, packed): (Tensor, Tensor)| {
            let indices = |column| packed.select(1, column).to_kind(Kind::Int64);
            let target = if has_labels { indices(0) } else { packed.narrow(1, 0, targets) };
            let mut batch = NamedTensors::from([(INPUT, input), (TARGET, target.contiguous())]);
            if has_weights {
                batch = batch.with(WEIGHT, packed.select(1, targets).contiguous());
            }
            if has_folds { batch.with(FOLD, indices(targets + 1)) } else { batch }
        };
        Ok(Examples { dataset: Mapped::boxed(Box::new(arrays), unpack), origin: Box::new(self) })
    }
}

impl Origin for Rows {
    fn name(&self, index: usize) -> String {
        self.table.row_number(self.rows[index]).unwrap_or(index + 1).to_string()
    }

    fn caption(&self, _split: &str, index: usize) -> String {
        format!("row {}", self.name(index))
    }

    fn cells(&self, index: usize) -> Vec<(String, String)> {
        let cell = |name: &String| {
            Some((name.clone(), self.table.cell(self.rows[index], name).ok()?.into()))
        };
        self.table.names().iter().take(MAX_CELLS).filter_map(cell).collect()
    }

    fn column(&self, name: &str) -> Result<Vec<&str>> {
        self.table.column(name).map(drop)?;
        self.rows.iter().map(|&row| Ok(self.table.cell(row, name)?)).collect()
    }
}
