//! What the default network learns from each kind of column, and from each kind of file.

use gradkiln::backend::Random;

use crate::{Desk, column, mean, normals, numbers, repository};

const FLAGS: &str = "--data t.csv --target y --epochs 20 --val 0.1";

#[test]
fn a_date_gives_its_weekday_and_its_hour() {
    let desk = Desk::new();
    desk.write_table("t.csv", "when,y", 2000, |row| {
        // 1 January 2024 was a Monday.
        let (day, hour, minute) = (row * 11 % 31, row * 5 % 24, row % 59);
        let is_open = day % 7 < 5 && (9..17).contains(&hour);
        format!("{:02}/01/2024 {hour:02}:{minute:02},{is_open}", day + 1)
    });
    assert!(desk.trained(&format!("{FLAGS} --out run"), "val/accuracy") > 0.97);
    desk.write("later.csv", "when\n06/02/2024 12:00\n04/02/2024 12:00\n06/02/2024 02:00\n");
    assert_eq!(column(&desk.run("predict run later.csv"), 1), ["true", "false", "false"]);

    desk.write_table("t.csv", "when,y", 200, |row| {
        format!("{}/{}/2024,{}", row % 12 + 1, row % 11 + 1, row % 2)
    });
    desk.refuses(&format!("train {FLAGS}"), &["t.csv", "`when`", "day"]);
}

#[test]
fn a_word_in_free_text_is_found_in_sentences_that_training_never_saw() {
    let (desk, mut random) = (Desk::new(), Random::new(0, "words", 0, 0));
    desk.write_table("t.csv", "note,y", 1000, |row| {
        let mut words =
            Vec::from_iter((0..6).map(|_| format!("w{}", (random.uniform() * 200.0) as u8)));
        words[row % 5] = ["refund", "thanks"][row % 2].into();
        format!("{},{}", words.join(" "), ["angry", "glad"][row % 2])
    });
    assert!(desk.trained(&format!("{FLAGS} --out run"), "val/accuracy") > 0.97);
    desk.write("later.csv", "note\nI want a REFUND now\nmany thanks for that\n");
    assert_eq!(column(&desk.run("predict run later.csv"), 1), ["angry", "glad"]);
}

#[test]
fn each_of_many_categories_is_learnt_and_an_unseen_one_gets_a_middling_answer() {
    let (desk, mut n) = (Desk::new(), normals(0));
    let levels = Vec::from_iter((0..500).map(|_| 50.0 + 10.0 * n()));
    desk.write_table("t.csv", "shop,noise,y", 5000, |row| {
        format!("shop-{},{},{}", row % 500, n(), levels[row % 500] + n())
    });
    assert!(desk.trained(&format!("{FLAGS} --out run"), "val/r2") > 0.95);
    desk.write("later.csv", "shop,noise\nshop-new,0\n");
    let unseen = numbers(&desk.run("predict run later.csv"), "prediction")[0];
    assert!((unseen - 50.0).abs() < 7.0, "{unseen}");
}

#[test]
fn that_a_cell_is_missing_is_a_signal_and_money_is_a_number() {
    let (desk, mut n) = (Desk::new(), normals(1));
    desk.write_table("t.csv", "paid,y", 1000, |row| match 5.0 + n() {
        _ if row % 4 == 0 => ",unpaid".into(),
        paid => format!(
            "\"${:.0},{:03}.50\",{}",
            paid,
            row % 1000,
            if paid > 5.5 { "much" } else { "little" }
        ),
    });
    assert!(desk.trained(FLAGS, "val/accuracy") > 0.97);
}

#[test]
fn an_identifier_is_left_out_by_name_and_predict_carries_it_through() {
    let (desk, mut n) = (Desk::new(), normals(2));
    desk.write_table("t.csv", "customer,x,y", 200, |row| {
        format!("C-{:05},{},{}", row * 37, n(), row % 2)
    });
    let notes = desk.notes("train --data t.csv --target y --epochs 1 --out run");
    assert!(
        notes.lines().any(|it| it.contains("`customer`") && it.contains("identifier")),
        "{notes}"
    );
    let csv = desk.run("predict run t.csv --keep-ids");
    assert!(csv.starts_with("row,customer,prediction,"), "{csv}");
    assert_eq!(column(&csv, 1)[..2], ["C-00000", "C-00037"]);
}

#[test]
fn a_stated_kind_overrides_the_guess_and_one_that_cannot_hold_is_refused() {
    let (desk, mut n) = (Desk::new(), normals(3));
    desk.write_table("t.csv", "area,word,y", 300, |row| {
        format!("{},{},{}", row % 40, ["a", "b"][row % 2], n())
    });
    let train = "train --data t.csv --target y --epochs 1";
    desk.run(&format!("{train} --as area=category --out run"));
    let columns = &desk.read_json("run/card.json")["columns"];
    assert_eq!(columns["categories"].as_array().unwrap().len(), 2);
    desk.refuses(&format!("{train} --as word=number"), &["t.csv", "`word`", "line 2"]);
    desk.refuses(&format!("{train} --as area=colour"), &["colour", "category"]);
    desk.refuses(&format!("{train} --as y=category"), &["`y`", "--task"]);
}

#[test]
fn every_format_of_a_table_gets_the_predictions_of_its_csv() {
    let (desk, tables) = (Desk::new(), repository().join("crates/inputs/tests/fixtures/tables"));
    let names = ["same.csv", "same.tsv.gz", "same.jsonl", "same-snappy.parquet", "same.xlsx"];
    let predictions = names.map(|name| {
        desk.write(name, std::fs::read(tables.join(name)).unwrap());
        desk.run(&format!("train --data {name} --target y --val none --epochs 2 --out run-{name}"));
        let csv = desk.run(&format!("predict run-{name} {name}"));
        Vec::from_iter(csv.lines().map(|line| line.split_once(',').unwrap().1.to_owned()))
    });
    assert!(predictions.iter().all(|each| *each == predictions[0]), "{predictions:?}");
}

#[test]
fn predictions_of_a_noisy_target_with_a_long_tail_add_up_to_its_total() {
    let (desk, mut n, mut prices) = (Desk::new(), normals(4), Vec::new());
    desk.write_table("t.csv", "x,y", 4000, |row| {
        let x = (row % 3) as f64;
        prices.push((2.0 * x + n()).exp());
        format!("{x},{}", prices[row])
    });
    desk.run(&format!("train {FLAGS} --out run"));
    assert!(desk.read_json("run/card.json")["target_scaling"]["compression"].is_object());
    // The medians would add up to 61% of it.
    let share = mean(&numbers(&desk.run("predict run t.csv"), "prediction")) / mean(&prices);
    assert!((0.9..1.1).contains(&share), "{share}");
}
