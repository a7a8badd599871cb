use std::fs;

use gradkiln_backend::{ModuleT, Params, Result, Tensor};
use gradkiln_models::pretrained::{Head, Interpolation, Pretrained};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_close, assert_refused, build, fixture, formula, seeded};

/// A model with 10 classes that timm saved, and its logits once timm loaded it for `input`.
#[derive(serde::Deserialize)]
struct Adapted {
    config: Value,
    input: Vec<i64>,
    logits: Vec<f64>,
}

const VIT_INPUT: &[i64] = &[3, 32, 32];

fn vit_config() -> Value {
    fixture::<Adapted>("adapted.json").swap_remove(0).config
}

fn build_for(
    model: &Pretrained,
    input: &[i64],
    classes: i64,
) -> Result<(Params, Box<dyn ModuleT>)> {
    build(model.model(), &model.options().clone().into(), input, classes)
}

/// A folder whose weights file is empty.
fn folder_with(config: &Value) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    fs::write(folder.path().join("model.safetensors"), "").unwrap();
    folder
}

/// The folder that timm saved, with the formula's weights.
fn saved(config: &Value) -> Result<(TempDir, Pretrained, Params)> {
    let folder = folder_with(config);
    let model = Pretrained::open(&folder)?;
    let (params, _) = build_for(&model, &model.data_config().input_size, 10)?;
    formula::fill(&params);
    params.save(folder.path().join("model.safetensors"))?;
    Ok((folder, model, params))
}

fn copy_of(params: &Params, name: &str) -> Tensor {
    params.get(name).unwrap().tensor().detach().copy()
}

#[test]
fn weights_are_adapted_to_other_images_as_timm_does() -> Result<()> {
    let _generator = seeded(0);
    for Adapted { config, input, logits } in fixture("adapted.json") {
        let (_folder, model, _) = saved(&config)?;
        let (params, network) = build_for(&model, &input, 10)?;
        let changes = model.load(&params, &input, Head::KeepIfItFits)?;

        let resized_vit = model.model() == "vit-tiny" && input != VIT_INPUT;
        assert_eq!(
            (changes.new_head, changes.summed_channels, changes.resampled_positions),
            (false, input[0] == 1, resized_vit)
        );
        let found = network.forward_t(&formula::floats(2, &input), false);
        assert_close(&found, &Tensor::from_slice(&logits), 1e-5, model.model());
    }
    Ok(())
}

#[test]
fn the_head_stays_new_for_other_classes_or_on_request() -> Result<()> {
    let _generator = seeded(0);
    let (_folder, model, stored) = saved(&vit_config())?;
    for (classes, head) in [(3, Head::KeepIfItFits), (10, Head::New)] {
        let (params, _) = build_for(&model, VIT_INPUT, classes)?;
        let initial = copy_of(&params, "head.weight");
        assert!(model.load(&params, VIT_INPUT, head)?.new_head);
        assert_eq!(copy_of(&params, "head.weight"), initial);
        assert_eq!(copy_of(&params, "norm.weight"), copy_of(&stored, "norm.weight"));
    }
    Ok(())
}

#[test]
fn any_other_mismatch_is_refused_and_changes_nothing() -> Result<()> {
    let _generator = seeded(0);
    let (_folder, model, _) = saved(&vit_config())?;
    for (option, value, input, fault) in [
        ("depth", 3, VIT_INPUT, "missing: blocks.2."),
        ("depth", 1, VIT_INPUT, "unexpected: blocks.1."),
        ("patch_size", 4, VIT_INPUT, "misshapen: patch_embed.proj.weight"),
        ("depth", 2, &[4, 32, 32], "misshapen: patch_embed.proj.weight"),
    ] {
        let mut options = Value::from(model.options().clone());
        options[option] = value.into();
        let (params, _) = build(model.model(), &options, input, 10)?;
        let initial = copy_of(&params, "cls_token");
        assert_refused(model.load(&params, input, Head::New), &["model.safetensors", fault]);
        assert_eq!(copy_of(&params, "cls_token"), initial);
    }
    Ok(())
}

#[test]
fn both_layouts_of_a_configuration_are_read() -> Result<()> {
    let settings = json!({
        "input_size": [1, 96, 64], "mean": [0.5], "std": [0.25], "crop_pct": 0.9, "interpolation": "bilinear",
    });
    let nested = json!({ "architecture": "vit_small_patch32_224", "pretrained_cfg": settings });
    let mut early = settings;
    early["architecture"] = nested["architecture"].clone();
    for config in [nested, early] {
        let model = Pretrained::open(folder_with(&config))?;
        assert_eq!((model.model(), &model.options()["patch_size"]), ("vit-small", &json!(32)));
        let read = model.data_config();
        assert_eq!((read.input_size, read.crop_fraction), ([1, 96, 64], 0.9));
        assert_eq!((&read.mean[..], &read.std[..]), (&[0.5][..], &[0.25][..]));
        assert_eq!(read.interpolation, Interpolation::Bilinear);
    }
    Ok(())
}

#[test]
fn a_configuration_that_cannot_be_honoured_is_refused() {
    for (key, value, fault) in [
        ("architecture", json!("convnext_tiny"), "lacks the architecture `convnext_tiny`"),
        ("architecture", json!("vit_base_patch16_clip_224"), "lacks the architecture"),
        ("architecture", json!(null), "not one of timm's"),
        ("architecture", json!(18), "line 1"),
        ("global_pool", json!("max"), "`global_pool`"),
        ("model_args", json!({ "output_stride": 8 }), "`output_stride`"),
        ("pretrained_cfg", json!({ "mean": [0.5] }), "`mean`"),
        ("pretrained_cfg", json!({ "std": [1, 0, 1] }), "`std`"),
        ("pretrained_cfg", json!({ "input_size": [3, -1, 8] }), "`input_size`"),
        ("pretrained_cfg", json!({ "crop_pct": 0 }), "`crop_pct`"),
    ] {
        let mut config = json!({ "architecture": "resnet18" });
        config[key] = value;
        assert_refused(Pretrained::open(folder_with(&config)), &["config.json", fault]);
    }
}

#[test]
fn a_folder_without_safetensors_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(Pretrained::open(folder.path().join("absent")), &["cannot read", "absent"]);
    assert_refused(Pretrained::open(&folder), &["no `model.safetensors`"]);
    fs::write(folder.path().join("pytorch_model.bin"), "").unwrap();
    assert_refused(
        Pretrained::open(&folder),
        &["`pytorch_model.bin` is a Python pickle", "save_file"],
    );
}

#[test]
#[ignore = "downloads 150 MB from the Hugging Face hub"]
fn pretrained_resnets_give_timms_logits() -> Result<(), Box<dyn std::error::Error>> {
    #[derive(serde::Deserialize)]
    struct Recorded {
        name: String,
        logits: Vec<f64>,
    }

    let _generator = seeded(0);
    for Recorded { name, logits } in fixture("pretrained.json") {
        let model = Pretrained::open(gradkiln_fetch::Fetcher::from_env()?.hub_model(&name)?)?;
        let input = model.data_config().input_size;
        let (params, network) = build_for(&model, &input, 1000)?;
        assert_eq!(model.load(&params, &input, Head::KeepIfItFits)?, Default::default());
        let found = network.forward_t(&formula::floats(1, &input), false);
        assert_close(&found, &Tensor::from_slice(&logits), 1e-4, &name);
    }
    Ok(())
}
