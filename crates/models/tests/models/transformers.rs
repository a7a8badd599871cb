//! Each family against `transformers`, whose results `make_transformers.py` recorded.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::write_for_pytorch;
use gradkiln_backend::kernels::KernelMode;
use gradkiln_backend::tch::nn;
use gradkiln_backend::{Device, ModuleT, Params, Result, Tensor};
use gradkiln_models::cross_entropy;
use gradkiln_models::layers::{Lora, LoraOptions};
use gradkiln_models::networks::Architecture;
use gradkiln_models::transformers::{Cache, Config, Transformer};
use serde_json::{Value, json};

use crate::{assert_close, assert_refused, fixture, formula, largest_difference, seeded};

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    rows: Vec<Vec<i64>>,
    types: Vec<Vec<i64>>,
    logits: Vec<Vec<f64>>,
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/families").join(name)
}

impl Case {
    fn all() -> Vec<Self> {
        fixture("families.json")
    }

    fn open(&self) -> Transformer {
        Transformer::open(folder(&self.name)).unwrap()
    }

    /// An encoder's rows with padding, and a decoder's packed into one.
    fn batch(&self) -> Tensor {
        if self.open().config().is_decoder() {
            let documents =
                self.rows.iter().zip(0..).flat_map(|(row, document)| vec![document; row.len()]);
            return Tensor::from_slice2(&[self.rows.concat(), documents.collect()]).unsqueeze(0);
        }
        let padded = |rows: &[Vec<i64>]| {
            Tensor::from_slice2(&Vec::from_iter(
                rows.iter().map(|row| [&row[..], &[-1; 7][row.len()..]].concat()),
            ))
        };
        Tensor::stack(&[padded(&self.rows), padded(&self.types)], 1)
    }

    fn build(&self, transformer: &Transformer) -> Result<(Params, Box<dyn ModuleT>)> {
        let mut params = Params::new(Device::Cpu);
        let network = transformer.build(&mut params, &[], 3)?;
        Ok((params, network))
    }
}

#[test]
fn every_family_gives_the_logits_of_transformers_with_and_without_the_kernels() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::all() {
        let (params, network) = case.build(&case.open())?;
        for uses_kernels in [true, false] {
            let (_mode, expected) =
                (KernelMode::set(uses_kernels), Tensor::from_slice(&case.logits.concat()));
            assert_close(&network.forward_t(&case.batch(), false), &expected, 1e-4, &case.name);
        }

        let layers = Vec::from_iter(params.hints().layers.iter().map(|layer| layer.regex.as_str()));
        let in_a_layer = regex_lite::Regex::new(&format!("^(?:{})", layers.join("|"))).unwrap();
        network.forward_t(&case.batch(), true).square().sum(None).backward();
        for param in params.parameters() {
            let in_head = params.hints().head.iter().any(|prefix| param.name().starts_with(prefix));
            assert!(
                in_a_layer.is_match(param.name()) != in_head && param.grad().is_some(),
                "{}",
                param.name()
            );
        }
    }
    Ok(())
}

#[test]
fn the_cache_and_the_fused_loss_follow_those_logits() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::all().into_iter().filter(|case| case.open().config().is_decoder()) {
        let decoder = case.open().decoder(&mut Params::new(Device::Cpu))?;
        let (expected, mut cache) =
            (Tensor::from_slice(&case.logits[0]).view([7, -1]), Cache::default());
        let ids = Vec::from_iter(case.rows[0].iter().map(|&id| id as u32));
        for part in [0..2, 2..3, 3..6, 6..7] {
            let last = expected.get(part.end as i64 - 1);
            assert_close(&decoder.next_logits(&mut cache, &ids[part]), &last, 1e-4, &case.name);
        }

        let labels = Tensor::from_slice(&[-100_i64, 9, 22, -100, 13, 2, -100, 17, 2, -100]);
        let expected =
            cross_entropy(&Tensor::from_slice(&case.logits.concat()).view([10, -1]), &labels);
        assert_close(
            &decoder.loss(&case.batch(), &labels.unsqueeze(0), 0.0, false),
            &expected,
            1e-4,
            &case.name,
        );
    }
    Ok(())
}

