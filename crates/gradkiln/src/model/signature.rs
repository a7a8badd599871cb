//! What goes into a model and what comes out.

use std::fmt;

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::photos::Preprocess;
use gradkiln_data::table::Encoding;
use gradkiln_models::pretrained::Pretrained;
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The shape of one example.
    pub(crate) input: Vec<i64>,
    pub(crate) outputs: i64,
    /// Empty for a regression and for bytes.
    pub(crate) classes: Vec<String>,
    pub(crate) reads: Reads,
    /// What the model applies to its inputs before the network.
    pub(crate) scaling: Option<Scaling>,
    /// What a regression's network was trained to undo.
    pub(crate) target_scaling: Option<Scaling>,
}

/// How a file becomes inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Reads {
    Images { preprocess: Preprocess },
    Table { encoding: Encoding },
    Arrays,
    Bytes,
}

/// `(value - mean) / std`, with one of each for every index of the second dimension.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scaling {
    pub(crate) mean: Vec<f64>,
    pub(crate) std: Vec<f64>,
}

impl Signature {
    pub(crate) fn new(reads: Reads, input: Vec<i64>, classes: Vec<String>) -> Self {
        Self {
            input,
            outputs: classes.len().max(1) as i64,
            classes,
            reads,
            scaling: None,
            target_scaling: None,
        }
    }

    pub(crate) fn of_images(preprocess: Preprocess, classes: &[String]) -> Self {
        let input =
            [preprocess.channels, preprocess.height, preprocess.width].map(|side| side as i64);
        Self::new(Reads::Images { preprocess }, input.into(), classes.to_vec())
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = Vec::from_iter(self.input.iter().map(i64::to_string)).join("×");
        match self.reads {
            Reads::Images { .. } => write!(out, "images of {size}")?,
            Reads::Table { .. } => write!(out, "table rows of {size} inputs")?,
            Reads::Arrays => write!(out, "NPZ rows of {size} numbers")?,
            Reads::Bytes => return write!(out, "windows of {size} bytes"),
        }
        match &self.classes[..] {
            [] => write!(out, ", with a number to predict"),
            few @ ([_, _] | [_, _, _] | [_, _, _, _] | [_, _, _, _, _]) => {
                // The names come from a file, and go to a terminal.
                let names = few.join(", ").replace(char::is_control, "\u{fffd}");
                write!(out, " in {} classes ({names})", few.len())
            }
            many => write!(out, " in {} classes", many.len()),
        }
    }
}

impl Scaling {
    /// What does not vary is only moved.
    pub(crate) fn fit(values: &Tensor) -> Result<Self> {
        let (std, mean) =
            values.f_transpose(0, 1)?.f_flatten(1, -1)?.f_std_mean_dim(1, false, false)?;
        let std =
            Vec::<f64>::try_from(std)?.into_iter().map(|std| if std > 0.0 { std } else { 1.0 });
        Ok(Self { mean: Vec::try_from(mean)?, std: std.collect() })
    }

    /// Grey images get the average of the colours' figures.
    pub(crate) fn of_pretrained(pretrained: &Pretrained, channels: i64) -> Self {
        let fitted = |values: &[f64]| match values.len() {
            count if count as i64 == channels => values.to_vec(),
            count => vec![values.iter().sum::<f64>() / count as f64; channels as usize],
        };
        Self {
            mean: fitted(&pretrained.data_config().mean),
            std: fitted(&pretrained.data_config().std),
        }
    }

    /// The mean and deviation, shaped to broadcast over a batch of examples with `dimensions`.
    pub(super) fn tensors(&self, dimensions: usize, device: Device) -> Result<[Tensor; 2]> {
        let shape = [vec![-1], vec![1; dimensions.saturating_sub(1)]].concat();
        let tensor = |values: &[f64]| {
            Tensor::f_from_slice(values)?
                .f_to_kind(Kind::Float)?
                .f_reshape(&shape[..])?
                .f_to_device(device)
        };
        Ok([tensor(&self.mean)?, tensor(&self.std)?])
    }
}
