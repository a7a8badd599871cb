//! A network within its pipeline.

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, GradMode, Kind, ModuleT, Params, Precision, Tensor, Tf32, gpu};
use gradkiln_data::inputs::card::Answers;
use gradkiln_data::{Batch, Loader};
use gradkiln_models::networks::Architecture;
use gradkiln_models::transformers::Decoder;

use super::calibration::Calibration;
use super::examples::Origin;
use super::objectives::to_vec;
use super::pipeline::Pipeline;
use super::scaling::Scaler;
use super::signature::Signature;
use super::tensors::{FOLD, INPUT, NamedTensors};
use crate::Result;
use crate::job::{Card, Network};

/// Outside training a row goes through every member, so a whole batch would take many times the memory.
const CHUNK_ROWS: i64 = 512;

#[derive(Debug)]
pub(crate) struct Predictor {
    pub(crate) pipeline: Pipeline,
    pub(crate) params: Params,
    pub(crate) calibration: Option<Calibration>,
    pub(crate) decoder: Option<Decoder>,
    /// One, or one for each fold, unless it is the decoder.
    networks: Vec<Box<dyn ModuleT>>,
    scaler: Option<Scaler>,
    /// Whether folds train by [`on_whole_batch`](Self::on_whole_batch).
    folds_share_batch: bool,
}

impl Predictor {
    /// With new initial weights.
    pub(crate) fn from_card(card: &Card, network: &Network, device: Device) -> Result<Self> {
        Self::new(Pipeline::from_card(card)?, network, device)
    }

    pub(super) fn new(pipeline: Pipeline, network: &Network, device: Device) -> Result<Self> {
        let (signature, mut params) = (&pipeline.signature, Params::new(device));
        let decoder = network.decoder().map(|it| it.decoder(&mut params)).transpose()?;
        let networks =
            if decoder.is_some() { Vec::new() } else { build(&**network, signature, &mut params)? };
        // A buffer, such as batch norm's, would learn from the examples that its fold holds out.
        let folds_share_batch =
            gpu::is_gpu(device) && signature.columns.is_some() && params.buffers().next().is_none();
        let scaler = |scaling| Scaler::new(scaling, signature.input.len(), device);
        let scaler = signature.scaling.as_ref().map(scaler).transpose()?;
        let calibration = || Calibration::new(params.scope("calibration"), signature.head.outputs);
        let calibration = signature.calibrated.then(calibration).transpose()?;
        Ok(Self { pipeline, params, calibration, decoder, networks, scaler, folds_share_batch })
    }

    /// Whether batches of one size take the same operations in training. Texts differ in length.
    pub(super) fn has_fixed_shapes(&self) -> bool {
        let Pipeline { signature, input, .. } = &self.pipeline;
        (signature.folds.is_none() || self.folds_share_batch) && input.tokenizer().is_none()
    }

    /// The outputs to predict from: the mean of the networks' own. An example with a fold gets
    /// those of the network that has not seen it.
    pub(crate) fn forward(&self, batch: &NamedTensors) -> Tensor {
        let inputs = self.inputs(batch);
        if let Some(decoder) = &self.decoder {
            return decoder.forward_t(&inputs, false);
        }
        let outputs = match (&self.networks[..], batch.get(FOLD)) {
            ([_, _, ..], Some(folds)) => {
                let (outputs, rows) = self.by_fold(&inputs, folds, false);
                vec![outputs.index_select(0, &rows.argsort(0, false))]
            }
            (networks, _) => networks.iter().map(|it| self.run(&**it, &inputs, false)).collect(),
        };
        self.combine(&outputs)
    }

    /// What an export computes.
    pub(crate) fn answer(&self, inputs: &Tensor) -> Tensor {
        self.pipeline.objective.decode(self.forward(&[(INPUT, inputs.shallow_clone())].into()))
    }

    /// The calibrated mean of the networks' `outputs`.
    pub(crate) fn combine(&self, outputs: &[Tensor]) -> Tensor {
        let mean = match outputs {
            [only] => only.shallow_clone(),
            _ => Tensor::stack(outputs, 0).mean_dim(0, false, None),
        };
        self.calibration.iter().fold(mean, |outputs, calibration| calibration.apply(&outputs))
    }

    /// The outputs to train on, and the rest of the batch with a row for each. An example has one
    /// for each network and each member of an ensemble that learns from it.
    pub(super) fn forward_training(&self, batch: &NamedTensors) -> (Tensor, NamedTensors) {
        let (inputs, rest) = (self.inputs(batch), batch.without(INPUT));
        let (outputs, rest) = match batch.get(FOLD) {
            Some(folds) => {
                let (outputs, rows) = match self.folds_share_batch {
                    true => self.on_whole_batch(&inputs, folds),
                    false => self.by_fold(&inputs, folds, true),
                };
                (outputs, rest.map(|tensor| tensor.index_select(0, &rows)))
            }
            None => (self.networks[0].forward_t(&inputs, true), rest),
        };
        match outputs.size()[..] {
            [_, members, _] if self.pipeline.signature.columns.is_some() => {
                let repeat = |it: &Tensor| it.repeat_interleave_self_int(members, 0, None);
                (outputs.flatten(0, 1), rest.map(repeat))
            }
            _ => (outputs, rest),
        }
    }

