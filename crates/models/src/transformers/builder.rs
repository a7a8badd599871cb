//! Gives each layer its tensors: from the stored weights, and into the `Params` if they are trained.

use std::path::Path;

use gradkiln_backend::{Error, Kind, LayerPattern, Params, Result, Tensor};

use super::Transformer;
use super::projection::{Norm, Projection};
use super::spec::{NormKind, Spec};
use super::weights::{Stored, without_base};
use crate::layers::{Adapter, filled, normal};
use crate::pretrained::Head;

/// That of `initializer_range` in every family.
const INITIAL_DEVIATION: f64 = 0.02;

/// The endings of tensors that old files store within blocks, and that follow from the configuration.
const DERIVED: [&str; 3] = [".attn.bias", ".attn.masked_bias", ".inv_freq"];

pub(super) struct Builder<'a> {
    pub(super) spec: &'a Spec,
    pub(super) params: &'a mut Params,
    plan: &'a Transformer,
    stored: Stored,
    /// The blocks' linear layers.
    projections: Vec<String>,
}

fn is_target(name: &str, target: &str) -> bool {
    name.strip_suffix(target).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

impl<'a> Builder<'a> {
    pub(super) fn run<T>(
        plan: &'a Transformer,
        params: &'a mut Params,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let spec = &plan.config.spec;
        if plan.lora.is_some() && plan.weights.is_none() {
            return Err(Error::BadArgument("adapters need the weights that they adapt".into()));
        }
        let stored = plan.weights.as_ref().map(|folder| Stored::open(folder, spec.names.base));
        let stored = stored.transpose()?.unwrap_or_default();
        let mut builder = Self { spec, params, plan, stored, projections: Vec::new() };
        let network = build(&mut builder)?;
        builder.check_all_is_used()?;
        builder.give_hints();
        Ok(network)
    }

    fn misfit(&self, reason: String) -> Error {
        let folder = self.plan.weights.as_deref().unwrap_or(Path::new(""));
        Error::bad_file(folder, format!("its weights do not fit its `config.json`: {reason}"))
    }

    fn check_all_is_used(&self) -> Result<()> {
        let is_unused = |name: &&String| {
            name.starts_with(&format!("{}.", self.spec.names.blocks))
                && !DERIVED.iter().any(|end| name.ends_with(end))
        };
        if let Some(name) = self.stored.names().find(is_unused) {
            return Err(self.misfit(format!("there is no place for `{name}`")));
        }
        let mut targets = self.plan.lora.iter().flat_map(|(_, targets)| targets);
        let Some(target) =
            targets.find(|it| !self.projections.iter().any(|name| is_target(name, it)))
        else {
            return Ok(());
        };
        let first = format!("{}.{}.0.", self.spec.names.base, self.spec.names.blocks);
        let known =
            Vec::from_iter(self.projections.iter().filter_map(|name| name.strip_prefix(&first)));
        let known = known.join(", ");
        Err(Error::BadArgument(format!(
            "LoRA's target `{target}` is no linear layer; each block has {known}"
        )))
    }

    fn give_hints(&mut self) {
        let trained = Vec::from_iter(self.params.parameters().map(|it| it.name().to_owned()));
        let (names, hints) = (&self.spec.names, self.params.hints_mut());
        let pattern = |name: &str| format!("{}.{name}", names.base).replace('.', r"\.");
        let tables =
            [names.tokens, names.positions, names.types].into_iter().filter(|it| !it.is_empty());
        let mut stem = Vec::from_iter(tables.clone().map(pattern));
        stem.extend((!self.spec.is_decoder).then(|| pattern(names.outer_norm)));
        hints.layers = vec![
            LayerPattern::new(stem.join("|")),
            LayerPattern::new(pattern(names.blocks) + r"\.(\d+)"),
        ];
        hints.layers.extend(
            self.spec.is_decoder.then(|| LayerPattern::joining_previous(pattern(names.outer_norm))),
        );
        let head =
            names.head.map_or(vec!["lm_head"], |(hidden, _, classifier)| vec![hidden, classifier]);
        hints.head.extend(head.iter().map(|name| format!("{name}.")));
        hints.fallback.extend(head.iter().map(|name| format!("{name}.*")));
        hints.fallback.extend(tables.map(|name| format!("{}.{name}.*", names.base)));
        // A tied head has no tensor, and under LoRA the embeddings have none here.
        hints
            .fallback
            .retain(|it| trained.iter().any(|name| name.starts_with(it.trim_end_matches('*'))));
    }

    fn take(&mut self, name: &str) -> Result<Option<Tensor>> {
        self.stored.take(without_base(name, self.spec.names.base))
    }

    /// The stored value, or zeros if the model starts without any.
    fn value(&mut self, name: &str, shape: &[i64]) -> Result<Tensor> {
        match self.take(name)? {
            None if self.plan.weights.is_none() => filled(shape, 0.0),
            None => Err(self.misfit(format!("there is no `{name}`"))),
            Some(tensor) if tensor.size() == shape && tensor.is_floating_point() => {
                Ok(tensor.f_to_kind(Kind::Float)?)
            }
            Some(tensor) => {
                let (kind, found) = (tensor.kind(), tensor.size());
                Err(self.misfit(format!(
                    "`{name}` is {kind:?} {found:?}, and has to be floats of {shape:?}"
                )))
            }
        }
    }

    fn place(&mut self, name: &str, value: Tensor) -> Result<Tensor> {
        match self.plan.lora {
            Some(_) => Ok(value.f_to_device(self.params.device())?),
            None => self.params.root().take_parameter(name, value),
        }
    }

    /// A tensor by its whole name.
    pub(super) fn tensor(&mut self, name: &str, shape: &[i64]) -> Result<Tensor> {
        let value = self.value(name, shape)?;
        self.place(name, value)
    }

    pub(super) fn norm(&mut self, name: &str, width: i64) -> Result<Norm> {
        let weight = self.tensor(&format!("{name}.weight"), &[width])?;
        let bias = (self.spec.norm == NormKind::Layer)
            .then(|| self.tensor(&format!("{name}.bias"), &[width]));
        Ok(Norm { weight, bias: bias.transpose()?, eps: self.spec.eps })
    }

    /// A linear layer of a block, with an adapter if it is a target.
    pub(super) fn projection(
        &mut self,
        name: &str,
        inputs: i64,
        outputs: i64,
        has_bias: bool,
    ) -> Result<Projection> {
        let (weight_name, is_transposed) = (format!("{name}.weight"), self.spec.is_transposed);
        let value = match is_transposed {
            // Its shape stays the file's, and its memory is as the kernels read it.
            true => self.value(&weight_name, &[inputs, outputs])?.f_tr()?.f_contiguous()?.f_tr()?,
            false => self.value(&weight_name, &[outputs, inputs])?,
        };
        let weight = self.place(&weight_name, value)?;
        let bias =
            has_bias.then(|| self.tensor(&format!("{name}.bias"), &[outputs])).transpose()?;
        let lora = self.plan.lora.as_ref();
        let lora = lora.filter(|(_, targets)| {
            targets.is_empty() || targets.iter().any(|it| is_target(name, it))
        });
        let adapter = lora
            .map(|(options, _)| Adapter::new(self.params.scope(name), inputs, outputs, options));
        self.projections.push(name.into());
        Ok(Projection {
            weight,
            is_transposed,
            bias,
            adapter: adapter.transpose()?,
            index: self.projections.len(),
        })
    }

    /// The weight and bias of a layer of an encoder's head, which are trained also under LoRA. They
    /// are new unless the file has them, and so is a classifier that is not to be kept.
    pub(super) fn head(
        &mut self,
        name: &str,
        shape: [i64; 2],
        is_classifier: bool,
    ) -> Result<[Tensor; 2]> {
        let is_wanted = !is_classifier || self.plan.head == Head::KeepIfItFits;
        let [weight, bias] =
            match [self.take(&format!("{name}.weight"))?, self.take(&format!("{name}.bias"))?] {
                [Some(weight), Some(bias)]
                    if is_wanted && weight.size() == shape && bias.size() == shape[..1] =>
                {
                    [weight.f_to_kind(Kind::Float)?, bias.f_to_kind(Kind::Float)?]
                }
                _ => [normal(&shape, INITIAL_DEVIATION)?, filled(&shape[..1], 0.0)?],
            };
        let mut scope = self.params.scope(name);
        Ok([scope.parameter("weight", &weight)?, scope.parameter("bias", &bias)?])
    }
}
