//! `gradkiln search`.

use serde_json::{Value, json};

use crate::Desk;

const SMALL: &str = "--data data --batch-size 16 --epochs 3 --out search";

fn desk_with_data() -> Desk {
    let desk = Desk::new();
    desk.write_idx("data", 60);
    desk
}

fn counted(summary: &Value) -> u64 {
    summary["trials"]["complete"].as_u64().unwrap() + summary["trials"]["pruned"].as_u64().unwrap()
}

fn searched_keys(summary: &Value) -> Vec<&str> {
    summary["best_params"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn the_winner_is_ready_to_use_and_the_same_command_adds_only_what_is_missing() {
    let desk = desk_with_data();
    let line = format!("search {SMALL} --model mlp --set model.dropout=0.1");
    assert_eq!(counted(&desk.json(&format!("{line} --trials 3"))), 3);
    let summary = desk.json(&format!("{line} --trials 12"));
    assert!(counted(&summary) == 12 && summary["trials"]["pruned"] != 0, "{summary}");
    assert_eq!(searched_keys(&summary), ["model.hidden_dim", "optim.lr"]);
    assert_eq!(desk.json(&format!("{line} --trials 12")), summary);

    let best: Value = serde_json::from_slice(&desk.read("search/best/summary.json")).unwrap();
    assert_eq!(best["metrics"]["val/loss"], summary["best_value"]);
    assert_eq!(
        desk.per_epoch("search/best", "val/loss").into_iter().reduce(f64::min),
        summary["best_value"].as_f64()
    );
    desk.run("train search/best/config.toml --out again");
    desk.assert_same_weights("search/best", "again");
    assert_eq!(desk.run("predict search/best data").lines().count(), 61);

    std::fs::remove_file(desk.path("search/report.html")).unwrap();
    desk.run("report search");
    assert!(
        String::from_utf8(desk.read("search/report.html")).unwrap().contains("model.hidden_dim")
    );

    desk.refuses(&format!("{line} --epochs 4"), &["`train.epochs` was 3, and is now 4"]);
    desk.write_idx("data", 63);
    desk.refuses(&line, &["the training data"]);
}

#[test]
fn trials_run_at_once_each_match_their_run_alone() {
    let desk = desk_with_data();
    let summary = desk.json(&format!(
        "search {SMALL} --model mlp --trials 4 --workers 2 --pruner none --epochs 40"
    ));
    assert_eq!(summary["trials"]["complete"], 4);
    for trial in 0..4 {
        desk.run(&format!("train search/trials/00{trial}/config.toml --out {trial}"));
        desk.assert_same_weights(&format!("search/trials/00{trial}"), &trial.to_string());
    }
}

#[test]
fn a_recipes_space_may_be_conditional_and_is_not_tried_twice() {
    let desk = desk_with_data();
    let space = "[search.space]\n\"optim.momentum\" = { choices = [0.5, 0.9] }\noptim.name = { choices = [\"sgd\", \"adam\"] }\n";
    desk.write(
        "mine.toml",
        format!("{space}\"model.hidden_dim\" = {{ low = 4, high = 8, step = 4 }}\n"),
    );
    let (stdout, notes) = desk.expect(0, &format!("search mine.toml {SMALL} --json"));
    assert!(
        counted(&serde_json::from_str(&stdout).unwrap()) == 6 && notes.contains("exhausted"),
        "{notes}"
    );
}

#[test]
fn a_searched_width_is_a_multiple_of_the_heads() {
    let desk = Desk::new();
    desk.write("notes", "abcdefg ".repeat(50));
    desk.write("mine.toml", "[search.space]\n\"model.nhead\" = { choices = [3, 4] }\n\"model.d_model\" = { low = 5, high = 30 }\n");
    let summary = desk.json("search mine.toml --data notes --model byte-transformer --set data.context=4 --max-steps 1 --trials 6 --pruner none");
    assert_eq!(summary["trials"], json!({"complete": 6, "pruned": 0, "failed": 0, "lost": 0}));
}

#[test]
fn bad_searches_are_refused_before_any_trial() {
    let desk = desk_with_data();
    for (space, flags, expected) in [
        ("\"model.hiden_dim\" = { low = 1, high = 9 }", "", "did you mean `model.hidden_dim`?"),
        ("\"model.hidden_dim\" = { low = 0, high = 8, log = true }", "", "model.hidden_dim"),
        ("\"optim.lr\" = { lo = 1, high = 9 }", "", "unknown field `lo`"),
        ("\"optim.lr\" = { low = 0, high = 1 }", "--lr 0.1", "nothing to search"),
        ("", "--val none", "needs validation data"),
        ("", "--sampler tpee", "tpee"),
    ] {
        desk.write("mine.toml", format!("[search.space]\n{space}\n"));
        desk.refuses(&format!("search mine.toml {SMALL} {flags}"), &[expected]);
        assert!(!desk.path("search").exists());
    }
    let (_, message) = desk.expect(1, &format!("search {SMALL} --model mlp --optim sgd --lr 1e30"));
    assert!(message.contains("training diverged"), "{message}");
}

#[test]
#[cfg(unix)]
fn an_interrupted_trial_goes_on_from_its_checkpoint() {
    let desk = desk_with_data();
    let line = format!("search {SMALL} --model mlp --trials 2 --pruner none --epochs 200");
    let mut child = crate::resuming::start(&desk, &line);
    crate::resuming::wait_until(&mut child, || {
        std::fs::metadata(desk.path("search/trials/000/metrics.jsonl"))
            .is_ok_and(|log| log.len() > 0)
    });
    assert_eq!(crate::resuming::signal(child, "-TERM"), Some(143));

    let summary = desk.json(&line);
    assert_eq!(summary, desk.json(&format!("{line} --out unbroken")));
    assert_eq!(desk.logged("search/trials/000"), desk.logged("unbroken/trials/000"));
}

#[test]
#[cfg(unix)]
fn a_winner_that_is_interrupted_while_it_is_trained_again_is_not_published() {
    let desk = desk_with_data();
    let line = format!("search {SMALL} --model mlp --trials 1 --epochs 300");
    desk.run(&format!("{line} --save first.safetensors"));
    for folder in ["search/trials", "search/best"] {
        std::fs::remove_dir_all(desk.path(folder)).unwrap();
    }
    let line = format!("{line} --save second.safetensors");
    let mut child = crate::resuming::start(&desk, &line);
    crate::resuming::wait_until(&mut child, || desk.path("search/trials/000/card.json").exists());
    assert_eq!(crate::resuming::signal(child, "-INT"), Some(130));
    assert!(!desk.path("search/best").exists() && !desk.path("second.safetensors").exists());

    desk.run(&line);
    assert!(desk.read("first.safetensors") == desk.read("second.safetensors"));
}

#[test]
fn a_search_takes_no_folder_that_holds_other_work() {
    let desk = desk_with_data();
    let line = format!("search {SMALL} --model linear --trials 1");
    desk.write("mine/best/notes.txt", "mine");
    desk.refuses(&format!("{line} --out mine"), &["best", "could replace it"]);
    assert_eq!(desk.read("mine/best/notes.txt"), b"mine");
    desk.refuses(&format!("{line} --save mine"), &["is a folder"]);
    assert!(!desk.path("search").exists());

    // Two studies of one name.
    desk.run(&format!("{line} --storage a.db"));
    desk.refuses(&format!("{line} --storage b.db"), &["belongs to another study", "a.db"]);
    desk.refuses(&line, &["belongs to another study"]);
    desk.refuses("train --out search --resume", &["holds a search"]);
    desk.refuses("predict search data", &["winner is", "best"]);

    for name in ["search", "a.db"] {
        std::fs::rename(desk.path(name), desk.path("mine").join(name)).unwrap();
    }
    desk.run("report mine/search");
}

#[test]
fn only_what_can_change_a_trials_value_binds_a_study() {
    let desk = desk_with_data();
    let line = format!("search {SMALL} --model linear");
    desk.run(&format!("{line} --trials 1"));
    desk.run(&format!("{line} --trials 2 --log-every 3 --checkpoint-every 2"));
    desk.refuses(&format!("{line} --trials 3 --max-time 1s"), &["`train.max_time` was not set"]);

    // As a study from a release that did not have this key.
    let storage = gradkiln::search::Storage::sqlite(desk.path("search/study.db"));
    let study = gradkiln::search::Study::builder(storage).load().unwrap();
    let mut terms = study.attrs().unwrap()["gradkiln:search"].clone();
    terms["settings"].as_object_mut().unwrap().remove("train.label_smoothing").unwrap();
    study.set_attr("gradkiln:search", terms).unwrap();
    desk.refuses(&format!("{line} --set train.label_smoothing=0.1"), &["was 0.0, and is now 0.1"]);
    assert_eq!(counted(&desk.json(&format!("{line} --trials 3"))), 3);
}

#[test]
fn first_weights_of_one_name_are_told_apart_by_their_contents() {
    let desk = desk_with_data();
    let small = "--data data --model mlp --set model.hidden_dim=4 --epochs 1";
    for seed in [1, 2] {
        desk.run(&format!("train {small} --seed {seed} --out {seed}"));
    }
    for command in ["search --trials 1 --out search", "train --resume --out run"] {
        let from = |run| format!("{command} {small} --load {run}/model.safetensors");
        desk.run(&from("1"));
        desk.refuses(&from("2"), &["the initial weights differ"]);
        desk.write("copy/model.safetensors", desk.read("1/model.safetensors"));
        desk.run(&from("copy"));
    }
}

#[test]
fn whole_bounds_span_the_fractions_of_any_key_that_takes_them() {
    let desk = desk_with_data();
    let ranges = ["optim.momentum", "groups.layer_decay"]
        .map(|key| format!("{key} = {{ low = 0, high = 1 }}\n"));
    desk.write(
        "mine.toml",
        format!("[search.space]\noptim.name = {{ choices = [\"sgd\"] }}\n{}", ranges.concat()),
    );
    let best = &desk.json(&format!("search mine.toml {SMALL} --trials 1"))["best_params"];
    assert!(best["optim.momentum"].is_f64() && best["groups.layer_decay"].is_f64(), "{best}");
}

#[test]
#[cfg(unix)]
fn editing_the_recipe_does_not_change_a_search_that_is_running() {
    let desk = desk_with_data();
    desk.write("mine.toml", "[train]\nepochs = 60\n");
    let line = "search mine.toml --data data --out search --trials 3 --pruner none";
    let mut child = crate::resuming::start(&desk, line);
    crate::resuming::wait_until(&mut child, || desk.path("search/trials/000").exists());
    desk.write("mine.toml", "[train]\nepochs = 1\n");
    assert!(child.wait().unwrap().success());
    assert_eq!(desk.per_epoch("search/trials/002", "epoch").len(), 60);
}
