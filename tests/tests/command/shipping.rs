//! `export` to ONNX, and `gradkiln-infer` on what it wrote.

use gradkiln::backend::Onnx;
use gradkiln::prelude::*;
use gradkiln_infer::{Error, Predictor};
use serde_json::json;

use crate::{Desk, assert_near, numbers, repository};

impl Desk {
    fn with_infer(self) -> Self {
        Self { program: env!("CARGO_BIN_EXE_infer-under-test"), ..self }
    }

    /// Finishes `run`, exports it as `net.onnx`, and compares what both commands print for each of `arguments`.
    #[track_caller]
    fn assert_ships(self, run: &str, arguments: &[&str]) -> Self {
        if !self.path(run).join("model.safetensors").exists() {
            self.run(&format!("train --out {run} --resume"));
        }
        self.run(&format!("export {run} --output net.onnx"));
        let expected = Vec::from_iter(
            arguments.iter().map(|it| self.expect(0, &format!("predict {run} {it}"))),
        );
        let (program, desk) = (self.program, self.with_infer());
        for (arguments, (csv, notes)) in arguments.iter().zip(expected) {
            desk.write("expected.csv", csv);
            desk.assert_prints(&format!("net.onnx {arguments}"), "expected.csv");
            assert!(
                notes.is_empty() || desk.notes(&format!("net.onnx {arguments}")) == notes,
                "{notes}"
            );
        }
        Self { program, ..desk }
    }

    fn predictor(&self) -> Predictor {
        Predictor::open(self.path("net.onnx")).unwrap()
    }
}

#[test]
fn the_runs_of_every_stored_format_ship() {
    let desk =
        Desk::with("format_2").assert_ships("tabm", &["orders.csv --keep-ids --batch-size 7"]);
    let desk = desk.assert_ships("table", &["shops.csv"]).assert_ships("arrays", &["times.npz"]);
    desk.assert_ships("adapters", &["orders.csv"]);
    Desk::with("format_1").assert_ships("table", &["trees.csv"]);
    Desk::with("format_1_guesses").assert_ships("flipped", &["photos"]);
}

#[test]
fn a_mean_of_folds_with_several_targets_and_quantiles_takes_rows_of_any_kind() {
    let desk = Desk::new();
    desk.write_table("t.csv", "id;size;shop.town;day;kind;price", 240, |row| {
        let size = if row % 9 == 0 { String::new() } else { format!("{},5", row % 17) };
        let (town, kind) = (["Oslo", "=Rome", "Lima"][row % 3], ["a", "b"][row % 17 / 9]);
        format!(
            "r{row};{size};{town};{}.03.2021;{kind};{}",
            row % 28 + 1,
            (row as f64 / 20.0).exp() as u64
        )
    });
    desk.run("train --data t.csv --target kind --target price --quantiles 0.1,0.9 --folds 2 --epochs 2 --out run");
    desk.write(
        "later.csv",
        "Size;shop.town;day\n3,5;oslo;04.03.2021\n;;\n;Paris;\n1,234;=Rome;05.03.2021\n",
    );
    let desk = desk.assert_ships("run", &["t.csv --keep-ids --keep shop.town", "later.csv"]);

    #[derive(serde::Serialize)]
    struct Row(serde_json::Value);
    let (predictor, expected) = (desk.predictor(), desk.text("expected.csv"));
    let rows = [
        json!({"size": "3,5", "shop": {"town": "oslo"}, "day": "04.03.2021", "other": [1]}),
        json!({"size": null, "shop": null, "day": null}),
        json!({"day": null, "shop.town": "Paris", "SIZE": null}),
        json!({"size": 1.234, "shop": {"town": "=Rome"}, "day": "2021-03-05"}),
    ];
    let alone = rows.each_ref().map(|row| predictor.predict_row(&Row(row.clone())).unwrap());
    for (prediction, line) in [&alone[0], &alone[2], &alone[3]].into_iter().zip(0..) {
        let [kind, price] = &prediction.answers[..] else { panic!("{prediction:?}") };
        assert_near(kind.probabilities[1].1, numbers(&expected, "probability_kind_b")[line]);
        assert_near(price.value.unwrap(), numbers(&expected, "prediction_price")[line]);
        assert_near(price.quantiles[1].1, numbers(&expected, "quantile_0.9_price")[line]);
    }
    let together = predictor.predict_rows(&[&rows[1], &rows[3], &rows[1]]).unwrap();
    for (found, row) in together.iter().zip([1, 3, 1]) {
        assert_near(found.probability("a").unwrap(), alone[row].probability("a").unwrap());
    }
    assert!(predictor.surprises(&rows[2..3]).unwrap().iter().any(|note| note.contains("Paris")));
}

