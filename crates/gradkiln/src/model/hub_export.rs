//! Folders that `transformers`, PEFT and timm open.

use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::internal::{write_atomically, write_for_pytorch};
use gradkiln_backend::{Options, Tensor};
use gradkiln_models::pretrained::timm_architecture;
use gradkiln_models::transformers::Transformer;
use serde_json::{Value, json};

use super::Model;
use crate::error::require;
use crate::files::{CARD, WEIGHTS};
use crate::job::NetworkConfig;
use crate::{Error, Result};

const CONFIG: &str = "config.json";

type Tensors = BTreeMap<String, Tensor>;

impl Model {
    /// Writes a folder that `transformers` or timm opens, with any adapters merged. Its outputs are
    /// our logits, and for a regression the values in their units.
    pub fn export_hf(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (config, tensors) = match self.network.transformer() {
            Some(transformer) => self.for_transformers(transformer)?,
            None => self.for_timm()?,
        };
        self.write_folder(folder.as_ref(), (CONFIG, config), (WEIGHTS, tensors))
    }

    /// Writes the adapters and any head alone, for `PeftModel.from_pretrained`.
    pub fn export_peft(&self, folder: impl AsRef<Path>) -> Result<()> {
        let no_adapters = || {
            Error::BadInput(
                "this run has no adapters: train with `--lora`, or give `--format hf`".into(),
            )
        };
        let card = self.card.fields::<NetworkConfig>()?.transformer;
        let (transformer, card) = self.network.transformer().zip(card).ok_or_else(no_adapters)?;
        let (mut config, tensors) =
            transformer.peft(self.params(), card.source.repository())?.ok_or_else(no_adapters)?;
        config.insert("revision".into(), json!(card.source.commit));
        self.write_folder(
            folder.as_ref(),
            ("adapter_config.json", config),
            ("adapter_model.safetensors", tensors),
        )
    }

    fn for_transformers(&self, transformer: &Transformer) -> Result<(Options, Tensors)> {
        let (head, mut config) =
            (&self.predictor.pipeline.signature.head, Options::from(transformer.config().clone()));
        config.retain(|key, _| {
            !["torch_dtype", "_name_or_path", "_num_labels", "num_labels"].contains(&key.as_str())
        });
        config.extend([
            ("architectures".into(), json!([transformer.config().class()])),
            ("dtype".into(), json!("float32")),
        ]);
        if let Some(answers) = &self.predictor.pipeline.answers {
            // Each target with classes also has a column for its label, which is no output.
            let mut labels =
                if head.classes.is_empty() { answers.columns() } else { head.classes.clone() };
            let of_labels = head.heads.iter().filter(|it| !it.classes.is_empty());
            of_labels
                .for_each(|it| labels.retain(|name| *name != format!("prediction{}", it.suffix())));
            let problem = (!head.classes.is_empty()).then_some("single_label_classification");
            config.extend([
                (
                    "id2label".into(),
                    Value::from_iter(
                        labels.iter().enumerate().map(|(id, it)| (id.to_string(), json!(it))),
                    ),
                ),
                ("label2id".into(), Value::from_iter(labels.iter().zip(0..))),
                (
                    "problem_type".into(),
                    json!(problem.or(head.target_scaling.map(|_| "regression"))),
                ),
            ]);
        }
        Ok((config, transformer.merged_weights(self.params(), head.outputs)?))
    }

