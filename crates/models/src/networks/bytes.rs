//! The embeddings and the head that the byte networks share.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use gradkiln_backend::{Device, Error, Kind, Module, Params, Result, Tensor};

use super::mark_head;
use crate::checks;
use crate::layers::{Embedding, Linear, filled, normal};

pub(super) const VOCABULARY: i64 = 256;

/// The length of the windows, if `input` and `outputs` describe next-byte prediction.
pub(super) fn context(model: &str, input: &[i64], outputs: i64) -> Result<i64> {
    match (input, outputs) {
        (&[context], VOCABULARY) => checks::size("context", context),
        _ => Err(Error::BadArgument(format!(
            "`{model}` predicts the next byte of a file, and the data has examples of shape {input:?} with {outputs} outputs: try `convnet` for images, or `mlp` for a table"
        ))),
    }
}

/// Registers `head`, small enough that every byte starts out about equally likely.
pub(super) fn head(params: &mut Params, width: i64) -> Result<Linear> {
    mark_head(params, "head");
    Linear::normal(params.scope("head"), width, VOCABULARY, 0.25 / (width as f64).sqrt())
}

/// Muon leaves an embedding to AdamW, and weight decay would erase its rare rows.
pub(super) fn mark_embedding(params: &mut Params, module: &str) {
    let hints = params.hints_mut();
    hints.no_weight_decay.push(format!("{module}.weight"));
    hints.fallback.push(format!("{module}.weight"));
}

/// What the initial outputs of each of `branches` residual branches are multiplied by, so that
/// their sum stays small beside a [`ByteEmbeddings`].
pub(super) fn branch_gain(branches: usize) -> f64 {
    0.25 / (branches as f64).sqrt()
}

/// The sum of an embedding of each byte (`embed`) and one of its position (`pos_embed`).
#[derive(Debug)]
pub(super) struct ByteEmbeddings {
    embed: Embedding,
    pos_embed: Embedding,
}

impl ByteEmbeddings {
    /// Small, so that a few hundred updates can reshape the vectors.
    const STD: f64 = 0.1;

    pub(super) fn new(params: &mut Params, context: i64, width: i64) -> Result<Self> {
        let bytes = normal(&[VOCABULARY, width], Self::STD)?;
        let positions = sinusoids(context, width)?.f_mul_scalar_(Self::STD)?;
        mark_embedding(params, "embed");
        mark_embedding(params, "pos_embed");
        Ok(Self {
            embed: Embedding::from_values(params.scope("embed"), &bytes)?,
            pos_embed: Embedding::from_values(params.scope("pos_embed"), &positions)?,
        })
    }
}

impl Module for ByteEmbeddings {
    fn forward(&self, bytes: &Tensor) -> Tensor {
        // Counted by tensor operations, so that a traced network takes any length.
        let positions = bytes.slice(0, 0, 1, 1).ones_like().cumsum(1, Kind::Int64) - 1;
        bytes.apply(&self.embed) + positions.apply(&self.pos_embed)
    }
}

/// Waves with a mean square of about 1, whose periods run from 2π positions to 2π contexts.
///
/// A step back is then one linear map at every position, which attention finds sooner than it could
/// learn each pair of neighbours.
fn sinusoids(context: i64, width: i64) -> Result<Tensor> {
    let mut waves = filled(&[context, width], 0.0)?;
    let options = (Kind::Float, Device::Cpu);
    let columns = Tensor::f_arange(width, options)?;
    let is_cosine = columns.f_remainder(2)?;
    let decay = -(context as f64).ln() / width as f64;
    let frequencies = columns.f_sub(&is_cosine)?.f_mul_scalar(decay)?.f_exp()?;
    let phases = is_cosine.f_mul_scalar(FRAC_PI_2)?;
    let positions = Tensor::f_arange(context, options)?;
    Ok(waves.f_addr_(&positions, &frequencies)?.f_add_(&phases)?.f_sin_()?.f_mul_scalar_(SQRT_2)?)
}