#[test]
fn the_networks_for_pictures_ship() {
    let mut desk = Desk::new();
    for (index, class) in (0..8).zip(["dark", "light"].iter().cycle()) {
        let pixel =
            |x, y| image::Rgb([x * 3, y * 5, index * 9].map(|it| (it + index % 2 * 90) as u8));
        std::fs::create_dir_all(desk.path(&format!("photos/{class}"))).unwrap();
        image::RgbImage::from_fn(40, 30, pixel)
            .save(desk.path(&format!("photos/{class}/{index}.png")))
            .unwrap();
    }
    let small = ["vit-tiny --set model.depth=1", "resnet18 --set model.layers=[1,1,1,1]"];
    for (model, run) in ["linear", "cnn", "convnet"].into_iter().chain(small).zip(0..) {
        desk.run(&format!("train --data photos --model {model} --image-size 32 --max-steps 1 --val none --out {run}"));
        desk = desk.assert_ships(&run.to_string(), &["photos/dark/0.png"]);
    }
    let found = desk.predictor().predict_picture(&desk.read("photos/dark/0.png")).unwrap();
    assert_near(
        found.probability("dark").unwrap(),
        numbers(&desk.text("expected.csv"), "probability_dark")[0],
    );
    assert!(matches!(desk.predictor().predict_picture(b"GIF89a"), Err(Error::BadInput(_))));

    desk.write_idx("digits", 9);
    desk.write("photos/cut.png", &desk.read("photos/dark/0.png")[..60]);
    Tensor::write_npz(
        &[("x", Tensor::arange(192, (Kind::Uint8, Device::Cpu)).view([3, 8, 8]))],
        desk.path("x.npz"),
    )
    .unwrap();
    let desk = desk.with_custom_command();
    desk.run("train --data digits --model gated --max-steps 1 --val none --out own");
    desk.assert_ships("own", &["digits", "x.npz", "photos --skip-broken"]);
}

#[test]
fn a_pair_of_texts_ships_with_its_types_and_its_adapters_merged() {
    let desk = Desk::with("text");
    desk.write_table("t.csv", "note,reply,same", 40, |row| {
        format!("{}card,{} [SEP] fee,{}", "my ".repeat(row % 5), ["good", "bad"][row % 2], row % 2)
    });
    desk.run("train --data t.csv --model encoder --text note --text reply --target same --lora 2 --lr 0.05 --folds 2 --epochs 2 --out run");
    let desk = desk.assert_ships("run", &["t.csv"]);
    assert!(!String::from_utf8_lossy(&desk.read("net.onnx")).contains("lora"));
    assert!(
        desk.predictor()
            .predict_text("my card")
            .unwrap_err()
            .to_string()
            .contains("`note`, `reply`")
    );
}

