//! An export that `fixtures/format_2/make.sh` made, which every later release must open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gradkiln_infer::{Error, Predictor, Reading};
use serde_json::{Value, json};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format_2").join(name)
}

fn files() -> (Vec<u8>, Value) {
    let read = |name| std::fs::read(fixture(name)).unwrap();
    (read("fruit.onnx"), serde_json::from_slice(&read("fruit.json")).unwrap())
}

fn open(onnx: &[u8], card: &Value) -> Result<Predictor, Error> {
    Predictor::from_bytes(onnx, card.to_string().as_bytes())
}

#[test]
fn files_structs_and_maps_get_what_libtorch_predicted_on_any_thread() {
    #[derive(serde::Serialize)]
    struct Fruit<'a> {
        skin: &'a str,
        picked_in: &'a str,
        weight_g: u32,
        width_cm: Option<f32>,
    }
    let predictor = &Predictor::open(fixture("fruit.onnx")).unwrap();
    let from_file = predictor.predict_file(fixture("later.csv"), &Reading::default()).unwrap();
    let map = HashMap::from([
        ("weight_g", "129"),
        ("width_cm", "6.9"),
        ("skin", "red"),
        ("picked_in", "autumn"),
    ]);
    let fruit = Fruit { skin: "yellow", picked_in: "autumn", weight_g: 156, width_cm: None };
    let from_rows = std::thread::scope(|scope| {
        let first = scope.spawn(|| predictor.predict_row(&map));
        [predictor.predict_row(&fruit), first.join().unwrap()].map(Result::unwrap)
    });

    let expected = std::fs::read_to_string(fixture("predictions.csv")).unwrap();
    let expected =
        Vec::from_iter(expected.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    let found = Vec::from_iter(
        from_file.iter().map(|row| row.unwrap().1).chain(from_rows.into_iter().rev()),
    );
    assert_eq!(found.len(), 4);
    for (found, expected) in found.iter().zip(expected.iter().cycle()) {
        assert_eq!(found.label(), Some(expected[1]));
        let first_class = found.answers[0].probabilities[0].1;
        assert!((first_class - expected[2].parse::<f64>().unwrap()).abs() < 1e-5, "{found:?}");
    }
    assert_eq!(json!(found[0])["probabilities"]["apple"].as_f64(), found[0].probability("apple"));
}

#[test]
fn a_bad_row_is_named_also_among_good_ones() {
    let (onnx, card) = files();
    let predictor = open(&onnx, &card).unwrap();
    let good = json!({"weight_g": 150, "width_cm": 7, "skin": "red", "picked_in": "autumn"});
    let misspelt = json!({"wieght_g": 150, "width_cm": 7, "skin": "red", "picked_in": "autumn"});
    for rows in [&[&misspelt][..], &[&good, &misspelt], &[&json!({})]] {
        let error = predictor.predict_rows(rows).unwrap_err();
        assert!(
            matches!(&error, Error::MissingColumn { column, .. } if column == "weight_g"),
            "{error}"
        );
    }
    let heavy = json!({"weight_g": "heavy", "width_cm": 7, "skin": "red", "picked_in": "autumn"});
    for (row, part) in
        [(heavy, "row 2, column `weight_g`: `heavy`"), (json!([150, 7]), "row 2 is no map")]
    {
        let error = predictor.predict_rows(&[&good, &row]).unwrap_err();
        assert!(matches!(&error, Error::BadInput(message) if message.contains(part)), "{error}");
    }
    assert!(matches!(predictor.predict_picture(b""), Err(Error::BadInput(_))));

    // Rows that a file's reader would pass over keep their places.
    let of =
        |cell: Value| json!({"weight_g": null, "width_cm": null, "skin": cell, "picked_in": null});
    let found = predictor
        .predict_rows(&[of(json!("---")), of(json!("a\nb")), of(json!(null)), good.clone()])
        .unwrap();
    let alone = predictor.predict_row(&good).unwrap();
    assert!(
        (found[3].probability("apple").unwrap() - alone.probability("apple").unwrap()).abs() < 1e-5
    );
}

#[test]
fn each_fault_of_the_files_has_its_own_error() {
    let (onnx, card) = files();
    let changed = |pointer: &str, value: Value| {
        let mut card = card.clone();
        *card.pointer_mut(pointer).unwrap() = value;
        open(&onnx, &card)
    };
    assert!(matches!(changed("/classes/0", json!("fig")), Err(Error::CardOfAnotherModel { .. })));
    for pointer in ["/format", "/reads/encoding/format"] {
        assert!(matches!(changed(pointer, json!(99)), Err(Error::NewerFormat { found: 99, .. })));
    }
    for length in (0..onnx.len()).rev().take(60).chain((0..onnx.len()).step_by(997)) {
        assert!(matches!(open(&onnx[..length], &card), Err(Error::Damaged { .. })), "{length}");
    }
    let cut_card = &card.to_string().into_bytes()[..100];
    assert!(matches!(Predictor::from_bytes(&onnx, cut_card), Err(Error::Damaged { .. })));
    assert!(matches!(Predictor::open(fixture("none.onnx")), Err(Error::Read { .. })));
}
