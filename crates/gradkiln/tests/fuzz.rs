//! Seeded damage to checkpoints and `--set` values. `GRADKILN_FUZZ_CASES` makes the runs longer.

use std::fs;
use std::path::Path;

use gradkiln::backend::{Random, State};
use gradkiln::{Error, Recipe, Run};
use serde_json::{Value, json};

const CHECKPOINT: &str = "run/checkpoints/step-000000004.safetensors";

fn cases(quick: u64) -> std::ops::Range<u64> {
    0..std::env::var("GRADKILN_FUZZ_CASES").map_or(quick, |cases| cases.parse().unwrap())
}

fn pick<'a, T>(random: &mut Random, choices: &'a [T]) -> &'a T {
    &choices[random.below(choices.len())]
}

fn write_table(folder: &Path) -> String {
    let rows =
        String::from_iter((0..24).map(|row| format!("{},{}\n", row % 5, ["a", "b"][row % 2])));
    fs::write(folder.join("table.csv"), format!("x,y\n{rows}")).unwrap();
    folder.join("table.csv").to_str().unwrap().into()
}

/// A panic that was caught is still a panic.
#[track_caller]
fn assert_no_panic<T>(outcome: &Result<T, Error>, case: &str) {
    let is_panic = matches!(outcome, Err(Error::Backend(gradkiln::backend::Error::Panic(_))));
    assert!(!is_panic, "{case}");
}

#[test]
fn any_setting_gives_a_recipe_that_reads_back_or_an_error() {
    const PIECES: [&str; 30] = [
        "",
        "0",
        "1",
        "-1",
        "0.5",
        "1e400",
        "nan",
        "inf",
        "true",
        "9223372036854775807",
        "full",
        "mlp",
        "cosine",
        "90s",
        "[",
        "]",
        "{",
        "}",
        ",",
        "=",
        ".",
        "\"",
        "'",
        "\n",
        "\0",
        " ",
        "é",
        "#",
        "1979-05-27",
        "{ low = 1, high = 2 }",
    ];
    let recipe = Recipe::builder().base("fashion-mnist").build().unwrap().to_toml();
    let (mut keys, mut section) = (vec!["search.space.optim.lr".to_string()], String::new());
    for line in recipe.lines() {
        match line.split_once(" = ") {
            Some((key, _)) => keys.push(format!("{section}{key}")),
            None if line.starts_with('[') => section = line.replace('[', "").replace(']', "."),
            None => {}
        }
    }
    assert!(keys.len() > 30);

    let (folder, mut accepted) = (tempfile::tempdir().unwrap(), 0);
    for case in cases(3000) {
        let random = &mut Random::new(0, "settings", 0, case);
        let mut text =
            |most| String::from_iter((0..=random.below(most)).map(|_| *pick(random, &PIECES)));
        let (value, noise) = (text(3), text(2));
        let key = pick(random, &keys);
        let key = match random.below(8) {
            0 => format!("{key}{noise}"),
            1 => key.split('.').next().unwrap().into(),
            2 => noise,
            _ => key.clone(),
        };
        let Ok(recipe) = Recipe::builder().base("fashion-mnist").set_text(&key, &value).build()
        else {
            continue;
        };
        accepted += 1;
        let path = folder.path().join("config.toml");
        fs::write(&path, recipe.to_toml()).unwrap();
        let again = Recipe::builder().base(path.to_str().unwrap()).build();
        let again = again.unwrap_or_else(|error| panic!("{key:?} = {value:?}: {error}"));
        assert_eq!(again.to_toml(), recipe.to_toml(), "{key:?} = {value:?}");
    }
    assert!(accepted > 50, "{accepted}");
}

