//! Fine-tuning a tiny random encoder, which `fixtures/text/make.py` wrote.

use gradkiln::data::text::Tokenizer;
use gradkiln::models::transformers::Transformer;
use gradkiln::prelude::*;
use serde_json::json;

use crate::{Desk, assert_near, column, numbers};

const TRAIN: &str = "train --data t.csv --text note --model encoder --lr 0.01 --epochs 6";

/// One word decides both targets, and a pair is `same` if both of its texts have it.
fn desk() -> Desk {
    let (desk, words) = (Desk::with("text"), ["the", "card", "fee", "late", "my", "one", "two"]);
    desk.write_table("t.csv", "id,note,reply,mood,stars,same", 400, |row| {
        let [mood, other] = [row % 2, row / 2 % 2].map(|it| ["good", "bad"][it]);
        let note =
            format!("{} {mood} {} {}", words[row % 7], words[row / 7 % 7], words[row / 49 % 7]);
        format!("{row},{note},{other},{mood},{},{}", [40.5, 10.5][row % 2], mood == other)
    });
    desk
}

#[test]
fn texts_and_pairs_get_the_tokens_and_the_cuts_of_transformers() {
    let desk = Desk::with("text");
    let tokenizer = Tokenizer::open(&desk.path("encoder"), None).unwrap();
    for case in desk.read_json("expected.json")["encoded"].as_array().unwrap() {
        let (tokens, _) = tokenizer
            .encode_texts(case["texts"][0].as_str().unwrap(), case["texts"][1].as_str(), 10)
            .unwrap();
        assert_eq!(
            [&json!(tokens.ids), &json!(tokens.segments)],
            [&case["ids"], &case["types"]],
            "{case}"
        );
    }
}

#[test]
fn classes_are_learnt_and_predicted_without_the_pretrained_files() {
    let desk = desk();
    assert_eq!(
        desk.trained(&format!("{} --target mood --out run", &TRAIN[6..]), "val/accuracy"),
        1.0
    );
    std::fs::remove_dir_all(desk.path("encoder")).unwrap();
    desk.write("later.csv", format!("id,note\n7,my BAD card\n8,\n9,good {}\n", "fee ".repeat(200)));
    let (csv, notes) = desk.expect(0, "predict run later.csv --keep id");
    assert!(
        csv.starts_with("row,id,prediction,probability_bad,probability_good\n1,7,bad,"),
        "{csv}"
    );
    assert!(
        column(&csv, 1) == ["7", "8", "9"] && notes.contains("cut 1 of 3 examples to 96 tokens"),
        "{notes}"
    );
    assert_eq!(desk.json("eval run --data t.csv")["eval/accuracy"], 1.0);
    assert!(desk.text("run/report.html").contains("Against a trivial model"));
    desk.run("train --out run --resume --epochs 7");
}

#[test]
fn a_pair_and_several_targets_are_learnt() {
    let desk = desk();
    let summary = desk.json(&format!(
        "{} --text reply --target same --target stars",
        TRAIN.replace("0.01 --epochs 6", "0.005 --epochs 25")
    ));
    assert!(
        ["val/accuracy_same", "val/r2_stars"]
            .iter()
            .all(|it| summary["metrics"][it].as_f64().unwrap() > 0.9),
        "{summary}"
    );
}

#[test]
fn adapters_are_all_that_a_run_stores_and_their_export_predicts_in_the_targets_units() {
    let desk = desk();
    desk.run(&format!("{TRAIN} --target stars --task regress --lora 2 --set lora.targets=[\"query\",\"value\"] --out run"));
    let stored = String::from_utf8_lossy(&desk.read("run/model.safetensors")).into_owned();
    assert!(
        stored.contains("query.lora_A.weight")
            && !stored.contains("key.")
            && !stored.contains("embeddings")
    );
    desk.write("later.csv", "note\nthe good card\n");
    let predicted = numbers(&desk.run("predict run later.csv"), "prediction")[0];
    assert!((predicted - 40.5).abs() < 5.0, "{predicted}");

    desk.run("export run --format hf --output merged");
    let (tokens, _) = Tokenizer::open(&desk.path("merged"), None)
        .unwrap()
        .encode_texts("the good card", None, 9)
        .unwrap();
    let tokens = Tensor::from_slice2(&[Vec::from_iter(tokens.ids.iter().map(|&id| i64::from(id)))]);
    let encoder = Transformer::open(desk.path("merged"))
        .unwrap()
        .encoder(&mut Params::new(Device::Cpu), 1)
        .unwrap();
    assert_near(encoder.forward_t(&tokens, false).double_value(&[0, 0]), predicted);
    desk.refuses("export run --format hf --output merged", &["overwrite"]);

    std::fs::copy(desk.path("merged/model.safetensors"), desk.path("encoder/model.safetensors"))
        .unwrap();
    desk.refuses("predict run later.csv", &["adapters need", "SHA-256"]);
}

#[test]
fn a_model_and_data_that_do_not_go_together_are_refused_before_training() {
    let desk = desk();
    for (flags, parts) in [
        ("--model encoder --target mood", &["t.csv", "`--text`", "note"][..]),
        ("--model encoder --text note", &["t.csv", "`--target`"]),
        ("--model encoder --text nite --target mood", &["t.csv", "`nite`"]),
        ("--model encoder --text mood --target mood", &["`mood` is a target"]),
        ("--model encoder --text note --target mood --max-length 97", &["at most 96"]),
        ("--model decoder --text note --target mood", &["is a decoder", "encoder"]),
        ("--model mlp --text note --target mood", &["`--text`", "`mlp`"]),
        ("--model mlp --target mood --lora 4", &["`--lora`", "`mlp`"]),
    ] {
        desk.refuses(&format!("train --data t.csv {flags} --out run"), parts);
    }
    let (_, missing) =
        desk.expect(1, "train --data t.csv --model hf:no/such --text note --target mood --out run");
    assert!(missing.contains("no/such") && !desk.path("run").exists(), "{missing}");
}
