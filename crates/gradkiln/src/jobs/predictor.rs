//! A network within its pipeline.

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, GradMode, ModuleT, Params, Precision, Tensor, Tf32};
use gradkiln_models::networks::Architecture;

use super::pipeline::Pipeline;
use super::scaling::Scaler;
use super::tensors::{INPUT, NamedTensors};
use crate::Result;
use crate::job::Card;

#[derive(Debug)]
pub(crate) struct Predictor {
    pub(crate) pipeline: Pipeline,
    pub(crate) params: Params,
    network: Box<dyn ModuleT>,
    scaler: Option<Scaler>,
}

impl Predictor {
    /// With new initial weights.
    pub(crate) fn from_card(
        card: &Card,
        architecture: &dyn Architecture,
        device: Device,
    ) -> Result<Self> {
        Self::new(Pipeline::from_card(card)?, architecture, device)
    }

    pub(super) fn new(
        pipeline: Pipeline,
        architecture: &dyn Architecture,
        device: Device,
    ) -> Result<Self> {
        let (signature, mut params) = (&pipeline.signature, Params::new(device));
        let network = architecture.build(&mut params, &signature.input, signature.outputs)?;
        let scaler = |scaling| Scaler::new(scaling, signature.input.len(), device);
        let scaler = signature.scaling.as_ref().map(scaler).transpose()?;
        Ok(Self { pipeline, params, network, scaler })
    }

    /// The network's outputs.
    pub(crate) fn forward(&self, batch: &NamedTensors, is_training: bool) -> Tensor {
        match &self.scaler {
            Some(scaler) => self.network.forward_t(&scaler.apply(&batch[INPUT]), is_training),
            None => self.network.forward_t(&batch[INPUT], is_training),
        }
    }

    /// [`forward`](Self::forward) outside a fit. It moves `batch` to the model's device.
    pub(crate) fn infer(&self, batch: &mut NamedTensors) -> Result<Tensor> {
        let device = self.params.device();
        let _no_grad = GradMode::set(false);
        let _tf32 = Tf32::set(device, Precision::Fp32)?;
        Ok(catch_panic(|| {
            gradkiln_data::Batch::visit(batch, &mut |tensor| *tensor = tensor.to_device(device));
            self.forward(batch, false)
        })?)
    }
}
