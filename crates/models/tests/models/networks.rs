//! One table of networks, through the same tests.

use gradkiln_backend::tch::CModule;
use gradkiln_backend::{Autocast, Device, Kind, ModuleT, Params, Precision, Result, Tensor};
use gradkiln_models::cross_entropy;
use gradkiln_models::networks::catalogue;
use serde_json::{Value, json};

use crate::{assert_close, build, fixture, formula, largest_difference, seeded};

/// Of a byte network's many logits, the fixture keeps one in this many.
const BYTE_LOGIT_STRIDE: i64 = 97;

#[derive(serde::Deserialize)]
struct Case {
    model: String,
    options: Value,
    input: Vec<i64>,
    /// The parameters, and then the buffers.
    tensors: Vec<(String, Vec<i64>)>,
    /// The root mean square of each, for timm's own models.
    initial_rms: Option<Vec<f64>>,
    logits: Vec<f64>,
}

impl Case {
    fn all() -> Vec<Self> {
        fixture("networks.json")
    }

    /// Every kind of layer, for tests that need no recorded result, in less time.
    fn shallow() -> impl Iterator<Item = Self> {
        Self::all().into_iter().map(|mut case| {
            match case.model.as_str() {
                "resnet18" | "resnet34" | "resnet50" => {
                    case.options["layers"] = json!([2, 1, 1, 1])
                }
                "vit-tiny" | "vit-small" | "vit-base" => case.options["depth"] = json!(1),
                _ => {}
            }
            case
        })
    }

    fn reads_bytes(&self) -> bool {
        catalogue().build(&self.model, &Default::default()).unwrap().reads_bytes()
    }

    fn build(&self) -> Result<(Params, Box<dyn ModuleT>)> {
        build(&self.model, &self.options, &self.input, if self.reads_bytes() { 256 } else { 10 })
    }

    fn batch(&self, count: i64) -> Tensor {
        if self.reads_bytes() {
            formula::bytes(count, self.input[0])
        } else {
            formula::floats(count, &self.input)
        }
    }
}

#[test]
fn every_network_has_a_case() {
    let mut recorded: Vec<_> = Case::all().into_iter().map(|case| case.model).collect();
    let mut names = catalogue().names();
    recorded.sort();
    recorded.dedup();
    names.sort_unstable();
    assert_eq!(recorded, names);
}

#[test]
fn names_shapes_order_initial_scales_and_logits_are_pytorchs() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::all() {
        let (params, network) = case.build()?;
        let tensors = || params.parameters().chain(params.buffers());
        let ours: Vec<_> =
            tensors().map(|each| (each.name().to_owned(), each.tensor().size())).collect();
        assert_eq!(ours, case.tensors, "{}", case.model);

        for (param, expected) in tensors().zip(case.initial_rms.iter().flatten()) {
            let tensor = param.tensor().to_kind(Kind::Float);
            let rms = tensor.square().mean(None).sqrt().double_value(&[]);
            // Four standard errors of the difference, and the fixture's rounding.
            let tolerance = 4.0 / (tensor.numel() as f64).sqrt() + 0.005;
            assert!((rms - expected).abs() <= tolerance * expected, "{}: {rms}", param.name());
        }

        formula::fill(&params);
        let stride = if case.reads_bytes() { BYTE_LOGIT_STRIDE } else { 1 };
        let logits = network.forward_t(&case.batch(2), false);
        assert!(largest_difference(&logits.get(0), &logits.get(1)) > 1e-2, "{}", case.model);
        let kept = logits.flatten(0, -1).slice(0, None, None, stride);
        assert_close(&kept, &Tensor::from_slice(&case.logits), 1e-4, &case.model);
    }
    Ok(())
}

#[test]
fn a_traced_network_takes_another_batch_size() -> Result<()> {
    let _generator = seeded(0);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.pt");
    for case in Case::shallow() {
        let (params, network) = case.build()?;
        formula::fill(&params);
        params.export(&path, &case.batch(1), |batch| network.forward_t(batch, false))?;

        let mut batch = case.batch(3);
        if case.reads_bytes() {
            batch = batch.narrow(1, 0, 5);
        }
        let traced = CModule::load(&path)?.forward_ts(&[&batch])?;
        assert_close(&traced, &network.forward_t(&batch, false), 1e-4, &case.model);
    }
    Ok(())
}

#[test]
fn every_parameter_gets_a_finite_gradient_under_bf16() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::shallow() {
        let (params, network) = case.build()?;
        let autocast = Autocast::enter(Device::Cpu, Precision::Bf16)?;
        let logits = network.forward_t(&case.batch(2), true);
        let loss = cross_entropy(&logits, &logits.argmin(-1, false));
        drop(autocast);

        loss.backward();
        for param in params.parameters() {
            let is_finite =
                param.grad().is_some_and(|grad| grad.isfinite().all().int64_value(&[]) == 1);
            assert!(is_finite, "{} {}", case.model, param.name());
        }
    }
    Ok(())
}

#[test]
fn hints_put_everything_but_the_head_in_a_layer() -> Result<()> {
    let _generator = seeded(0);
    for case in Case::shallow().filter(|case| case.model != "linear") {
        let (params, _) = case.build()?;
        let hints = params.hints();
        let layers: Vec<_> = hints.layers.iter().map(|layer| layer.regex.as_str()).collect();
        let in_a_layer = regex_lite::Regex::new(&format!("^(?:{})", layers.join("|"))).unwrap();
        let names: Vec<_> = params.parameters().map(|param| param.name()).collect();
        for name in &names {
            let in_head = hints.head.iter().any(|prefix| name.starts_with(prefix));
            assert_ne!(in_a_layer.is_match(name), in_head, "{} {name}", case.model);
        }
        for pattern in hints.no_weight_decay.iter().chain(&hints.fallback) {
            let fixed = pattern.trim_matches('*');
            assert!(names.iter().any(|name| name.contains(fixed)), "{} {pattern}", case.model);
        }
    }
    Ok(())
}

#[test]
fn dropping_acts_in_training_alone() -> Result<()> {
    let _generator = seeded(0);
    for (model, options) in [
        ("resnet18", json!({ "layers": [1, 1, 1, 1], "dropout": 0.5 })),
        ("resnet18", json!({ "layers": [1, 1, 1, 1], "drop_path_rate": 0.5 })),
        ("tabm", json!({ "dropout": 0.5 })),
        ("vit-tiny", json!({ "depth": 2, "dropout": 0.5 })),
        ("vit-tiny", json!({ "depth": 2, "drop_path_rate": 0.5 })),
    ] {
        let (params, network) = build(model, &options, &[1, 16, 16], 10)?;
        formula::fill(&params);
        let images = formula::floats(8, &[1, 16, 16]);
        let repeats =
            |train| network.forward_t(&images, train).equal(&network.forward_t(&images, train));
        assert!(repeats(false) && !repeats(true), "{model} {options}");
    }
    Ok(())
}