#[test]
fn adapters_start_as_no_change_are_all_that_is_stored_and_merge_to_the_same_logits() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::all() {
        let adapted = case.open().lora(LoraOptions::default().rank(2).alpha(Some(0.5)), &[]);
        let ((params, network), stored) =
            (case.build(&adapted)?, Tensor::from_slice(&case.logits.concat()));
        assert_close(&network.forward_t(&case.batch(), false), &stored, 1e-4, &case.name);
        let is_head =
            |name: &str| params.hints().head.iter().any(|prefix| name.starts_with(prefix));
        assert!(params.parameters().all(|it| it.name().contains(".lora_") || is_head(it.name())));

        let matches = |pattern: &String| {
            params.parameters().any(|it| it.name().starts_with(pattern.trim_end_matches('*')))
        };
        assert!(params.hints().fallback.iter().all(matches), "{}", case.name);

        formula::fill(&params);
        let (trained, file) =
            (network.forward_t(&case.batch(), false), tempfile::NamedTempFile::new().unwrap());
        assert!(largest_difference(&trained, &stored) > 1e-2, "{}", case.name);
        write_for_pytorch(file.path(), &adapted.merged_weights(&params, 3)?)?;
        let (plain, merged) = case.build(&Transformer::new(adapted.config().clone()))?;
        plain.load(file.path())?;
        assert_close(&merged.forward_t(&case.batch(), false), &trained, 1e-4, &case.name);
    }
    Ok(())
}

#[test]
fn an_adapter_wraps_a_layer_of_tch() -> Result<()> {
    let (_generator, mut params) = (seeded(0), Params::new(Device::Cpu));
    let layer = nn::linear(nn::VarStore::new(Device::Cpu).root(), 5, 3, Default::default());
    let (weight, bias) = (layer.ws.detach(), layer.bs.as_ref().map(Tensor::detach));
    let wrapped = Lora::new(
        params.scope("fc"),
        layer,
        5,
        3,
        &LoraOptions::default().rank(2).alpha(Some(6.0)),
    )?;
    formula::fill(&params);
    let [down, up] =
        ["A", "B"].map(|part| params.get(&format!("fc.lora_{part}.weight")).unwrap().tensor());
    assert_close(&wrapped.update(), &(up.mm(down) * 3.0), 1e-6, "the update");
    let inputs = formula::floats(4, &[5]);
    assert_close(
        &wrapped.forward_t(&inputs, false),
        &inputs.linear(&(weight + wrapped.update()), bias),
        1e-5,
        "the layer",
    );
    Ok(())
}

fn changed(name: &str, key: &str, value: Value) -> Result<Config> {
    let (copy, mut json) = (tempfile::tempdir().unwrap(), json!(Config::read(&folder(name))?));
    json[key] = value;
    std::fs::write(copy.path().join("config.json"), json.to_string()).unwrap();
    Config::read(copy.path())
}

#[test]
fn what_is_not_implemented_is_refused_by_its_key() {
    for (name, key, value) in [
        ("bert", "model_type", json!("deberta-v2")),
        ("bert", "position_embedding_type", json!("relative_key")),
        ("bert", "is_decoder", json!(true)),
        ("bert", "hidden_act", json!("mish")),
        ("bert", "hidden_size", json!(0)),
        ("gpt2", "scale_attn_by_inverse_layer_idx", json!(true)),
        ("llama", "rope_scaling", json!({ "rope_type": "yarn", "factor": 4.0 })),
        ("llama", "partial_rotary_factor", json!(0.5)),
        ("llama", "quantization_config", json!({ "bits": 4 })),
        ("llama", "auto_map", json!({ "AutoModel": "own.Model" })),
        ("qwen2", "use_sliding_window", json!(true)),
        ("qwen3", "layer_types", json!(["full_attention", "sliding_attention"])),
    ] {
        assert_refused(changed(name, key, value), &["config.json", &format!("`{key}`")]);
    }
}

#[test]
fn weights_and_targets_that_do_not_fit_are_refused_by_name() -> Result<()> {
    let _generator = seeded(0);
    let build = |transformer: Transformer| transformer.build(&mut Params::new(Device::Cpu), &[], 3);
    for (key, value, cause) in [
        ("num_hidden_layers", 1, "no place for `layers.1."),
        ("num_hidden_layers", 3, "no `model.layers.2."),
        ("vocab_size", 9, "[24, 8]"),
    ] {
        assert_refused(
            build(Transformer::new(changed("llama", key, value.into())?).weights(folder("llama"))),
            &[cause],
        );
    }
    let adapted =
        Transformer::open(folder("llama"))?.lora(LoraOptions::default(), &["proj".into()]);
    assert_refused(build(adapted), &["`proj`", "self_attn.q_proj"]);
    Ok(())
}
