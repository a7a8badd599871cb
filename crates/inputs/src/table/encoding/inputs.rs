//! The inputs of a table's rows.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Encoding;
use crate::limits::MAX_BYTES;
use crate::table::cells::Table;
use crate::table::features::{Encoder, Feature, Layout, Slots, Transform};
use crate::{Result, check_indices, ensure};

/// The rows that one thread takes at a time.
const BLOCK_ROWS: usize = 1024;

impl Encoding {
    /// The number of inputs of a model.
    pub fn width(&self) -> usize {
        self.features.iter().map(|feature| feature.width(self.layout)).sum()
    }

    /// The layout that it was fitted for.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Which inputs are numbers and which are indices. With [`Layout::Dense`], all are numbers.
    pub fn slots(&self) -> Slots {
        let mut slots = Slots::default();
        for feature in &self.features {
            match (&feature.transform, feature.indices()) {
                (_, Some(indices)) => slots.categories.push(indices),
                (Transform::Hashed(hashed), _) if self.layout == Layout::Indexed => {
                    slots.texts.push(hashed.slot());
                }
                _ => slots.numbers += feature.width(self.layout),
            }
        }
        slots
    }

    /// The name of each input column, and the inputs that come from it.
    pub fn sources(&self) -> Vec<(&str, Range<usize>)> {
        let mut end = 0;
        let sources = self.features.iter().map(|feature| {
            let start = end;
            end += feature.width(self.layout);
            (feature.name.as_str(), start..end)
        });
        sources.collect()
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
        let encoders = self.for_each_feature(table, Ok)?;
        let write_block = |(rows, mut out): (&[usize], &mut [f32])| {
            for &row in rows {
                for encoder in &encoders {
                    let inputs;
                    (inputs, out) = out.split_at_mut(encoder.width);
                    encoder.write(row, inputs)?;
                }
            }
            Ok(())
        };
        let blocks = rows.par_chunks(BLOCK_ROWS).zip(out.par_chunks_mut(BLOCK_ROWS * width.max(1)));
        blocks.map(write_block).find_first(Result::is_err).unwrap_or(Ok(()))
    }

    /// Notes on the cells of another table that training did not prepare a model for: new
    /// categories, far outliers, and missing cells in a column that had none.
    pub fn surprises(&self, table: &Table) -> Result<Vec<String>> {
        let notes = self.for_each_feature(table, |encoder| encoder.surprises())?;
        Ok(notes.into_iter().flatten().collect())
    }

    /// In parallel, but any error is that of the first feature that has one.
    fn for_each_feature<'a, T: Send>(
        &'a self,
        table: &'a Table,
        work: impl Fn(Encoder<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run = |feature: &'a Feature| {
            work(Encoder::new(feature, table, self.layout, self.mark_of(&feature.name))?)
        };
        self.features.par_iter().map(run).collect::<Vec<_>>().into_iter().collect()
    }
}
