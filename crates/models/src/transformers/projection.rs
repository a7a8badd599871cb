//! The linear layers and norms of a block.

use gradkiln_backend::kernels::{self, RowWeights};
use gradkiln_backend::{Module, Tensor};

use super::spec::Nonlinearity;
use super::tokens::Pass;
use crate::layers::{Activation, Adapter};

#[derive(Debug)]
pub(super) struct Projection {
    pub(super) weight: Tensor,
    pub(super) is_transposed: bool,
    pub(super) bias: Option<Tensor>,
    pub(super) adapter: Option<Adapter>,
    /// Its number within the model. A decoder's head has 0.
    pub(super) index: usize,
}

impl Projection {
    /// `[outputs, inputs]`.
    fn matrix(&self) -> Tensor {
        if self.is_transposed { self.weight.tr() } else { self.weight.shallow_clone() }
    }

    pub(super) fn merge_adapter(&mut self) {
        if let Some(adapter) = self.adapter.take() {
            (self.weight, self.is_transposed) =
                ((self.matrix() + adapter.update()).detach(), false);
        }
    }

    /// Its outputs, plus any `residual`.
    pub(super) fn forward(
        &self,
        inputs: &Tensor,
        residual: Option<&Tensor>,
        pass: &mut Pass,
    ) -> Tensor {
        let codes = self.adapter.as_ref().map(|it| (it.codes(inputs, pass.train), &it.up));
        let bias = self.bias.as_ref();
        if let Some(cache) = pass.cache.as_mut().filter(|_| inputs.size()[0] == 1) {
            let weights = cache
                .row_weights
                .entry(self.index)
                .or_insert_with(|| RowWeights::new(&self.matrix()));
            let sum = bias
                .into_iter()
                .chain(residual)
                .fold(weights.apply(inputs), |sum, term| sum + term);
            return codes
                .iter()
                .fold(sum, |sum, (codes, up)| kernels::linear_add(codes, up, None, &sum));
        }
        match (codes, residual) {
            (Some((codes, up)), _) => {
                kernels::linear_low_rank([inputs, &self.matrix()], [&codes, up], bias, residual)
            }
            (None, Some(residual)) => kernels::linear_add(inputs, &self.matrix(), bias, residual),
            (None, None) => kernels::linear(inputs, &self.matrix(), bias),
        }
    }

    /// `residual` plus its outputs after dropout.
    pub(super) fn forward_dropped(
        &self,
        inputs: &Tensor,
        dropout: f64,
        residual: &Tensor,
        pass: &mut Pass,
    ) -> Tensor {
        match pass.train && dropout > 0.0 {
            true => {
                kernels::dropout_add(&self.forward(inputs, None, pass), dropout, Some(residual))
            }
            false => self.forward(inputs, Some(residual), pass),
        }
    }

    pub(super) fn forward_activation(
        &self,
        inputs: &Tensor,
        activation: Nonlinearity,
        pass: &mut Pass,
    ) -> Tensor {
        if activation == Nonlinearity::Gelu && self.adapter.is_none() && pass.cache.is_none() {
            return kernels::linear_activation(
                inputs,
                &self.matrix(),
                self.bias.as_ref(),
                Activation::Gelu,
            );
        }
        self.forward(inputs, None, pass).apply(&activation)
    }
}

/// A layer norm, or without a bias an RMS norm.
#[derive(Debug)]
pub(super) struct Norm {
    pub(super) weight: Tensor,
    pub(super) bias: Option<Tensor>,
    pub(super) eps: f64,
}

impl Module for Norm {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        match &self.bias {
            Some(bias) => kernels::layer_norm(inputs, &self.weight, bias, self.eps),
            None => kernels::rms_norm(inputs, &self.weight, self.eps),
        }
    }
}
