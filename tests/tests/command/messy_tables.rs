//! Tables as people have them, with no flag that says what is in them.

use crate::{Desk, column, normals};

/// Enough epochs for a test of anything but learning.
const BRIEF: &str = "train --data t.csv --target y --epochs 1 --batch-size 256";

/// One network for some 300 steps, where the default has eight and more steps.
const SHORT: &str = "--data t.csv --target y --val 0.1 --epochs 10";

fn classes(desk: &Desk, run: &str) -> Vec<String> {
    serde_json::from_value(desk.read_json(&format!("{run}/card.json"))["classes"].take()).unwrap()
}

#[test]
fn a_price_with_a_long_tail_is_never_negative_and_near_in_proportion() {
    let (desk, mut n, mut prices) = (Desk::new(), normals(0), Vec::new());
    desk.write_table("t.csv", "size,price", 2500, |row| {
        let size = n();
        prices.push((6.0 + 2.2 * size + 0.05 * n()).exp());
        format!("{size},{}", prices[row])
    });
    desk.run("train --data t.csv --target price --val 0.1 --epochs 40 --out run");
    let csv = desk.run("predict run t.csv");
    let predicted =
        Vec::from_iter(column(&csv, 1).into_iter().map(|cell| cell.parse::<f64>().unwrap()));
    assert!(predicted.iter().all(|&price| price >= 0.0));
    let near =
        predicted.iter().zip(&prices).filter(|(found, price)| (*found / *price - 1.0).abs() < 0.15);
    assert!(near.count() > 2000);
}

#[test]
fn an_input_with_a_long_tail_keeps_its_small_values_apart() {
    let (desk, mut n) = (Desk::new(), normals(1));
    desk.write_table("t.csv", "amount,y", 3000, |_| {
        let amount = (3.0 * n()).exp();
        format!("{amount},{}", amount > 1.0)
    });
    assert!(desk.trained(SHORT, "val/accuracy") > 0.97);
}

#[test]
fn a_code_for_a_missing_number_does_not_flatten_its_column() {
    // The last is no known code, only far away.
    for code in [-9999.0, 99999.0, -31000.0] {
        let (desk, mut n) = (Desk::new(), normals(2));
        desk.write_table("t.csv", "heat,y", 2000, |row| {
            let heat = 15.0 + 5.0 * n();
            format!("{},{}", if row % 33 == 0 { code } else { heat }, 2.0 * heat + n())
        });
        assert!(
            desk.trained(&format!("{} --folds 2", SHORT.replace("--val 0.1", "")), "val/r2") > 0.85,
            "{code}"
        );
    }
}

#[test]
fn a_target_far_from_zero_is_predicted_to_its_last_digits() {
    let (desk, mut n) = (Desk::new(), normals(3));
    desk.write_table("t.csv", "x,y", 500, |_| {
        let x = n();
        format!("{x},{}", 1.7e9 + 10.0 * x)
    });
    assert!(desk.trained(&format!("{SHORT} --out run"), "val/rmse") < 1.0);
    desk.write("later.csv", "x\n0.5\n");
    let time: f64 = column(&desk.run("predict run later.csv"), 1)[0].parse().unwrap();
    assert!((time - 1_700_000_005.0).abs() < 1.0, "{time}");
}

#[test]
fn north_america_is_a_class_in_training_and_in_eval() {
    let desk = Desk::new();
    let regions = ["NA", "EU", "AS", ""];
    desk.write_table("t.csv", "x,y", 200, |row| format!("{}.{row},{}", row % 4, regions[row % 4]));
    desk.run(&format!("{BRIEF} --out run"));
    assert_eq!(classes(&desk, "run"), ["AS", "EU", "NA"]);
    assert!(desk.notes("eval run --data t.csv").contains("left out 50 rows"));
}

#[test]
fn codes_with_leading_zeros_are_classes_as_they_are_spelled() {
    let desk = Desk::new();
    desk.write_table("t.csv", "code,y", 600, |row| {
        format!("{:04},{:03}", row % 30 * 11, (row % 30 + 1) * 7)
    });
    assert_eq!(
        desk.trained("--data t.csv --target y --val 0.1 --epochs 10 --out run", "val/accuracy"),
        1.0
    );
    assert_eq!(column(&desk.run("predict run t.csv"), 1)[..2], ["007", "014"]);
}

#[test]
fn many_whole_numbers_are_classes_or_a_quantity_as_the_inputs_show_or_else_refused() {
    let (desk, mut n) = (Desk::new(), normals(4));
    let names = Vec::from_iter((0..25).map(|class| format!("is_{class}"))).join(",");
    desk.write_table("t.csv", &format!("{names},y"), 1500, |row| {
        let one_hot = (0..25).map(|class| if class == row / 60 { "1," } else { "0," });
        format!("{}{}", String::from_iter(one_hot), row / 60)
    });
    assert_eq!(desk.trained(SHORT, "val/accuracy"), 1.0);

    desk.write_table("t.csv", "x,y", 1500, |row| {
        format!("{},{}", (row % 25) as f64 + 3.0 * n(), row % 25)
    });
    assert!(desk.trained(SHORT, "val/r2") > 0.7);

    desk.write_table("t.csv", "x,y", 1500, |row| format!("{},{}", n(), row % 25));
    desk.refuses(BRIEF, &["t.csv", "`y`", "--task"]);
    desk.run(&format!("{BRIEF} --task classify"));
}

