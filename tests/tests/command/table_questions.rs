//! Several targets, quantiles, weights, and the ways to hold out rows.

use crate::{Desk, assert_near, column, mean, normals, numbers};

const TRAIN: &str = "train --data t.csv --target y --epochs 20 --val 0.1 --out run";

/// The rows that a run validated on, from the ranges or numbers in its card.
fn held_out(desk: &Desk) -> Vec<usize> {
    let card = desk.read_json("run/card.json");
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        first.parse::<usize>().unwrap()..=last.parse().unwrap()
    };
    card["training"]["held_out"].as_str().unwrap().split(' ').flat_map(range).collect()
}

#[test]
fn several_targets_of_either_kind_are_each_learnt_named_and_scored() {
    let (desk, mut n) = (Desk::new(), normals(0));
    desk.write_table("t.csv", "a,b,y,sign,cost", 1000, |_| {
        let (a, b) = (n(), n());
        format!("{a},{b},{},{},{}", a + b, if a > 0.0 { "up" } else { "down" }, 900.0 - 100.0 * b)
    });
    let metrics = desk.json(&format!("{TRAIN} --target sign --target cost"))["metrics"].take();
    for name in ["val/r2_y", "val/accuracy_sign", "val/r2_cost"] {
        assert!(metrics[name].as_f64().unwrap() > 0.94, "{metrics}");
    }
    desk.write("later.csv", "a,b\n1,-1\n");
    let csv = desk.run("predict run later.csv");
    let header = "row,prediction_y,prediction_sign,probability_sign_down,probability_sign_up,prediction_cost\n";
    assert!(csv.starts_with(header) && column(&csv, 2) == ["up"], "{csv}");
    assert!((numbers(&csv, "prediction_cost")[0] - 1000.0).abs() < 30.0, "{csv}");
    assert!(desk.json("eval run --data t.csv").to_string().contains("eval/rmse_cost"));
    desk.refuses("train --data t.csv --target y --target y", &["`y`"]);
}

#[test]
fn quantiles_follow_the_noise_and_cover_their_share_of_new_rows() {
    let (desk, mut n) = (Desk::new(), normals(1));
    let mut row = |at: usize| format!("{},{}", at % 2, 100.0 + [1.0, 10.0][at % 2] * n());
    desk.write_table("t.csv", "is_noisy,y", 4000, &mut row);
    desk.write_table("new.csv", "is_noisy,y", 2000, &mut row);
    let metrics =
        desk.json(&format!("{} --quantiles 0.9,0.1 --test new.csv", TRAIN.replace("0.1", "0.5")))["metrics"].take();
    assert!((0.75..0.85).contains(&metrics["test/coverage"].as_f64().unwrap()), "{metrics}");

    let csv = desk.run("predict run new.csv");
    let (low, high) = (numbers(&csv, "quantile_0.1"), numbers(&csv, "quantile_0.9"));
    for (at, deviation) in [(0, 1.0), (1, 10.0)] {
        // A normal distribution's 0.9 quantile is 1.28 deviations above its mean.
        let width = (high[at] - low[at]) / (2.0 * 1.2816 * deviation);
        assert!((0.75..1.25).contains(&width), "{width}");
    }
    desk.refuses(
        "train --data t.csv --target is_noisy --quantiles 0.5",
        &["--quantiles", "regress"],
    );
    desk.refuses("train --data t.csv --target y --quantiles 10,90", &["data.quantiles", "below 1"]);
}

#[test]
fn a_row_counts_by_its_weight_which_is_no_input() {
    let (desk, mut n) = (Desk::new(), normals(2));
    let mut table = |last: &str| {
        desk.write_table("t.csv", "x,w,y", 1000, |row| match row {
            999 => format!("0,{last},500.5"),
            _ => format!("{},{}", n(), ["3,10.5", "1,20.5"][row % 2]),
        });
    };
    table("0");
    assert!(desk.notes(&format!("{TRAIN} --weight w --task regress")).contains("left out 1 row"));
    desk.write("later.csv", "x\n-1\n-0.5\n0\n0.5\n1\n");
    let predicted = mean(&numbers(&desk.run("predict run later.csv"), "prediction"));
    assert!((predicted - 13.0).abs() < 0.7, "{predicted}");

    table("-1");
    desk.refuses("train --data t.csv --target y --weight w", &["t.csv", "line 1001", "`w`"]);
}

#[test]
fn probabilities_are_the_classes_shares_unless_they_are_balanced() {
    let (desk, mut n) = (Desk::new(), normals(3));
    desk.write_table("t.csv", "x,y", 2000, |row| {
        format!("{},{}", n(), if row % 10 == 0 { "rare" } else { "usual" })
    });
    for (flags, run, expected) in [("", "plain", 0.1), ("--balance", "even", 0.5)] {
        desk.run(&format!(
            "train --data t.csv --target y --val 0.5 --epochs 3 {flags} --out {run}"
        ));
        let share = mean(&numbers(&desk.run(&format!("predict {run} t.csv")), "probability_rare"));
        assert!((share / expected - 1.0).abs() < 0.2, "{share}");
    }
    desk.refuses("train --data t.csv --target x --balance", &["--balance", "classes"]);
}

