//! What was stored in format 1 has to open, whole, in every later release.

use std::path::Path;

use serde_json::Value;

use crate::{Desk, fixture};

fn desk() -> Desk {
    fn copy(from: &Path, to: &Path) {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.file_type().unwrap().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
            }
        }
    }
    let desk = Desk::new();
    copy(&fixture("format_1"), &desk.path(""));
    desk
}

/// Another processor rounds in another way.
#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
}

#[test]
fn a_run_goes_on_from_inside_an_epoch_to_where_an_unbroken_one_ended() {
    let desk = desk();
    for run in ["table", "bytes"] {
        let expected: Value =
            serde_json::from_slice(&desk.read(&format!("{run}-unbroken.json"))).unwrap();
        let (summary, notes) =
            desk.expect(0, &format!("train {run}.toml --out {run} --resume --json"));
        let summary: Value = serde_json::from_str(&summary).unwrap();
        assert!(notes.contains("step 8"), "{notes}");
        assert_eq!(
            (&summary["steps"], &summary["examples"]),
            (&expected["steps"], &expected["examples"])
        );
        for (name, value) in expected["metrics"].as_object().unwrap() {
            assert_near(summary["metrics"][name].as_f64().unwrap(), value.as_f64().unwrap());
        }
        assert_eq!(desk.per_epoch(run, "epoch"), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn a_stored_model_predicts_what_it_did() {
    let desk = desk();
    let (found, expected) = (desk.run("predict table trees.csv"), desk.read("predictions.csv"));
    let cells = |text: &str| Vec::from_iter(text.split([',', '\n']).map(String::from));
    let (found, expected) = (cells(&found), cells(str::from_utf8(&expected).unwrap()));
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        match (found.parse(), expected.parse()) {
            (Ok(found), Ok(expected)) => assert_near(found, expected),
            _ => assert_eq!(found, expected),
        }
    }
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
    let before: Value = serde_json::from_slice(&desk.read("search/summary.json")).unwrap();
    let after = desk.json("search table.toml --trials 3 --out search");
    assert_eq!(after["trials"]["complete"], 3);
    assert!(after["best_value"].as_f64().unwrap() <= before["best_value"].as_f64().unwrap());
    assert!(!desk.path("search/trials/3").exists());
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
        bytes[at + mark.len()] = b'2';
        desk.write(file, &bytes);
        desk.refuses(command, &[file.rsplit('/').next().unwrap(), "has format 2"]);
        assert!(desk.read(file) == bytes, "{file}");
    }
}