    /// [`forward`](Self::forward) outside a fit. It moves `batch` to the model's device.
    pub(crate) fn infer(&self, batch: &mut NamedTensors) -> Result<Tensor> {
        let device = self.params.device();
        let _no_grad = GradMode::set(false);
        let _tf32 = Tf32::set(device, Precision::Fp32)?;
        Ok(catch_panic(|| {
            batch.visit(&mut |tensor| *tensor = tensor.to_device(device));
            self.forward(batch)
        })?)
    }

    /// The name of each example and the numbers of its answer, in order.
    pub(crate) fn values(
        &self,
        batches: &Loader<NamedTensors>,
        origin: &dyn Origin,
        answers: &Answers,
    ) -> impl Iterator<Item = Result<(String, Vec<f64>)>> {
        let batches = batches.epoch(0).map(|batch| {
            let outputs = self.pipeline.objective.decode(self.infer(&mut batch?)?);
            Ok::<_, crate::Error>(answers.values(&to_vec(&outputs)?))
        });
        let rows = batches.flat_map(|batch| match batch {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        rows.enumerate().map(|(index, values)| Ok((origin.name(index), values?)))
    }

    fn run(&self, network: &dyn ModuleT, inputs: &Tensor, is_training: bool) -> Tensor {
        let is_ensemble = self.pipeline.signature.columns.is_some();
        if is_training || !is_ensemble || inputs.size()[0] <= CHUNK_ROWS {
            return network.forward_t(inputs, is_training);
        }
        let chunks = inputs.split(CHUNK_ROWS, 0);
        Tensor::cat(&Vec::from_iter(chunks.iter().map(|rows| network.forward_t(rows, false))), 0)
    }

    fn inputs(&self, batch: &NamedTensors) -> Tensor {
        let inputs = &batch[INPUT];
        self.scaler.as_ref().map_or_else(|| inputs.shallow_clone(), |scaler| scaler.apply(inputs))
    }

    /// Each network's outputs for the other folds in training, and else for its own, with the
    /// example of each.
    fn by_fold(&self, inputs: &Tensor, folds: &Tensor, is_training: bool) -> (Tensor, Tensor) {
        let (mut outputs, mut rows) = (Vec::new(), Vec::new());
        for (network, fold) in self.networks.iter().zip(0..) {
            let is_taken = if is_training { folds.ne(fold) } else { folds.eq(fold) };
            let taken = is_taken.nonzero().squeeze_dim(1);
            if taken.numel() > 0 {
                outputs.push(self.run(&**network, &inputs.index_select(0, &taken), is_training));
                rows.push(taken);
            }
        }
        (Tensor::cat(&outputs, 0), Tensor::cat(&rows, 0))
    }

    /// [`by_fold`](Self::by_fold) in training, for a GPU. Each network reads every example and its own
    /// fold's outputs are dropped, so no shape depends on the data and the step can be replayed.
    fn on_whole_batch(&self, inputs: &Tensor, folds: &Tensor) -> (Tensor, Tensor) {
        let outputs = Vec::from_iter(self.networks.iter().map(|it| it.forward_t(inputs, true)));
        let (examples, indices) = (inputs.size()[0], (Kind::Int64, inputs.device()));
        let others = Tensor::arange(outputs.len() as i64 - 1, indices).unsqueeze(1);
        let networks = &others + others.ge_tensor(folds);
        let rows = Tensor::arange(examples, indices).expand_as(&networks).flatten(0, 1);
        let places = networks.flatten(0, 1) * examples + &rows;
        (Tensor::cat(&outputs, 0).index_select(0, &places), rows)
    }
}

fn build(
    architecture: &dyn Architecture,
    Signature { input, columns, folds, head, .. }: &Signature,
    params: &mut Params,
) -> Result<Vec<Box<dyn ModuleT>>> {
    let one = |params: &mut Params| match (columns, architecture.for_tables()) {
        (Some(columns), Some(architecture)) => {
            architecture.build_for_columns(params, columns, head.outputs)
        }
        _ => architecture.build(params, input, head.outputs),
    };
    for_each_fold(*folds, params, one)
}

/// Builds `one` network, or one for each of the `folds` under its own prefix.
pub(crate) fn for_each_fold<T>(
    folds: Option<usize>,
    params: &mut Params,
    one: impl Fn(&mut Params) -> gradkiln_backend::Result<T>,
) -> Result<Vec<T>> {
    let Some(folds @ 2..) = folds else { return Ok(vec![one(params)?]) };
    let of_fold = |fold| {
        let mut own = Params::new(params.device());
        let network = one(&mut own)?;
        params.adopt(&format!("fold{fold}"), &own)?;
        Ok(network)
    };
    (1..=folds).map(of_fold).collect()
}
