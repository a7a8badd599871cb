//! Operations across the elements of a matrix, or of each of its rows.

use gradkiln_backend::{Device, Kind, Tensor};

use super::elementwise::larger;
use super::{Cells, Matrix, Shape, signed};
use crate::{Error, Result};

/// The most cells in a histogram, which is 2 GiB of them. Rust aborts when an allocation fails.
const HISTOGRAM_LIMIT: usize = 1 << 28;

impl Matrix {
    pub(crate) fn sum(&self) -> Result<Self> {
        Ok(match &self.cells {
            Cells::Host(cells) => Self::scalar(cells.iter().fold(0.0, |sum, cell| sum + cell)),
            Cells::Device(tensor) => {
                let sum = tensor.f_sum_dim_intlist(&[0_i64, 1][..], true, Kind::Double)?;
                Self::device([1, 1], sum)
            }
        })
    }

    /// The largest element: NaN if there is a NaN, and −∞ if there is no element.
    pub(crate) fn max(&self) -> Result<Self> {
        Ok(match &self.cells {
            Cells::Host(cells) => {
                Self::scalar(cells.iter().copied().fold(f64::NEG_INFINITY, larger))
            }
            Cells::Device(tensor) => Self::device([1, 1], tensor.f_amax([0, 1], true)?),
        })
    }

    /// The first element, or 0 if there is none.
    pub(crate) fn first(&self) -> Result<Self> {
        Ok(match &self.cells {
            Cells::Host(cells) => Self::scalar(cells.first().copied().unwrap_or(0.0)),
            Cells::Device(tensor) => {
                Self::device([1, 1], tensor.f_narrow(0, 0, 1)?.f_narrow(1, 0, 1)?)
            }
        })
    }

    /// The sum of the `weights` at each of these indices, which count row by row through `shape`.
    pub(crate) fn histogram(&self, weights: &Self, shape: Shape) -> Result<Self> {
        let [rows, columns] = shape;
        let len = rows.saturating_mul(columns);
        if len > HISTOGRAM_LIMIT {
            return Err(Error::BadInput(format!(
                "a table of {rows} × {columns} counts is too large: use fewer classes or bins"
            )));
        }
        if let (Cells::Host(indices), Cells::Host(weights)) = (&self.cells, &weights.cells) {
            let mut sums = vec![0.0; len];
            for (&index, weight) in indices.iter().zip(weights) {
                sums[index as usize] += weight;
            }
            return Ok(Self::host(shape, sums));
        }
        // `bincount` would wait for a GPU, to learn the size of its result.
        let (indices, weights) = self.tensors_with(weights)?;
        let sums = Tensor::f_zeros([len as i64], (Kind::Double, indices.device()))?.f_index_add_(
            0,
            &indices.f_to_kind(Kind::Int64)?.f_reshape([-1])?,
            &weights.f_reshape([-1])?,
        )?;
        Ok(Self::device(shape, sums.f_reshape(signed(shape))?))
    }

    /// Each row's largest element and its first column. A row with a NaN has NaN as its largest.
    pub(crate) fn row_max(&self) -> Result<(Self, Self)> {
        let shape = [self.shape[0], 1];
        match &self.cells {
            Cells::Host(cells) => {
                let (values, columns) = cells.chunks_exact(self.width()).map(first_max).unzip();
                Ok((Self::host(shape, values), Self::host(shape, columns)))
            }
            Cells::Device(tensor) => {
                let (values, columns) = tensor.f_max_dim(1, true)?;
                Ok((Self::read(&values, shape)?, Self::read(&columns, shape)?))
            }
        }
    }

    pub(crate) fn row_sum(&self) -> Result<Self> {
        let shape = [self.shape[0], 1];
        match &self.cells {
            Cells::Host(cells) => {
                let sums = cells.chunks_exact(self.width()).map(|row| row.iter().sum());
                Ok(Self::host(shape, sums.collect()))
            }
            Cells::Device(tensor) => {
                Self::read(&tensor.f_sum_dim_intlist(1, true, Kind::Double)?, shape)
            }
        }
    }

    pub(crate) fn log_softmax(&self) -> Result<Self> {
        Ok(match &self.cells {
            Cells::Host(cells) => {
                let rows = cells.chunks_exact(self.width()).flat_map(|row| {
                    let (max, _) = first_max(row);
                    let log_sum = row.iter().map(|cell| (cell - max).exp()).sum::<f64>().ln();
                    row.iter().map(move |cell| cell - max - log_sum)
                });
                Self::host(self.shape, rows.collect())
            }
            Cells::Device(tensor) => {
                Self::device(self.shape, tensor.f_log_softmax(1, Kind::Double)?)
            }
        })
    }

    /// From each row, the element in the column that `columns` gives for it.
    pub(crate) fn pick(&self, columns: &Self) -> Result<Self> {
        if let (Cells::Host(cells), Cells::Host(indices)) = (&self.cells, &columns.cells) {
            let rows = cells.chunks_exact(self.width()).zip(indices);
            return Ok(Self::host(
                columns.shape,
                rows.map(|(row, &at)| row[at as usize]).collect(),
            ));
        }
        let (cells, indices) = self.tensors_with(columns)?;
        Self::read(&cells.f_gather(1, &indices.f_to_kind(Kind::Int64)?, false)?, columns.shape)
    }

    /// Single numbers, laid out row by row in `shape`.
    pub(crate) fn from_scalars(scalars: &[Self], shape: Shape) -> Result<Self> {
        let tensors = scalars.iter().filter(|it| matches!(it.cells, Cells::Device(_)));
        let Some(device) = tensors.map(Self::location).max_by_key(|&at| at != Device::Cpu) else {
            let cells = scalars.iter().map(|scalar| Ok(scalar.to_vec()?[0]));
            return Ok(Self::host(shape, cells.collect::<Result<_>>()?));
        };
        let tensors: Result<Vec<_>> = scalars.iter().map(|it| it.tensor_on(device)).collect();
        Ok(Self::device(shape, Tensor::f_cat(&tensors?, 0)?.f_reshape(signed(shape))?))
    }

    /// The product of every pair of elements of one column.
    pub(crate) fn outer_square(&self) -> Result<Self> {
        let cells = match &self.cells {
            Cells::Host(cells) => Cells::Host(cells.clone()),
            Cells::Device(tensor) => Cells::Device(tensor.f_transpose(0, 1)?),
        };
        self.times(&Self { shape: [1, self.len()], cells })
    }
}

fn first_max(row: &[f64]) -> (f64, f64) {
    // Selects rather than branches, since which class leads is hard to predict.
    let (mut max, mut column, mut has_nan) = (f64::NEG_INFINITY, 0, false);
    for (at, &cell) in row.iter().enumerate() {
        column = std::hint::select_unpredictable(cell > max, at, column);
        max = if cell > max { cell } else { max };
        has_nan |= cell.is_nan();
    }
    (if has_nan { f64::NAN } else { max }, column as f64)
}
