//! The example `custom`: the whole command around a job, a network and an optimizer of one's own.

use serde_json::json;

use crate::{Desk, repository};

const SIAMESE: &str =
    "--job siamese --model gated --optim yogi --data data --batch-size 16 --lr 0.01";

fn desk() -> Desk {
    let desk = Desk::new().with_custom_command();
    desk.write_idx("data", 250);
    desk
}

#[test]
fn it_has_under_a_hundred_lines() {
    let source = std::fs::read_to_string(repository().join("crates/cli/examples/custom.rs"));
    assert!(source.unwrap().lines().count() < 100);
}

#[test]
fn help_lists_what_was_added_with_its_options() {
    let desk = desk();
    for line in ["--help", "train --help", "search --help", "groups --help"] {
        let help = desk.run(line);
        for member in [
            "siamese  job.width=16  job.margin=1.0",
            "gated  model.hidden_dim=128",
            "yogi  optim.betas=[0.9,0.999]",
            "supervised",
            "resnet18",
        ] {
            assert!(help.contains(member), "{line} lacks {member}:\n{help}");
        }
    }
    assert!(!Desk::new().run("--help").contains("siamese"));
}

#[test]
fn a_job_learns_and_has_a_run_folder_groups_and_a_report() {
    let desk = desk();
    let flags = format!("{SIAMESE} --set job.width=4 --watch val/pair_accuracy --stop plateau");
    assert!(desk.trained(&format!("{flags} --out run"), "val/pair_accuracy") > 0.95);
    let config: toml::Table = desk.text("run/config.toml").parse().unwrap();
    assert_eq!(json!(config["job"]), json!({ "name": "siamese", "width": 4, "margin": 1.0 }));
    // 64 inputs to 2 × 128 units, and 128 to the 4 of `job.width`.
    assert_eq!(desk.read_json("run/summary.json")["parameters"], 65 * 256 + 129 * 4);

    let report = desk.text("run/report.html");
    assert!(report.contains("pair_accuracy"));
    std::fs::remove_file(desk.path("run/report.html")).unwrap();
    assert_eq!(desk.notes("report run"), "");
    assert_eq!(desk.text("run/report.html"), report);

    let groups = desk.json(&format!("groups {SIAMESE} --weight-decay 0.1"));
    assert_eq!(groups["decay"]["param_names"], json!(["up.weight", "down.weight"]));
    desk.refuses("predict run data", &["a run of the job `siamese`"]);
}

#[test]
fn its_mistakes_are_named() {
    let desk = desk();
    desk.refuses("train --job siames", &["no job named `siames`", "did you mean `siamese`"]);
    desk.refuses("train --job siamese --set job.margn=1", &["did you mean `job.margin`"]);
    desk.refuses("train --job siamese --set job.width=wide", &["`job.width`"]);
    desk.refuses("train --set job.margin=1", &["`job.margin` is not a key"]);
    desk.refuses("train --job siamese --data nowhere", &["no such file"]);
    desk.refuses("train --job siamese --watch val/accuracy", &["cannot be watched"]);
    desk.write_table("t.csv", "x,y", 50, |row| format!("{},{}.5", row % 7, row * row % 13));
    let (_, message) = desk.expect(1, "train --job siamese --data t.csv --target y");
    assert!(message.contains("the job `siamese` failed: it needs data with classes"), "{message}");
    assert!(!desk.path("runs").exists());
}

#[cfg(unix)]
#[test]
fn a_killed_job_ends_as_one_never_killed() {
    use crate::resuming::{lines_logged, start, wait_until};

    let desk = desk();
    let line = format!("train {SIAMESE} --set job.margin=2 --epochs 40 --log-every 1");
    desk.run(&format!("{line} --out unbroken"));
    let mut child = start(&desk, &format!("{line} --checkpoint-every 4 --out run"));
    wait_until(&mut child, || lines_logged(&desk) >= 30);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!desk.path("run/summary.json").exists());

    desk.refuses("train --out run --resume --set job.margin=3", &["`job.margin` was 2.0"]);
    desk.run("train --out run --resume");
    desk.assert_same_weights("unbroken", "run");
    assert_eq!(desk.logged("unbroken"), desk.logged("run"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_trains_in_two_processes() {
    let desk = desk();
    let (summary, notes) = desk.expect(0, &format!("train {SIAMESE} --nproc 2 --json"));
    assert!(notes.contains("in each of 2 processes"), "{notes}");
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert!(summary["metrics"]["val/pair_accuracy"].as_f64().unwrap() > 0.95);
    assert!(desk.path("runs/001-siamese/model.safetensors").exists());
}

#[test]
fn a_search_varies_the_options_of_all_three() {
    let desk = desk();
    desk.write(
        "space.toml",
        r#"[search.space]
        "job.margin" = { low = 0.5, high = 2 }
        "job.width" = { choices = [2, 3] }
        "model.hidden_dim" = { low = 4, high = 8 }
        "optim.eps" = { low = 1e-4, high = 1e-2, log = true }"#,
    );
    let line = format!("search space.toml {SIAMESE} --epochs 2 --out search --pruner none");
    desk.run(&format!("{line} --trials 2"));
    let summary = desk.json(&format!("{line} --trials 4 --workers 2"));
    assert_eq!(summary["trials"]["complete"], 4);
    let best: toml::Table = desk.text("search/best/config.toml").parse().unwrap();
    let params = summary["best_params"].as_object().unwrap();
    assert_eq!(params.len(), 4);
    for (key, value) in params {
        let (section, option) = key.split_once('.').unwrap();
        assert_eq!(json!(best[section][option]), *value, "{key}");
    }
    assert!(!desk.text("search/best/report.html").contains("No example was scored"));
}

#[test]
fn a_network_under_the_built_in_job_evaluates_predicts_and_exports() {
    let desk = desk();
    desk.run("train --model gated --optim yogi --lr 0.01 --data data --out run");
    assert!(desk.json("eval run --data data")["eval/accuracy"].as_f64().unwrap() > 0.95);
    assert_eq!(crate::column(&desk.run("predict run data"), 1)[..4], ["0", "1", "2", "0"]);

    desk.run("export run --output net.pt");
    let exported = gradkiln::tch::CModule::load(desk.path("net.pt")).unwrap();
    let brightest = gradkiln::Tensor::full([1, 1, 8, 8], 0.8, gradkiln::tch::kind::FLOAT_CPU);
    assert_eq!(exported.forward_ts(&[brightest]).unwrap().argmax(1, false).int64_value(&[0]), 2);

    let error = gradkiln::Model::open(desk.path("run")).unwrap_err();
    assert!(error.to_string().contains("no model named `gated`"), "{error}");
}