#[test]
fn copies_of_a_row_do_not_pass_for_skill_and_the_run_and_its_report_say_so() {
    let (desk, mut n) = (Desk::new(), normals(5));
    let mut row =
        || format!("{}{}", String::from_iter((0..12).map(|_| format!("{:.3},", n()))), n() > 0.0);
    let rows = Vec::from_iter((0..200).map(|_| row()));
    desk.write_table("t.csv", "id,a,b,c,d,e,f,g,h,i,j,k,l,y", 1200, |at| {
        format!("{at},{}", rows[at % 200])
    });
    let (summary, notes) =
        desk.expect(0, "train --data t.csv --target y --val 0.3 --out run --json");
    let accuracy =
        serde_json::from_str::<serde_json::Value>(&summary).unwrap()["metrics"]["val/accuracy"]
            .as_f64();
    assert!(accuracy.unwrap() < 0.65, "{summary}");
    for text in [notes, desk.text("run/report.html")] {
        assert!(text.contains("no better than always predicting the commonest class"), "{text}");
    }
}

#[test]
fn a_regression_that_is_no_better_than_the_mean_says_so() {
    let (desk, mut n) = (Desk::new(), normals(6));
    desk.write_table("t.csv", "x,y,z", 600, |_| {
        let x = n();
        format!("{x},{},{}", n(), x + n())
    });
    assert!(
        desk.notes("train --data t.csv --target y --folds 2 --epochs 5")
            .contains("no better than always predicting the mean")
    );
    assert!(!desk.notes("train --data t.csv --target z --folds 2 --epochs 5").contains("warning"));
}

#[test]
fn an_input_that_copies_the_target_is_named_by_the_run_and_its_report() {
    let (desk, mut n) = (Desk::new(), normals(7));
    desk.write_table("t.csv", "age,alive,y", 200, |row| {
        format!("{},{},{}", n(), ["no", "yes"][row % 2], row % 2)
    });
    let notes = desk.notes(&format!("{BRIEF} --out run"));
    desk.run("report run");
    for text in [notes, desk.text("run/report.html")] {
        assert!(text.contains("`alive` copies the target"), "{text}");
    }
    assert!(!desk.notes(&format!("{BRIEF} --ignore alive")).contains("copies"));
}

#[test]
fn every_row_gets_a_prediction_under_its_number_in_the_file() {
    let (desk, mut n) = (Desk::new(), normals(8));
    desk.write_table("t.csv", "shop,sales,y", 60, |row| {
        format!("shop {},{},{}", row % 3, n(), row % 2)
    });
    desk.run(&format!("{BRIEF} --out run"));
    for last in ["Total Wine", "Total"] {
        desk.write("later.csv", format!("shop,sales\nshop 1,1\n,\n\nshop 2,2\n{last},7\n"));
        assert_eq!(column(&desk.run("predict run later.csv"), 0), ["1", "4", "5"]);
    }
}

#[test]
fn a_table_without_a_header_loses_no_row() {
    let (desk, mut n) = (Desk::new(), normals(9));
    desk.write_table("t.csv", "7,0.27,6", 99, |row| format!("{},{},{}", n(), n(), 5 + row % 2));
    for target in ["y", "6"] {
        desk.refuses(
            &format!("train --data t.csv --target {target}"),
            &["t.csv", "line 1", "--columns"],
        );
    }
    desk.refuses(&format!("{BRIEF} --columns a,y"), &["3 cells", "2 names"]);
    let examples = &desk.json(&format!("{BRIEF} --columns a,b,y --val 0.1 --out run"))["examples"];
    assert_eq!((&examples["train"], &examples["val"]), (&90.into(), &10.into()));

    let all = desk.run("predict run t.csv");
    assert_eq!(column(&all, 0).len(), 100);
    for (later, flags) in [("7,0.27\n", ""), ("b,a\n0.27,7\n", ""), ("0.27,7\n", "--columns b,a")] {
        desk.write("later.csv", later);
        let [found, expected] = [&desk.run(&format!("predict run later.csv {flags}")), &all]
            .map(|csv| column(csv, 2)[0].parse().unwrap());
        crate::assert_near(found, expected);
    }
}

#[test]
fn a_text_that_a_file_has_twice_is_not_trained_on_where_it_is_validated_on() {
    let (desk, mut n) = (Desk::new(), normals(10));
    let text = Vec::from_iter((0..5000).map(|_| b'a' + (n().abs() * 100.0) as u8 % 26));
    desk.write("twice.txt", [&text[..], &text].concat());
    let small =
        "--set data.context=10 --set model.d_model=8 --set model.num_layers=1 --max-steps 1";
    let trained =
        desk.json(&format!("train --data twice.txt {small}"))["examples"]["train"].as_u64();
    // Of 899 windows, 96 hold the 15 passages of the last 1,000 bytes.
    assert!((798..=803).contains(&trained.unwrap()), "{trained:?}");
}
