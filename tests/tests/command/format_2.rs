//! What is stored in format 2 has to open, whole, in every later release.

use crate::Desk;

#[test]
fn a_run_goes_on_to_where_an_unbroken_one_ended_and_predicts_as_that_did() {
    let desk = Desk::with("format_2");
    for (run, data) in [
        ("table", "shops.csv"),
        ("arrays", "times.npz"),
        ("tabm", "orders.csv"),
        ("adapters", "orders.csv"),
    ] {
        desk.assert_ends_as(
            &format!("train --out {run} --resume"),
            &format!("{run}-unbroken.json"),
        );
        desk.assert_prints(&format!("predict {run} {data}"), &format!("{run}-predictions.csv"));
    }
}

#[test]
fn a_search_goes_on_with_its_further_objective_and_its_constraint() {
    let desk = Desk::with("format_2");
    let stored = desk.read_json("objectives/summary.json");
    let summary = desk.json("search --data orders.csv --out objectives --trials 2");
    assert_eq!(summary["best_trials"], stored["best_trials"]);

    let summary = desk.json("search --data orders.csv --out objectives --trials 5");
    assert_eq!(summary["trials"]["complete"], 4);
    assert_eq!(summary["trials"]["rejected"], 1);
    // One hidden unit: 12 inputs and a bias for it, and a weight and a bias for each of 2 classes.
    let sizes = summary["best_trials"].as_array().unwrap().iter();
    assert!(sizes.map(|trial| &trial["values"]["parameters"]).any(|size| size == 17.0));
}

#[test]
fn a_search_goes_on() {
    let desk = Desk::with("format_2");
    let summary = desk.json("search --data shops.csv --out search --trials 2");
    assert_eq!(summary["trials"]["complete"], 2);
    let split =
        |trial| desk.read_json(&format!("search/trials/{trial}/card.json"))["training"].take();
    assert_eq!(split("000"), split("001"));
}
