//! `train`, `groups`, `export` and `doctor` on good input.

use gradkiln::backend::internal::Runtime;
use gradkiln::tch::CModule;
use gradkiln::{Device, Kind, Model, Tensor};
use serde_json::{Value, json};

use crate::{Desk, QUICK, fixture};

#[test]
fn losses_and_accuracies_follow_pytorchs_from_its_weights() {
    let desk = Desk::new();
    let runs: Vec<Value> =
        serde_json::from_slice(&std::fs::read(fixture("pytorch.json")).unwrap()).unwrap();
    for run in runs {
        let (model, mut flags) =
            (run["model"].as_str().unwrap(), run["flags"].as_str().unwrap().to_owned());
        if let Ok(weights) = std::fs::read(fixture(&format!("{model}.safetensors"))) {
            desk.write("theirs.safetensors", weights);
            flags += " --load theirs.safetensors";
        }
        desk.run(&format!(
            "train --model {model} {flags} --batch-size full --epochs 4 --val test --out {model}"
        ));
        for (name, tolerance) in [("train/loss", 1e-5), ("val/accuracy", 1.1e-3)] {
            let (found, expected) = (desk.per_epoch(model, name), run[name].as_array().unwrap());
            let is_close = |(found, expected): (&f64, &Value)| {
                (found - expected.as_f64().unwrap()).abs() < tolerance
            };
            assert!(
                found.len() == 4 && found.iter().zip(expected).all(is_close),
                "{model} {name}: {found:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn with_no_flags_the_tuned_recipe_learns_the_sample_and_fills_a_new_folder() {
    let desk = Desk::new();
    let (stdout, stderr) = desk.expect(0, "train --max-steps 60 --json");
    assert!(stderr.starts_with("recipe sample, on cpu"), "{stderr}");
    assert_eq!(stdout.as_bytes(), desk.read("runs/001-convnet/summary.json"));

    let summary: Value = serde_json::from_str(&stdout).unwrap();
    assert!(summary["metrics"]["test/accuracy"].as_f64().unwrap() > 0.75, "{summary}");
    assert_eq!(summary["examples"], json!({"train": 9000, "val": 1000, "test": 2000}));
    assert_eq!(
        [&summary["format"], &summary["stop_reason"], &summary["steps"]],
        [&json!(2), &json!("max_steps"), &json!(60)]
    );
    assert_eq!(desk.per_epoch("runs/001-convnet", "step"), [60.0]);
    assert!(!desk.path("cache").exists());
}

#[test]
fn a_seed_fixes_every_bit_and_the_config_repeats_the_run_from_anywhere() {
    let desk = Desk::new();
    desk.write_idx("data", 60);
    let flags = "--data data --epochs 2 --batch-size 16 --set model.dropout=0.2";
    desk.run(&format!("train {flags} --out first --save copies/first.safetensors"));
    desk.run(&format!("train {flags} --out other --seed 1"));
    assert_eq!(desk.read("first/model.safetensors"), desk.read("copies/first.safetensors"));
    assert_ne!(desk.read("first/model.safetensors"), desk.read("other/model.safetensors"));

    let again = desk
        .command("train config.toml --out ../again")
        .current_dir(desk.path("first"))
        .output()
        .unwrap();
    assert!(again.status.success());
    desk.assert_same_weights("first", "again");
    assert_eq!(desk.read("first/config.toml"), desk.read("again/config.toml"));
}

#[test]
fn validating_does_not_change_the_weights() {
    let desk = Desk::new();
    desk.run(&format!("train {QUICK} --set model.dropout=0.3 --val none --out without"));
    desk.run(&format!("train {QUICK} --set model.dropout=0.3 --val test --val-every 3 --out with"));
    desk.assert_same_weights("without", "with");
}

#[test]
fn accumulating_equals_the_large_batch() {
    let desk = Desk::new();
    desk.write_idx("data", 50);
    for (run, flags) in [("large", "--batch-size 20"), ("small", "--batch-size 5 --accumulate 4")] {
        desk.run(&format!("train --data data --model mlp --optim sgd --lr 0.5 --val none --epochs 3 {flags} --out {run}"));
    }
    let (large, small) =
        (desk.per_epoch("large", "train/loss"), desk.per_epoch("small", "train/loss"));
    assert!(
        large[2] < large[0] && large.iter().zip(&small).all(|(a, b)| (a - b).abs() < 1e-5),
        "{large:?} {small:?}"
    );
}

#[test]
fn every_optimizer_and_schedule_and_half_precision_train_the_mlp() {
    let desk = Desk::new();
    desk.write_idx("data", 60);
    let optimizers =
        gradkiln::optim::rules::catalogue().names().into_iter().map(|name| match name {
            // Their defaults overshoot in the first steps, as they do in Python.
            "lars" | "rmsprop" | "adagrad" | "adafactorbv" | "adahessian" => {
                format!("--optim {name} --lr 0.001")
            }
            "lbfgs" => "--optim lbfgs --set optim.line_search=strong_wolfe".into(),
            _ => format!("--optim {name}"),
        });
    let schedules = gradkiln::optim::schedules::catalogue()
        .names()
        .into_iter()
        .map(|name| format!("--schedule {name}"));
    let mut misses = Vec::new();
    for (index, flags) in optimizers
        .chain(schedules)
        .chain(["bf16", "fp16"].map(|kind| format!("--precision {kind}")))
        .enumerate()
    {
        desk.run(&format!(
            "train --data data --model mlp --batch-size full --epochs 6 {flags} --out {index}"
        ));
        let losses = desk.per_epoch(&index.to_string(), "train/loss");
        misses.extend((losses[5] >= losses[0]).then(|| format!("{flags}: {losses:?}")));
    }
    assert_eq!(misses, [""; 0]);
}

#[test]
fn groups_are_the_ones_that_training_uses() {
    let desk = Desk::new();
    let group = |scale: f64, decay: f64, fallback, names: &[&str]| json!({"lr_scale": scale, "weight_decay": decay, "use_fallback": fallback, "param_names": names});
    assert_eq!(
        desk.json("groups --model mlp --freeze ln1.*"),
        json!({"all": group(1.0, 0.01, false, &["ln2.weight", "ln2.bias"])})
    );
    assert_eq!(
        desk.json("groups --model mlp --optim muon --layer-decay 0.5"),
        json!({
            "layer_0_decay": group(0.5, 0.05, false, &["ln1.weight"]),
            "layer_0_no_decay": group(0.5, 0.0, false, &["ln1.bias"]),
            "layer_1_decay_fallback": group(1.0, 0.05, true, &["ln2.weight"]),
            "layer_1_no_decay_fallback": group(1.0, 0.0, true, &["ln2.bias"]),
        })
    );
    assert!(desk.run("groups --model mlp --weight-decay 0.1").contains("no_decay  1.0000    0  "));
}

#[test]
fn an_export_gives_the_models_outputs_at_another_batch_size() {
    let desk = Desk::new();
    desk.write_idx("data", 30);
    desk.run("train --data data --epochs 2 --out run");
    desk.run("export run --output net.pt");

    let images = Tensor::rand([5, 1, 8, 8], (Kind::Float, Device::Cpu));
    let expected = Model::open_on(desk.path("run"), Device::Cpu).unwrap().forward(&images).unwrap();
    let found = CModule::load(desk.path("net.pt")).unwrap().forward_ts(&[images]).unwrap();
    assert!(
        expected.std(true).double_value(&[]) > 0.0 && found.allclose(&expected, 1e-5, 1e-6, false)
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&desk.read("net.json")).unwrap()["classes"],
        json!(["0", "1", "2"])
    );
    desk.refuses("export run --output run/summary.pt", &["would overwrite"]);
}

#[test]
fn a_diverging_run_fails_and_leaves_no_model() {
    let desk = Desk::new();
    let (stdout, _) = desk.expect(
        1,
        &format!("train {QUICK} --optim sgd --lr 1e30 --stop patience --out run --json"),
    );
    assert!(
        stdout.contains("\"non_finite\"") && !desk.path("run/model.safetensors").exists(),
        "{stdout}"
    );
}

#[test]
fn the_doctor_finds_libtorch_without_a_library_path() {
    let report = Desk::new().run("doctor");
    assert!(
        report.contains(&Runtime::detect().libtorch_version) && report.contains("works on cpu"),
        "{report}"
    );
}