/// A run of a table that stops at `steps`.
fn run(folder: &Path, steps: i64) -> Run {
    let recipe = Recipe::builder()
        .set("data.source", write_table(folder))
        .set("data.target", "y")
        .set("model.hidden_dim", 2)
        .set("train.batch_size", 8)
        .set("train.max_steps", steps)
        .set("checkpoint.keep_last", 1)
        .set("threads", 1);
    Run::new(recipe.build().unwrap()).folder(folder.join("run")).report(false).resume(true)
}

#[test]
fn a_damaged_checkpoint_is_an_error_that_names_it_or_is_whole() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), 4).train().unwrap();
    let path = folder.path().join(CHECKPOINT);
    let (whole, original) = (fs::read(&path).unwrap(), State::load(&path).unwrap());

    for case in cases(1500) {
        let (random, mut bytes) = (&mut Random::new(0, "bytes", 0, case), whole.clone());
        let at = random.below(bytes.len());
        match random.below(4) {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << random.below(8),
            2 => drop(bytes.remove(at)),
            _ => bytes[at] = *pick(random, b"0129,[]{}\"IF"),
        }
        fs::write(&path, bytes).unwrap();
        match State::load(&path) {
            Err(error) => {
                assert!(error.to_string().contains("step-000000004"), "case {case}: {error}")
            }
            Ok(found) => {
                let progress = |state: &State| state.get::<Value>("progress").ok();
                assert_eq!(progress(&found), progress(&original), "case {case}");
                assert_eq!(found.tensors().len(), original.tensors().len(), "case {case}");
                for (found, original) in found.tensors().values().zip(original.tensors().values()) {
                    assert!(
                        found.kind() == original.kind() && found.equal(original),
                        "case {case}"
                    );
                }
            }
        }
    }
}

/// Replaces one number, text or list somewhere inside `value`.
fn spoil(value: &mut Value, random: &mut Random) {
    let inner: Vec<_> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    let place = random.below(inner.len().max(1));
    match inner.into_iter().nth(place) {
        Some(inner) => spoil(inner, random),
        None => {
            let odd = [
                json!(0),
                json!(-1),
                json!(1000),
                json!(u64::MAX),
                json!(null),
                json!("x"),
                json!([]),
            ];
            *value = pick(random, &odd).clone();
        }
    }
}

#[test]
fn an_impossible_place_in_the_data_is_refused() {
    for (field, value) in [("epochs", u64::MAX), ("steps", u64::MAX), ("batches", 1000)] {
        let folder = tempfile::tempdir().unwrap();
        run(folder.path(), 4).train().unwrap();
        let path = folder.path().join(CHECKPOINT);
        let mut state = State::load(&path).unwrap();
        let mut progress: Value = state.get("progress").unwrap();
        progress[field] = value.into();
        state.put("progress", &progress).unwrap();
        state.save(&path).unwrap();
        let message = run(folder.path(), 8).train().unwrap_err().to_string();
        assert!(
            message.contains("step-000000004") && message.contains("no fit can be"),
            "{message}"
        );
    }
}

#[test]
fn a_checkpoint_with_a_right_checksum_and_wrong_contents_never_panics_or_hangs() {
    for case in cases(60) {
        let folder = tempfile::tempdir().unwrap();
        run(folder.path(), 4).train().unwrap();
        let path = folder.path().join(CHECKPOINT);
        let (random, mut state) =
            (&mut Random::new(0, "contents", 0, case), State::load(&path).unwrap());
        if random.below(3) == 0 {
            let names = Vec::from_iter(state.tensors().keys().cloned());
            let odd = gradkiln::Tensor::from_slice(&[1_i64, 2, 3][..random.below(4)]);
            state.put_tensor(pick(random, &names), &odd).unwrap();
        } else {
            let key = *pick(random, &["progress", "progress", "identity", "latest", "seconds"]);
            let mut value: Value = state.get(key).unwrap();
            spoil(&mut value, random);
            state.put(key, &value).unwrap();
        }
        state.save(&path).unwrap();
        assert_no_panic(&run(folder.path(), 8).train(), &format!("case {case}"));
    }
}
