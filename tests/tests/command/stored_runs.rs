//! A stored run or search is read from its own files, whatever would be guessed or defaulted now.

use gradkiln::models::networks::{Architecture, ResNet};
use gradkiln::{Device, Params};
use serde_json::json;

use crate::{Desk, normals};

fn desk_with_table() -> Desk {
    let (desk, mut n) = (Desk::new(), normals(0));
    desk.write_table("t.csv", "a,b,y", 100, |_| {
        let (a, b) = (n(), n());
        format!("{a},{b},{}", a > b)
    });
    desk
}

#[test]
fn a_resumed_run_takes_what_its_command_leaves_out_from_the_folder() {
    let desk = desk_with_table();
    let flags =
        "--data t.csv --target y --model mlp --set model.hidden_dim=5 --lr 0.03 --seed 4 --val 0.3";
    desk.run(&format!("train {flags} --epochs 3 --out unbroken"));
    desk.run(&format!("train {flags} --epochs 1 --out run"));
    // The default model has no such option.
    desk.run("train --out run --resume --epochs 3 --set model.hidden_dim=5");
    desk.assert_same_weights("unbroken", "run");
    assert!(desk.notes("train --out run --resume").contains("already done"));
    desk.refuses("train --out run --resume --lr 0.1", &["`optim.lr` was 0.03, and is now 0.1"]);
    desk.refuses("train table --out run --resume", &["began with `plain`"]);
}

#[test]
fn a_resumed_run_takes_its_encoding_and_split_from_the_card() {
    let desk = desk_with_table();
    desk.run("train --data t.csv --target y --epochs 1 --val 0.1 --out run");
    // As if another release had fitted it, and was killed before its first checkpoint.
    let mut card = desk.read_json("run/card.json");
    card["reads"]["encoding"]["features"][0]["standardised"]["mean"] = json!(0.25);
    card["training"]["held_out"] = json!("0-6");
    card["training"]["checksum"].take();
    desk.write("killed/card.json", card.to_string());
    desk.write("killed/config.toml", desk.read("run/config.toml"));

    assert_eq!(desk.json("train --out killed --resume")["examples"]["val"], 7);
    assert_eq!(desk.read_json("killed/card.json")["reads"], card["reads"]);
}

#[test]
fn a_search_gives_its_trials_its_own_card_and_settings() {
    let desk = desk_with_table();
    desk.run(
        "search --data t.csv --target y --epochs 2 --set model.dropout=0.2 --trials 1 --out search",
    );
    let storage = gradkiln::search::Storage::sqlite(desk.path("search/study.db"));
    let study = gradkiln::search::Study::builder(storage).load().unwrap();
    let mut terms = study.attrs().unwrap()["gradkiln:search"].clone();
    terms["card"]["training"]["notes"] = json!(["from the study"]);
    study.set_attr("gradkiln:search", terms).unwrap();

    desk.run("search --trials 2 --out search");
    assert!(desk.text("search/trials/001/card.json").contains("from the study"));
    assert!(desk.text("search/trials/001/config.toml").contains("dropout = 0.2"));
    assert_eq!(desk.per_epoch("search/trials/001", "epoch"), [1.0, 2.0]);
}

#[test]
fn a_search_without_a_named_folder_goes_on_only_under_its_own_command() {
    let desk = desk_with_table();
    let folders_after = |flags| {
        desk.run(&format!("search --data t.csv --target y --epochs 1 --trials 1 {flags}"));
        std::fs::read_dir(desk.path("runs")).unwrap().count()
    };
    assert_eq!(["--seed 1", "--seed 1", "", "--log-every 2"].map(folders_after), [1, 1, 2, 2]);
    desk.write("t.csv", desk.text("t.csv") + "1,2,false\n");
    assert_eq!(folders_after(""), 3);
}

#[test]
fn a_fine_tune_keeps_its_commit_and_goes_on_without_the_pretrained_files() {
    let (desk, commit) = (Desk::new(), "c0ffee".repeat(7)[..40].to_owned());
    desk.write_idx("data", 12);
    let (repository, config) = ("hub/models--timm--tiny", r#"{"architecture": "resnet18"}"#);
    let mut theirs = Params::new(Device::Cpu);
    ResNet::resnet18().build(&mut theirs, &[3, 32, 32], 7).unwrap();
    for folder in [&format!("{repository}/snapshots/{commit}"), "local"] {
        desk.write(&format!("{folder}/config.json"), config);
        theirs.save(desk.path(&format!("{folder}/model.safetensors"))).unwrap();
    }
    desk.write(&format!("{repository}/refs/main"), &commit);

    for (model, folder) in [("hf:timm/tiny", "hub"), ("local", "local")] {
        let train = |steps| {
            let line = format!(
                "train --data data --val none --model {model} --freeze layer* --max-steps {steps} --out of-{folder} --resume"
            );
            let mut command = desk.command(&line);
            let output = command
                .env("HF_HUB_CACHE", desk.path("hub"))
                .env("HF_HUB_OFFLINE", "1")
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        };
        train(1);
        std::fs::remove_dir_all(desk.path(folder)).unwrap();
        train(2);
        assert_eq!(desk.read_json(&format!("of-{folder}/summary.json"))["steps"], 2);
    }
    assert_eq!(desk.read_json("of-hub/card.json")["commit"], commit);
    assert!(desk.text("of-hub/config.toml").contains(&commit));
}