#[test]
fn models_that_continue_a_text_score_one_as_their_logits_do() {
    let (desk, text) = (Desk::with("text"), "the late fee");
    desk.write("notes.txt", "one card, two cards, the late fee\n".repeat(40));
    let tokenizer = gradkiln::data::text::Tokenizer::open(&desk.path("decoder"), None).unwrap();
    let bytes = ["byte-gpt", "byte-cnn", "byte-transformer"]
        .map(|it| format!("{it} --set data.context=16"));
    for (model, run) in bytes.iter().map(String::as_str).chain(["decoder --lora 2"]).zip(0..) {
        desk.run(&format!(
            "train --data notes.txt --model {model} --max-steps 2 --lr 0.01 --val none --out {run}"
        ));
        desk.run(&format!("export {run} --output net.onnx"));
        let tokens = if run < 3 {
            text.bytes().map(u32::from).collect()
        } else {
            tokenizer.encode(text, true).unwrap()
        };
        let batch =
            Tensor::from_slice2(&[Vec::from_iter(tokens.iter().map(|&token| i64::from(token)))]);
        let logits =
            gradkiln::Model::open(desk.path(&run.to_string())).unwrap().forward(&batch).unwrap();
        let (scores, expected) =
            (desk.predictor().score_text(text).unwrap(), logits.log_softmax(-1, None));
        assert_eq!(scores.len(), tokens.len() - 1);
        for ((score, &next), at) in scores.into_iter().zip(&tokens[1..]).zip(0..) {
            assert_near(score, expected.double_value(&[0, at, next.into()]));
        }
    }
    desk.with_infer().refuses("net.onnx notes.txt", &["continues a text"]);
}

#[test]
fn weights_beside_the_file_are_read_and_checked() {
    let desk = Desk::new();
    let fixtures = repository().join("crates/infer/tests/fixtures/format_2");
    let card = std::fs::read(fixtures.join("fruit.json")).unwrap();
    desk.write("net.json", &card);
    let mut card: gradkiln::data::inputs::card::Card = serde_json::from_slice(&card).unwrap();
    card.entries.shift_remove("format");
    let width = card.entries["input"][0].as_i64().unwrap();

    // Whatever the row, its logits are 0, 1 and 2.
    let (first, second) = (
        Tensor::zeros([width, 300], (Kind::Float, Device::Cpu)),
        Tensor::eye(300, (Kind::Float, Device::Cpu)),
    );
    let shift = Tensor::arange(300, (Kind::Float, Device::Cpu));
    Onnx::new(&Params::new(Device::Cpu))
        .input("input", &Tensor::ones([2, width], (Kind::Float, Device::Cpu)))
        .metadata("gradkiln.card_crc32c", &card.checksum())
        .max_weight_bytes(2000)
        .write(desk.path("net.onnx"), |x| (x[0].mm(&first) + &shift).mm(&second).narrow(1, 0, 3))
        .unwrap();
    let row = json!({"weight_g": 150, "width_cm": 7, "skin": "red", "picked_in": "autumn"});
    let found = desk.predictor().predict_row(&row).unwrap();
    assert_near(found.answers[0].probabilities[0].1, 1.0 / (1.0 + 1_f64.exp() + 2_f64.exp()));
    assert!(desk.read("net.onnx").len() < 2000);

    desk.write("net.onnx.data", &desk.read("net.onnx.data")[..100_000]);
    assert!(matches!(Predictor::open(desk.path("net.onnx")), Err(Error::Damaged { .. })));
}

#[test]
fn an_export_spares_the_card_of_another_and_the_command_names_its_mistakes() {
    let desk = Desk::with("format_2");
    ["table", "arrays"]
        .iter()
        .for_each(|run| drop(desk.run(&format!("train --out {run} --resume"))));
    desk.run("export table --output net.onnx");
    desk.run("export table --output net.pt");
    desk.refuses("export arrays --output net.pt", &["would overwrite net.json"]);
    desk.refuses("export table --format onnx --output other.pt", &["`.onnx`"]);
    let desk = desk.with_infer();
    desk.refuses("net.onnx shops.csv --keep none", &["shops.csv", "no column `none`"]);
    desk.refuses("net.onnx times.npz", &["times.npz is not the kind of data"]);
    desk.refuses("net.onnx shops.csv --skip-broken", &["`--skip-broken`"]);
    desk.refuses("net.onnx nowhere.csv", &["cannot read nowhere.csv"]);
    desk.refuses("net.onnx", &["--help"]);
}
