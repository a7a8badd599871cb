//! Low-rank adaptation (Hu et al., 2021), with PEFT's names and initial values.

use gradkiln_backend::{Module, ModuleT, Result, Scope, Tensor, kernels, options};

use super::{filled, uniform};
use crate::checks;

options! {
    /// The size and strength of an adapter.
    pub struct LoraOptions {
        /// The rank of the update.
        rank: i64 = 8,
        /// The update is scaled by `alpha / rank`. By default it is twice the rank.
        alpha: Option<f64> = None,
        /// The dropout probability for the adapter's inputs.
        dropout: f64 = 0.0,
    }
}

impl LoraOptions {
    /// What multiplies the update.
    pub fn scale(&self) -> f64 {
        self.alpha.map_or(2.0, |alpha| alpha / self.rank as f64)
    }
}

/// Any linear layer, `tch`'s too, plus a trainable update that starts at zero. Freeze the layer's own parameters.
#[derive(Debug)]
pub struct Lora<L> {
    layer: L,
    adapter: Adapter,
}

impl<L: Module> Lora<L> {
    /// Registers `lora_A.weight` and `lora_B.weight`, for a `layer` of these `inputs` and `outputs`.
    pub fn new(
        scope: Scope,
        layer: L,
        inputs: i64,
        outputs: i64,
        options: &LoraOptions,
    ) -> Result<Self> {
        Ok(Self { layer, adapter: Adapter::new(scope, inputs, outputs, options)? })
    }

    /// What to add to the layer's weight `[outputs, inputs]`, to do without the adapter.
    pub fn update(&self) -> Tensor {
        self.adapter.update()
    }
}

impl<L: Module> ModuleT for Lora<L> {
    fn forward_t(&self, inputs: &Tensor, train: bool) -> Tensor {
        let Self { layer, adapter } = self;
        kernels::linear_add(
            &adapter.codes(inputs, train),
            &adapter.up,
            None,
            &layer.forward(inputs),
        )
    }
}

#[derive(Debug)]
pub(crate) struct Adapter {
    down: Tensor,
    pub(crate) up: Tensor,
    scale: f64,
    dropout: f64,
}

impl Adapter {
    pub(crate) fn new(
        mut scope: Scope,
        inputs: i64,
        outputs: i64,
        options: &LoraOptions,
    ) -> Result<Self> {
        let rank = checks::size("rank", options.rank)?;
        options.alpha.map(|alpha| checks::positive("alpha", alpha)).transpose()?;
        Ok(Self {
            dropout: checks::dropout(options.dropout)?,
            down: scope.scope("lora_A").parameter("weight", &uniform(&[rank, inputs], inputs)?)?,
            up: scope.scope("lora_B").parameter("weight", &filled(&[outputs, rank], 0.0)?)?,
            scale: options.scale(),
        })
    }

    pub(crate) fn update(&self) -> Tensor {
        self.up.mm(&self.down) * self.scale
    }

    /// What `up` turns into the update.
    pub(crate) fn codes(&self, inputs: &Tensor, train: bool) -> Tensor {
        let kept = kernels::dropout_add(inputs, if train { self.dropout } else { 0.0 }, None);
        kernels::linear(&kept, &self.down, None) * self.scale
    }
}
