//! NPZ files as people have them, with no flag.

use gradkiln::Tensor;
use gradkiln::tch::CModule;

use crate::{Desk, column, normals};

fn write(desk: &Desk, rows: usize, mut row: impl FnMut(usize) -> (Vec<f64>, f64)) -> Vec<f64> {
    let (x, y): (Vec<_>, Vec<_>) = (0..rows).map(&mut row).unzip();
    let arrays = [("x", Tensor::from_slice2(&x)), ("y", Tensor::from_slice(&y))];
    Tensor::write_npz(&arrays, desk.path("d.npz")).unwrap();
    y
}

#[test]
fn numbers_far_from_zero_keep_their_digits_on_the_way_in_and_out() {
    let (desk, mut n) = (Desk::new(), normals(0));
    write(&desk, 1000, |_| {
        let noise = n();
        (vec![1e9 + noise], f64::from(noise > 0.0))
    });
    assert!(desk.trained("--data d.npz --out classes", "val/accuracy") > 0.95);
    assert!(desk.json("eval classes --data d.npz")["eval/accuracy"].as_f64().unwrap() > 0.95);

    let y = write(&desk, 1000, |_| {
        let noise = n();
        (vec![1e9 + noise], 1.7e9 + 10.0 * noise)
    });
    desk.run("train --data d.npz --out values");
    let predicted: f64 = column(&desk.run("predict values d.npz"), 1)[0].parse().unwrap();
    assert!((predicted - y[0]).abs() < 1.0, "{predicted} is not {}", y[0]);

    desk.run("export values --output net.pt");
    let exported = CModule::load(desk.path("net.pt")).unwrap();
    let output = exported.forward_ts(&[Tensor::from_slice2(&[[1e9 + 0.5]])]).unwrap();
    assert!((output.double_value(&[0, 0]) - 1_700_000_005.0).abs() < 1.0);
}

#[test]
fn long_tails_missing_codes_and_rounding_are_handled_as_in_a_table() {
    let (desk, mut n) = (Desk::new(), normals(1));
    let y = write(&desk, 2000, |row| {
        let (size, heat) = (n(), n());
        let reading = if row % 40 == 1 { -9999.0 } else { 15.0 + 5.0 * heat };
        let price = if row % 50 == 2 { -9999.0 } else { (6.0 + 2.0 * size + 0.5 * heat).exp() };
        (vec![(3.0 * size).exp(), reading, [0.3, 0.1 + 0.2][row % 2]], price)
    });
    assert_eq!(desk.json("train --data d.npz --out run")["examples"]["val"], 196);
    assert_eq!(desk.read_json("run/card.json")["scaling"]["std"][2], 1.0);
    assert!(desk.json("eval run --data d.npz")["eval/loss"].as_f64().unwrap() < 0.01);
    let csv = desk.run("predict run d.npz");
    let errors = column(&csv, 1)
        .into_iter()
        .zip(y)
        .map(|(found, price)| found.parse::<f64>().unwrap() / price - 1.0);
    assert!(errors.filter(|error| error.abs() < 0.15).count() > 1600);
}

#[test]
fn copies_of_a_row_stay_on_one_side() {
    let (desk, mut n) = (Desk::new(), normals(2));
    let rows = Vec::from_iter(
        (0..200).map(|_| (Vec::from_iter((0..12).map(|_| n())), f64::from(n() > 0.0))),
    );
    write(&desk, 1200, |row| rows[row % 200].clone());
    assert!(desk.trained("--data d.npz --val 0.3", "val/accuracy") < 0.65);
}
