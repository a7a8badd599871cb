//! Whole runs and searches.

use std::path::Path;

use gradkiln::backend::internal::device_name;
use gradkiln::backend::test_support::{on_gpu, take_replays};
use gradkiln::{Device, Model, Recipe, RecipeBuilder, Run, Search};

use crate::{lock_generator, wave};

fn short(model: &str, device: Device) -> RecipeBuilder {
    let recipe = Recipe::builder().set("model.name", model).set("device", device_name(device));
    let recipe = recipe.set("train.epochs", 1).set("train.max_steps", 8).set("train.batch_size", 8);
    recipe.set("train.limit_val_batches", 2).set("optim.name", "sgd").set("optim.lr", 0.05)
}

fn val_loss(recipe: RecipeBuilder, folder: &Path) -> f64 {
    let outcome = Run::new(recipe.build().unwrap()).folder(folder).train().unwrap();
    outcome.summary.value("val/loss").unwrap()
}

/// A recipe for each kind of data, whose files it writes to `folder`.
fn of_each_kind(folder: &Path, device: Device) -> [RecipeBuilder; 3] {
    let path = |name: &str| folder.join(name).to_str().unwrap().to_owned();
    std::fs::write(path("text.bin"), "the quick brown fox jumps over a dog. ".repeat(50)).unwrap();
    let rows = (0..100).map(|row| {
        format!("{},{},{}\n", row % 7, row % 11, f64::from(row % 7) * 1.37 + f64::from(row) / 99.0)
    });
    std::fs::write(path("table.csv"), String::from("a,b,y\n") + &rows.collect::<String>()).unwrap();
    [
        short("mlp", device)
            .set("augment.shift", 2)
            .set("augment.flip", true)
            .set("augment.mixup", 0.8),
        short("byte-gpt", device).set("data.source", path("text.bin")).set("data.context", 16),
        short("mlp", device).set("data.source", path("table.csv")).set("data.target", "y"),
    ]
}

#[test]
fn runs_are_replayed_through_all_their_epochs() {
    let _lock = lock_generator();
    let folder = tempfile::tempdir().unwrap();
    on_gpu(|device| {
        let table = folder.path().join("table.csv").to_str().unwrap().to_owned();
        let tabm = || short("tabm", device).set("data.source", table.clone()).set("data.folds", 3);
        let recipes = of_each_kind(folder.path(), device).into_iter().chain([
            short("cnn", device),
            tabm().set("data.target", "y").set("data.quantiles", vec![0.1, 0.9]),
            tabm().set("data.target", "a").set("data.task", "classify").set("data.balance", true),
        ]);
        for (index, recipe) in recipes.enumerate() {
            let recipe = recipe.set("train.epochs", 20).set("train.max_steps", 1000);
            let recipe = recipe.set("train.limit_train_batches", 5).set("optim.lr", 1e-3);
            let run = Run::new(recipe.build().unwrap());
            take_replays();
            let outcome = run.folder(folder.path().join(index.to_string())).train().unwrap();
            assert_eq!((outcome.summary.steps, take_replays()), (100, 100 - 3), "recipe {index}");
        }
    });
}

#[test]
fn runs_on_images_text_and_tables_end_as_on_the_cpu() {
    let _lock = lock_generator();
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let losses = |device, side: &str| {
        let runs = of_each_kind(folder.path(), device).into_iter().enumerate();
        Vec::from_iter(
            runs.map(|(index, run)| val_loss(run, path(&format!("{side}{index}")).as_ref())),
        )
    };
    let (found, expected) = (on_gpu(|device| losses(device, "gpu")), losses(Device::Cpu, "cpu"));
    for (found, expected) in found.iter().zip(&expected) {
        assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
    }

    let logits = |device| {
        let model = Model::open_on(path("gpu0"), device).unwrap();
        model.forward(&wave(&[2, 1, 28, 28], 0.1)).unwrap().to_device(Device::Cpu)
    };
    assert!(on_gpu(logits).allclose(&logits(Device::Cpu), 0.0, 1e-4, false));
}

/// Writes a tiny model of the command's tests, which the GPU check's bundle has no other copy of.
macro_rules! write_text_model {
    ($folder:expr, $name:literal) => {
        write_text_model!($folder, $name, "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
    };
    ($folder:expr, $name:literal, $($file:literal),+) => {{
        let model = $folder.join($name);
        std::fs::create_dir(&model).unwrap();
        $(std::fs::write(model.join($file), include_bytes!(concat!("../../../../tests/fixtures/text/", $name, "/", $file))).unwrap();)+
        // A GPU draws other masks.
        let config = std::fs::read_to_string(model.join("config.json")).unwrap();
        std::fs::write(model.join("config.json"), config.replace("prob\": 0.1", "prob\": 0.0")).unwrap();
        model.to_str().unwrap().to_owned()
    }};
}

#[test]
fn tabm_and_the_text_models_end_as_on_the_cpu() {
    let _lock = lock_generator();
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let rows = (0..120).map(|row| {
        let (mood, words) = (["good", "bad"][row % 2], ["the", "card", "fee", "late", "my"]);
        format!("{},{} {mood} {},{mood}\n", row % 13, words[row % 5], "one ".repeat(row / 5 % 12))
    });
    std::fs::write(path("t.csv"), String::from("size,note,mood\n") + &rows.collect::<String>())
        .unwrap();
    std::fs::write(path("t.txt"), "the quick brown fox jumps over a dog. ".repeat(200)).unwrap();
    let (encoder, decoder) =
        (write_text_model!(folder.path(), "encoder"), write_text_model!(folder.path(), "decoder"));

    let losses = |device, side: &str| {
        let on_table = |model| {
            short(model, device).set("data.source", path("t.csv")).set("data.target", "mood")
        };
        let tabm =
            || on_table("tabm").set("model.dropout", 0.0).set("model.members_per_example", 16);
        let recipes = [
            tabm().set("data.val", 0.2),
            tabm().set("data.folds", 3),
            on_table(&encoder).set("data.text", "note").set("data.val", 0.2),
            short(&decoder, device).set("data.source", path("t.txt")).set("data.val", 0.2),
        ];
        let runs = recipes.into_iter().enumerate();
        Vec::from_iter(
            runs.map(|(index, run)| val_loss(run, path(&format!("{side}{index}")).as_ref())),
        )
    };
    let (found, expected) = (on_gpu(|device| losses(device, "gpu")), losses(Device::Cpu, "cpu"));
    for (found, expected) in found.iter().zip(&expected) {
        assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
    }
}

#[test]
fn a_trial_that_runs_out_of_memory_fails_alone() {
    let _lock = lock_generator();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("recipe.toml");
    let space =
        format!("[search.space]\n\"model.hidden_dim\" = {{ choices = [8, {}, 16] }}", 1_i64 << 45);
    std::fs::write(&file, space).unwrap();
    let trials = on_gpu(|device| {
        let search = Search::new(short("mlp", device).base(file.to_str().unwrap()));
        search
            .folder(folder.path().join("search"))
            .sampler("grid")
            .pruner("none")
            .run()
            .unwrap()
            .trials
    });
    assert_eq!((trials.complete, trials.failed), (2, 1));
}
