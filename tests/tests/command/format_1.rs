//! What was stored in format 1 has to open, whole, in every later release.

use crate::{Desk, assert_near};

fn desk() -> Desk {
    Desk::with("format_1")
}

#[test]
fn a_run_goes_on_from_inside_an_epoch_to_where_an_unbroken_one_ended() {
    let desk = desk();
    for run in ["table", "bytes"] {
        let line = format!("train {run}.toml --out {run} --resume");
        assert!(desk.notes(&line).contains("step 8"));
        desk.assert_ends_as(&line, &format!("{run}-unbroken.json"));
        assert_eq!(desk.per_epoch(run, "epoch"), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn a_killed_run_keeps_what_was_guessed_for_it_and_its_defaults() {
    let desk = Desk::with("format_1_guesses");
    for line in desk.text("commands.txt").lines() {
        let (run, flags) = line.split_once(' ').unwrap();
        desk.assert_ends_as(
            &format!("train {flags} --out {run} --resume"),
            &format!("{run}-unbroken.json"),
        );
        assert_eq!(desk.per_epoch(run, "epoch"), [1.0, 2.0, 3.0]);
        assert_eq!(desk.read_json(&format!("{run}/card.json"))["format"], 2);
        assert_eq!(desk.notes(&format!("report {run}")), "");
        assert_eq!(desk.json(&format!("train --out {run} --resume --epochs 4"))["epochs"], 4);
    }
}

#[test]
fn a_resumed_run_predicts_as_it_would_have() {
    let desk = Desk::with("format_1_guesses");
    // The shop called Total had no prediction then.
    desk.write("later.csv", desk.text("regions.csv").replace("Total,007,1.5,EU\n", ""));
    for (run, data) in [
        ("regions", "later.csv"),
        ("prices", "prices.csv"),
        ("times", "times.npz"),
        ("flipped", "photos"),
    ] {
        desk.run(&format!("train --out {run} --resume"));
        desk.assert_prints(&format!("predict {run} {data}"), &format!("{run}-predictions.csv"));
    }
}

#[test]
fn a_search_without_a_named_folder_finds_its_own_and_keeps_its_defaults() {
    let desk = Desk::with("format_1_guesses");
    let line = "search --data photos --image-size 4 --set model.widths=[2] --set model.pools=[] --val 0.4 --epochs 2";
    for trials in [2, 3] {
        assert_eq!(desk.json(&format!("{line} --trials {trials}"))["trials"]["complete"], trials);
    }
    let folders = Vec::from_iter(std::fs::read_dir(desk.path("runs")).unwrap().map(Result::unwrap));
    assert_eq!(folders.len(), 1);
    let trial = format!("runs/{}/trials/002", folders[0].file_name().display());
    assert!(desk.text(&format!("{trial}/config.toml")).contains("flip = true"));
    assert_eq!(desk.read_json(&format!("{trial}/card.json"))["classes"][0], "seg_test");
}

#[test]
fn a_stored_model_predicts_what_it_did() {
    let desk = desk();
    desk.assert_prints("predict table trees.csv", "predictions.csv");
    let generated = desk.command("generate bytes --prompt the --length 5").output().unwrap();
    assert!(generated.status.success() && generated.stdout.starts_with(b"the"));
    desk.run("report table");
    assert!(str::from_utf8(&desk.read("table/report.html")).unwrap().contains("oak"));
}

#[test]
fn a_stored_recipe_repeats_its_run() {
    let desk = desk();
    desk.run("train table/config.toml --out again");
    let [found, expected] = ["again", "table"].map(|run| desk.per_epoch(run, "train/loss"));
    assert_eq!(found.len(), expected.len());
    found.into_iter().zip(expected).for_each(|(found, expected)| assert_near(found, expected));
}

#[test]
fn a_search_goes_on() {
    let desk = desk();
    let before = desk.read_json("search/summary.json");
    let after = desk.json("search table.toml --trials 3 --out search");
    assert_eq!(after["trials"]["complete"], 3);
    assert!(after["best_value"].as_f64().unwrap() <= before["best_value"].as_f64().unwrap());
    let has_folder = |trial| desk.path(&format!("search/trials/{trial:03}")).exists();
    assert_eq!([2, 3].map(has_folder), [true, false]);
}

#[test]
fn each_file_of_a_newer_format_is_refused_by_name_and_left_alone() {
    let resume = "train table.toml --out table --resume";
    for (file, mark, command) in [
        ("table/config.toml", "format = ", resume),
        ("table/summary.json", "\"format\": ", resume),
        ("table/checkpoints/step-000000008.safetensors", "{\\\"format\\\":", resume),
        ("table/card.json", "\"format\": ", "predict table trees.csv"),
        ("table/model.safetensors", "{\\\"format\\\":", "predict table trees.csv"),
        ("search/search.json", "\"format\": ", "search table.toml --trials 3 --out search"),
    ] {
        let desk = desk();
        let mut bytes = desk.read(file);
        let at = bytes.windows(mark.len()).position(|window| window == mark.as_bytes()).unwrap();
        bytes[at + mark.len()] = b'3';
        desk.write(file, &bytes);
        desk.refuses(command, &[file.rsplit('/').next().unwrap(), "has format 3"]);
        assert!(desk.read(file) == bytes, "{file}");
    }
}
