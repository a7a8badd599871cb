//! The standardising of arrays and pretrained images, which happens inside the model.

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::inputs::numeric::{Compression, Scale, missing_codes};
use gradkiln_models::pretrained::Pretrained;
use serde::{Deserialize, Serialize};

use crate::Result;

/// Enough for a mean and a deviation.
const MAX_FITTED_VALUES: usize = 1 << 20;

/// From this many deviations away from zero, `f32` has under four digits left for what varies.
const MAX_OFFSET_IN_F32: f64 = 1e3;

/// `(value - mean) / std`, with one of each for every index of the second dimension.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scaling {
    pub(crate) mean: Vec<f64>,
    pub(crate) std: Vec<f64>,
    /// What comes before that. It is empty if no index has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    compression: Vec<Option<Compression>>,
    /// The values that become 0. It is empty if no index has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    missing_codes: Vec<Vec<f64>>,
    /// Whether the inputs stay `f64` until they are centred.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    needs_f64: bool,
}

impl Scaling {
    /// Fits the training `rows` of `x`, as a table's columns are fitted.
    pub(crate) fn fit(x: &Tensor, rows: &[usize]) -> Result<Self> {
        let per_row: i64 = x.size()[2..].iter().product();
        let stride = (rows.len() * per_row as usize).div_ceil(MAX_FITTED_VALUES).max(1) | 1;
        let rows = Tensor::f_from_slice(&Vec::from_iter(
            rows.iter().step_by(stride).map(|&row| row as i64),
        ))?;
        let per_index = rows.numel() * per_row as usize;

        let mut scaling = Self::default();
        for block in x.f_split((4 * MAX_FITTED_VALUES / per_index).max(1) as i64, 1)? {
            let block = block.f_index_select(0, &rows)?.f_to_kind(Kind::Double)?;
            let values = Vec::<f64>::try_from(block.f_transpose(0, 1)?.f_reshape(-1)?)?;
            values.chunks_exact(per_index).for_each(|values| scaling.push(values));
        }
        scaling.needs_f64 &= x.kind() != Kind::Float;
        if scaling.compression.iter().all(Option::is_none) {
            scaling.compression.clear();
        }
        if scaling.missing_codes.iter().all(Vec::is_empty) {
            scaling.missing_codes.clear();
        }
        Ok(scaling)
    }

    fn push(&mut self, values: &[f64]) {
        let codes = missing_codes(values);
        let present = values.iter().copied().filter(|value| !codes.contains(value));
        let Scale { mean, std, compression, .. } = Scale::of_input(&Vec::from_iter(present));
        let (centre, spread) = compression.map_or((mean, std), |it| (it.centre, it.width));
        self.needs_f64 |= centre.abs() > MAX_OFFSET_IN_F32 * spread;
        self.mean.push(mean);
        self.std.push(std);
        self.compression.push(compression);
        self.missing_codes.push(codes);
    }

    /// Grey images get the average of the colours' figures.
    pub(crate) fn of_pretrained(pretrained: &Pretrained, channels: i64) -> Self {
        let fitted = |values: &[f64]| match values.len() {
            count if count as i64 == channels => values.to_vec(),
            count => vec![values.iter().sum::<f64>() / count as f64; channels as usize],
        };
        let config = pretrained.data_config();
        Self { mean: fitted(&config.mean), std: fitted(&config.std), ..Self::default() }
    }

    /// The type that the inputs need.
    pub(crate) fn kind(&self) -> Kind {
        if self.needs_f64 { Kind::Double } else { Kind::Float }
    }
}

/// A [`Scaling`] as tensors, which broadcast over a batch.
#[derive(Debug)]
pub(crate) struct Scaler {
    mean: Tensor,
    std: Tensor,
    /// Whether each index is compressed, its centre and its width.
    compression: Option<[Tensor; 3]>,
    /// The first code of each index, the second, and so on, with NaN where it has no more.
    missing_codes: Vec<Tensor>,
    kind: Kind,
}

impl Scaler {
    /// For examples with this number of `dimensions`.
    pub(crate) fn new(scaling: &Scaling, dimensions: usize, device: Device) -> Result<Self> {
        let (shape, kind) =
            ([vec![-1], vec![1; dimensions.saturating_sub(1)]].concat(), scaling.kind());
        let tensor = |values: &[f64]| {
            Tensor::f_from_slice(values)?
                .f_to_kind(kind)?
                .f_reshape(&shape[..])?
                .f_to_device(device)
        };
        let part = |absent, read: fn(Compression) -> f64| {
            tensor(&Vec::from_iter(scaling.compression.iter().map(|it| it.map_or(absent, read))))
        };
        let compression = match scaling.compression.is_empty() {
            true => None,
            false => Some([
                part(0.0, |_| 1.0)?.f_gt(0.0)?,
                part(0.0, |it| it.centre)?,
                part(1.0, |it| it.width)?,
            ]),
        };
        let codes = &scaling.missing_codes;
        let nth_codes = |n| {
            tensor(&Vec::from_iter(codes.iter().map(|codes| *codes.get(n).unwrap_or(&f64::NAN))))
        };
        let missing_codes = (0..codes.iter().map(Vec::len).max().unwrap_or(0)).map(nth_codes);
        Ok(Self {
            mean: tensor(&scaling.mean)?,
            std: tensor(&scaling.std)?,
            compression,
            missing_codes: missing_codes.collect::<Result<_, _>>()?,
            kind,
        })
    }

    pub(crate) fn apply(&self, inputs: &Tensor) -> Tensor {
        let inputs = inputs.to_kind(self.kind);
        let compressed = match &self.compression {
            Some([is_compressed, centre, width]) => {
                ((&inputs - centre) / width).asinh().where_self(is_compressed, &inputs)
            }
            None => inputs.shallow_clone(),
        };
        let mut scaled = (compressed - &self.mean) / &self.std;
        for codes in &self.missing_codes {
            scaled = scaled.masked_fill(&inputs.eq_tensor(codes), 0.0);
        }
        scaled.to_kind(Kind::Float)
    }
}
