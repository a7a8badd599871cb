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
    assert_eq!(
        summary["trials"],
        json!({"complete": 6, "pruned": 0, "failed": 0, "lost": 0, "rejected": 0})
    );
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
        ("", "--pruner percentile:101", "from 0 to 100"),
        ("", "--also parameters", "such as `min:parameters`"),
        ("", "--also min:parameter", "did you mean `parameters`?"),
        ("", "--also max:test/accuracy", "would spoil the test"),
        ("", "--also min:val/loss", "already an objective"),
        ("", "--require parameters=5", "no constraint"),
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

#[test]
fn each_trial_on_the_front_is_kept_and_one_that_is_too_large_never_trains() {
    let desk = desk_with_data();
    let goals = "--also min:parameters --also max:val/f1 --require parameters<=6_000";
    let summary = desk.json(&format!("search {SMALL} --model mlp --trials 8 {goals}"));
    assert!(summary["trials"]["complete"] == 8 && summary["trials"]["rejected"] != 0, "{summary}");
    // The recipe's own network has 6,803 parameters.
    assert!(!desk.path("search/trials/000").exists());

    let read = |folder: std::path::PathBuf| {
        let run: Value =
            serde_json::from_slice(&std::fs::read(folder.join("summary.json")).unwrap()).unwrap();
        json!({"val/loss": run["metrics"]["val/loss"], "parameters": run["parameters"].as_f64(), "val/f1": run["metrics"]["val/f1"]})
    };
    let all = Vec::from_iter(
        std::fs::read_dir(desk.path("search/trials"))
            .unwrap()
            .map(|entry| read(entry.unwrap().path())),
    );
    let losses = |run: &Value| {
        [("val/loss", 1.0), ("parameters", 1.0), ("val/f1", -1.0)]
            .map(|(name, sign)| sign * run[name].as_f64().unwrap())
    };
    let beats =
        |a: &Value, b: &Value| a != b && losses(a).iter().zip(losses(b)).all(|(a, b)| *a <= b);
    assert!(all.len() == 8 && all.iter().all(|run| losses(run)[1] <= 6000.0));
    let front = summary["best_trials"].as_array().unwrap();
    assert_eq!(
        front.len(),
        all.iter().filter(|run| !all.iter().any(|other| beats(other, run))).count()
    );
    for trial in front {
        let folder = format!("search/{}", trial["folder"].as_str().unwrap());
        assert_eq!(read(desk.path(&folder)), trial["values"]);
        desk.run(&format!("predict {folder} data"));
    }
    assert_eq!(front[0]["trial"], summary["best_trial"]);

    assert_eq!(desk.json("search --out search --trials 8"), summary);
    desk.run("report search");
    assert!(desk.text("search/report.html").contains("val/loss against parameters"));
    desk.refuses(
        &format!("search {SMALL} --also min:parameters"),
        &["cannot be opened to minimize and minimize"],
    );
    desk.refuses(
        &format!("search {SMALL} {goals} --require seconds<9"),
        &["parameters<=6000, seconds<9"],
    );
}

#[test]
fn a_search_that_meets_no_constraint_has_no_winner() {
    let desk = desk_with_data();
    let (_, message) =
        desk.expect(1, &format!("search {SMALL} --model mlp --trials 2 --require val/accuracy>1"));
    assert!(
        message.contains("but breaks `val/accuracy>1`") && message.contains("no trial meets"),
        "{message}"
    );
    assert!(!desk.path("search/best").exists());
}

#[test]
fn the_first_trial_is_what_train_gives_however_short_the_time() {
    let desk = desk_with_data();
    desk.write("fruit.csv", std::fs::read(crate::repository().join("docs/fruit.csv")).unwrap());
    desk.write("notes", "abcdefg ".repeat(500));
    let sources = [
        "--data fruit.csv --target fruit --epochs 3",
        "--data data --epochs 2",
        "--data notes --max-steps 2 --batch-size 2",
    ];
    for (index, flags) in sources.into_iter().enumerate() {
        desk.run(&format!("train {flags} --out train{index}"));
        let summary = desk.json(&format!("search {flags} --minutes 0.0001 --out search{index}"));
        assert!(counted(&summary) == 1 && searched_keys(&summary).len() >= 2, "{summary}");
        desk.assert_same_weights(&format!("train{index}"), &format!("search{index}/best"));
    }
}

#[cfg(unix)]
#[test]
fn a_worker_reads_the_data_once_for_all_its_trials() {
    let desk = desk_with_data();
    let labels = desk.read("data/train-labels-idx1-ubyte");
    let mut command = desk.command(&format!("search {SMALL} --model mlp --trials 100000"));
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let mut wait_for = |path: &str| {
        while !desk.path(path).exists() {
            assert!(child.try_wait().unwrap().is_none(), "the search has ended");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    };
    wait_for("search/search.json");
    desk.write("data/train-labels-idx1-ubyte", &labels[..9]);
    wait_for("search/trials/020/summary.json");
    child.kill().and_then(|()| child.wait()).unwrap();
}