    fn for_timm(&self) -> Result<(Options, Tensors)> {
        let (NetworkConfig { model, options, .. }, input) =
            (self.card.fields()?, self.input_shape());
        let Some((architecture, model_args)) = timm_architecture(&model, &options, input) else {
            return Err(Error::BadInput(format!(
                "neither `transformers` nor timm has `{model}`: export it as TorchScript"
            )));
        };
        let preprocess = self.card.get::<Value>("reads")?["preprocess"].take();
        let scaling = self.card.get::<Value>("scaling")?;
        let of_channels = |key, plain: f64| {
            scaling.get(key).cloned().unwrap_or(json!(vec![plain; input[0] as usize]))
        };
        let config = json!({
            "architecture": architecture,
            "num_classes": self.predictor.pipeline.signature.head.outputs,
            "label_names": self.classes(),
            "model_args": model_args,
            "pretrained_cfg": {
                "input_size": input,
                "mean": of_channels("mean", 0.0),
                "std": of_channels("std", 1.0),
                "crop_pct": preprocess["crop_fraction"],
                "crop_mode": preprocess["crop_mode"],
                "interpolation": preprocess["interpolation"],
                "num_classes": self.predictor.pipeline.signature.head.outputs,
            },
        });
        let all = self.params().parameters().chain(self.params().buffers());
        let tensors = all.map(|it| (it.name().to_owned(), it.tensor().detach())).collect();
        Ok((config.as_object().cloned().unwrap_or_default(), tensors))
    }

    fn write_folder(
        &self,
        folder: &Path,
        config: (&str, Options),
        (file, mut tensors): (&str, Tensors),
    ) -> Result<()> {
        require(
            self.predictor.pipeline.signature.folds.is_none(),
            "this model is the mean of several folds, and a folder holds one network",
        )?;
        let is_free = !folder.join(CARD).exists()
            && !folder.join(file).exists()
            && !folder.join(config.0).exists();
        require(
            is_free,
            format!(
                "the export would overwrite a model in {}: choose another folder",
                folder.display()
            ),
        )?;
        self.move_scales_into_classifier(&mut tensors)?;

        std::fs::create_dir_all(folder).map_err(Error::unwritable(folder))?;
        for (name, text) in
            self.predictor.pipeline.input.tokenizer().iter().flat_map(|it| it.files())
        {
            write_atomically(&folder.join(name), text.as_bytes())?;
        }
        write_for_pytorch(&folder.join(file), &tensors)?;
        Ok(write_atomically(&folder.join(config.0), format!("{:#}\n", json!(config.1)).as_bytes())?)
    }

    /// The other libraries know nothing of a calibration, or of a target's mean and deviation.
    fn move_scales_into_classifier(&self, tensors: &mut Tensors) -> Result<()> {
        let (mut head, calibration) =
            (self.predictor.pipeline.signature.head.clone(), &self.predictor.calibration);
        if calibration.is_none() && head.each_mut().iter().all(|it| it.target_scaling.is_none()) {
            return Ok(());
        }
        let (mut factors, mut shifts) = (Vec::new(), Vec::new());
        for head in head.each_mut() {
            let reason = "its target has a long tail, so the model's outputs are not linear in it, and no other library would decode them";
            require(head.target_scaling.is_none_or(|it| it.compression.is_none()), reason)?;
            factors
                .extend(vec![head.target_scaling.map_or(1.0, |it| it.std); head.outputs as usize]);
            shifts
                .extend(vec![head.target_scaling.map_or(0.0, |it| it.mean); head.outputs as usize]);
        }
        // The classifier is the last layer that a network registers.
        let last = self
            .params()
            .parameters()
            .last()
            .and_then(|it| it.name().strip_suffix("bias"))
            .unwrap_or_default();
        let [factors, shifts] = [factors, shifts]
            .map(|it| Tensor::from_slice(&it).to_kind(gradkiln_backend::Kind::Float));
        let apply = |bias: &Tensor| {
            let bias = bias.to_device(self.params().device());
            calibration.iter().fold(bias, |bias, it| it.apply(&bias)).to_device(factors.device())
                * &factors
                + &shifts
        };
        for (name, tensor) in tensors {
            let own = name.trim_start_matches("base_model.model.");
            if own == format!("{last}bias") {
                *tensor = apply(tensor);
            } else if own == format!("{last}weight") {
                let slopes = calibration.iter().fold(factors.copy(), |it, calibration| {
                    it * calibration.scale.to_device(factors.device())
                });
                *tensor = tensor.to_device(factors.device()) * slopes.unsqueeze(1);
            }
        }
        Ok(())
    }
}