#[test]
fn the_saved_model_is_the_calibrated_one_that_the_summary_scored() {
    let (desk, mut n) = (Desk::new(), normals(4));
    let mut row = |_| {
        let x = n();
        format!("{x},{}", x + n() > 0.0)
    };
    desk.write_table("t.csv", "x,y", 300, &mut row);
    desk.write_table("val.csv", "x,y", 1000, &mut row);
    // Two steps leave it far too unsure.
    let summary = desk.json("train --data t.csv --target y --val val.csv --max-steps 2 --out run");
    let calibrated = summary["metrics"]["val/loss"].as_f64().unwrap();
    let last = desk
        .text("run/metrics.jsonl")
        .lines()
        .last()
        .unwrap()
        .parse::<serde_json::Value>()
        .unwrap();
    assert!(calibrated < last["val/loss"].as_f64().unwrap(), "{summary} {last}");
    assert_near(desk.json("eval run --data val.csv")["eval/loss"].as_f64().unwrap(), calibrated);
    assert_eq!(desk.json("train --out run --resume")["metrics"], summary["metrics"]);
}

#[test]
fn a_split_by_group_shows_that_knowing_a_patient_is_no_skill() {
    let (desk, mut n) = (Desk::new(), normals(5));
    let patients = Vec::from_iter((0..100).map(|_| (n(), n(), n())));
    desk.write_table("t.csv", "patient,a,b,visit,y", 1000, |row| {
        let (a, b, y) = patients[row % 100];
        format!("p{},{a},{b},{},{y}", row % 100, n())
    });
    assert!(desk.trained("--data t.csv --target y --epochs 20 --val 0.1", "val/r2") > 0.8);
    assert!(
        desk.json(&format!("{TRAIN} --split-by patient"))["metrics"]["val/r2"].as_f64().unwrap()
            < 0.3
    );
    let rows = held_out(&desk);
    assert_eq!(rows.len(), 100);
    assert!(rows.iter().all(|row| rows.contains(&((row + 100) % 1000))));
}

#[test]
fn a_split_by_order_validates_on_the_latest_dates_wherever_they_stand() {
    let (desk, mut n) = (Desk::new(), normals(6));
    desk.write_table("t.csv", "day,y", 200, |row| format!("{}.03.2024,{}", row % 20 + 1, n()));
    desk.run("train --data t.csv --target y --epochs 1 --order-by day --out run");
    assert_eq!(held_out(&desk), Vec::from_iter((0..200).filter(|row| row % 20 >= 18)));
    desk.refuses(
        "train --data t.csv --target y --order-by day --folds 3",
        &["--folds", "later rows"],
    );
    desk.refuses("train --data t.csv --target y --order-by dya", &["t.csv", "`dya`"]);
}

#[test]
fn out_of_fold_predictions_give_the_validation_score_and_have_not_seen_their_rows() {
    let (desk, mut n) = (Desk::new(), normals(7));
    desk.write_table("t.csv", "a,b,c,y", 200, |_| format!("{},{},{},{}", n(), n(), n(), n()));
    let summary =
        desk.json("train --data t.csv --target y --folds 4 --stop none --epochs 60 --batch-size 16 --lr 0.02 --out run");
    let (oof, seen) = (desk.text("run/oof.csv"), desk.run("predict run t.csv --keep y"));
    assert!(oof.starts_with("row,fold,y,prediction\n"), "{oof}");
    let folds = numbers(&oof, "fold");
    assert!((1..=4).all(|fold| folds.iter().filter(|&&it| it == f64::from(fold)).count() == 50));

    let [unseen, seen] = [oof, seen].map(|csv| {
        let errors = numbers(&csv, "y").into_iter().zip(numbers(&csv, "prediction"));
        mean(&Vec::from_iter(errors.map(|(y, predicted)| (y - predicted).powi(2)))).sqrt()
    });
    assert_near(summary["metrics"]["val/rmse"].as_f64().unwrap(), unseen);
    // The target is noise, which only a network that has seen a row can know.
    assert!(unseen > 0.9 && seen < 0.94 * unseen, "{unseen} {seen}");
}

#[test]
fn a_small_table_gets_folds_unless_the_command_says_how_to_validate() {
    let (desk, mut n) = (Desk::new(), normals(9));
    desk.write_table("t.csv", "x,y", 100, |_| format!("{},{}", n(), n()));
    desk.run("train --data t.csv --target y --epochs 1 --out folds");
    desk.run("train --data t.csv --target y --epochs 1 --val 0.1 --out run");
    assert_eq!(desk.read_json("folds/card.json")["folds"], 8);
    assert_eq!((held_out(&desk).len(), desk.path("run/oof.csv").exists()), (10, false));

    desk.write("predicted.csv", desk.run("predict folds t.csv"));
    desk.assert_prints(
        "predict folds t.csv --batch-size 7 --threads 2 --device cpu",
        "predicted.csv",
    );
    desk.refuses("eval folds --data t.csv --batch-size 0", &["--batch-size"]);
}

#[test]
fn the_report_ranks_the_columns_and_sets_the_trivial_model_beside_ours() {
    let (desk, mut n) = (Desk::new(), normals(8));
    desk.write_table("t.csv", "idle,slight,<blink>,y", 1000, |_| {
        let (slight, strong) = (n(), n());
        format!("{},{slight},{strong},{}", n(), slight + 3.0 * strong)
    });
    desk.run(TRAIN);
    let page = desk.text("run/report.html");
    let ranking = &page[page.find("Column importance").unwrap()..];
    assert!(
        ["&lt;blink&gt;", "slight", "idle"].map(|name| ranking.find(name).unwrap()).is_sorted()
    );
    assert!(
        page.contains("always the mean")
            && page.contains("Worst rows for")
            && !page.contains("<blink>")
    );
}
