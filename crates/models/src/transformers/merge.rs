//! A trained model's weights as `transformers` and PEFT store them.

use std::collections::BTreeMap;

use gradkiln_backend::{Device, GradMode, Options, Params, Result, Tensor};
use serde_json::json;

use super::Transformer;
use crate::networks::Architecture;

const DOWN: &str = ".lora_A.weight";
const UP: &str = ".lora_B.weight";

fn copy_of(params: &Params) -> Result<BTreeMap<String, Tensor>> {
    let copy =
        |tensor: &Tensor| tensor.f_detach()?.f_to_device_(Device::Cpu, tensor.kind(), false, true);
    params.parameters().map(|param| Ok((param.name().to_owned(), copy(param.tensor())?))).collect()
}

impl Transformer {
    /// Every weight of the model that was built into `params` with these `outputs`, with any adapters merged.
    pub fn merged_weights(
        &self,
        params: &Params,
        outputs: i64,
    ) -> Result<BTreeMap<String, Tensor>> {
        let (_no_grad, trained) = (GradMode::set(false), copy_of(params)?);
        let Some((lora, _)) = &self.lora else { return Ok(trained) };
        let mut base = Params::new(Device::Cpu);
        drop(Self { lora: None, ..self.clone() }.build(&mut base, &[], outputs)?);
        let merge = |name: &str, weight: &Tensor| -> Result<Tensor> {
            let part = |ending| trained.get(&format!("{}{ending}", name.strip_suffix(".weight")?));
            let (Some(down), Some(up)) = (part(DOWN), part(UP)) else {
                return Ok(trained.get(name).unwrap_or(weight).f_detach()?);
            };
            let update = up.f_mm(down)? * lora.scale();
            Ok(weight + if self.config.spec.is_transposed { update.tr() } else { update })
        };
        base.parameters()
            .map(|it| Ok((it.name().to_owned(), merge(it.name(), it.tensor())?)))
            .collect()
    }

    /// PEFT's `adapter_config.json` and tensors, for adapters of the model that it calls `base`.
    /// It is `None` for a model without adapters.
    pub fn peft(
        &self,
        params: &Params,
        base: &str,
    ) -> Result<Option<(Options, BTreeMap<String, Tensor>)>> {
        let (Some((lora, _)), spec) = (&self.lora, &self.config.spec) else { return Ok(None) };
        let tensors = copy_of(params)?;
        let targets = Vec::from_iter(tensors.keys().filter_map(|name| name.strip_suffix(DOWN)));
        let module =
            |name: &'static str| name.trim_end_matches(".dense").trim_end_matches(".out_proj");
        let mut head =
            spec.names.head.map(|(hidden, _, classifier)| vec![module(hidden), module(classifier)]);
        head.iter_mut().for_each(Vec::dedup);
        let config = json!({
            "peft_type": "LORA",
            "task_type": if spec.is_decoder { "CAUSAL_LM" } else { "SEQ_CLS" },
            "base_model_name_or_path": base,
            "r": lora.rank,
            "lora_alpha": lora.scale() * lora.rank as f64,
            "lora_dropout": lora.dropout,
            "fan_in_fan_out": spec.is_transposed,
            "bias": "none",
            "target_modules": targets,
            "modules_to_save": head,
        });
        let tensors =
            tensors.into_iter().map(|(name, tensor)| (format!("base_model.model.{name}"), tensor));
        Ok(Some((config.as_object().cloned().unwrap_or_default(), tensors.collect())))
    }
}
