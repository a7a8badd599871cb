use std::collections::HashSet;

use gradkiln_backend::Random;
use gradkiln_data::table::{Encoding, Table, Target};
use gradkiln_data::{Dataset, Draw, Error, Result, inputs};

use crate::{assert_refused, write};

fn generated(header: &str, rows: usize, row: impl Fn(usize) -> String) -> Result<Table> {
    let text = format!("{header}\n{}", Vec::from_iter((0..rows).map(row)).join("\n"));
    let folder = tempfile::tempdir().unwrap();
    Ok(Table::read(write(&folder, "table.csv", text), &["y"])?)
}

#[test]
fn a_table_becomes_tensors_and_its_encoding_is_stored_as_the_plain_one() -> Result<()> {
    let table = generated("x,z,y", 3, |row| ["1,a,3000", "5,b,5000", "9,a,8000"][row].into())?;
    let encoding = Encoding::fit(&table, &Target::find(&table, "y", None)?, &[0, 1], &[])?;
    let (inputs, targets) = encoding.dataset(&table, &[2, 1])?.batch(&[0, 1], Draw::default())?;
    assert_eq!(Vec::<Vec<f32>>::try_from(inputs)?, [[3., 1., 0.], [1., 0., 1.]]);
    assert_eq!(Vec::<Vec<f32>>::try_from(targets)?, [[4.], [1.]]);
    assert_eq!(serde_json::to_value(&encoding).unwrap(), serde_json::to_value(&*encoding).unwrap());

    let later = generated("x,z,y", 2, |_| "some,a,1".into())?;
    assert_refused(encoding.inputs(&later, &[0]), "line 2, column `x`");
    assert!(matches!(later.column("w"), Err(inputs::Error::MissingColumn { .. })));
    assert!(matches!(Table::read("absent.csv", &[]), Err(inputs::Error::Read { .. })));
    Ok(())
}

#[test]
fn a_table_that_is_too_short_to_split_is_named() -> Result<()> {
    let table = generated("x,y", 2, |row| ["1,a", "2,b"][row].into())?;
    assert_refused(
        Target::find(&table, "y", None)?.split(0.2, 0),
        "table.csv: 2 examples are too few",
    );
    Ok(())
}

#[test]
fn a_split_is_stratified_over_the_rows_that_have_a_target() -> Result<()> {
    let table = generated("x,y", 30, |row| format!("{row},{}", ["", "a", "b"][row % 3]))?;
    let split = Target::find(&table, "y", None)?.split(0.2, 0)?;
    let counts =
        |rows: &[usize]| [0, 1, 2].map(|kind| rows.iter().filter(|&row| row % 3 == kind).count());
    assert_eq!([counts(&split.train), counts(&split.val)], [[0, 8, 8], [0, 2, 2]]);
    Ok(())
}

#[test]
fn duplicates_stay_on_one_side_but_rows_that_are_equal_by_chance_need_not() -> Result<()> {
    let shared = |row: &dyn Fn(usize) -> String| {
        let table = generated("a,b,y", 600, |at| format!("{},{}", row(at % 100), at % 2))?;
        let split = Target::find(&table, "y", None)?.split(0.2, 0)?;
        assert_eq!(split.val.len(), 120);
        let trained: HashSet<_> = split.train.iter().map(|at| at % 100).collect();
        Ok::<_, Error>(split.val.iter().filter(|&at| trained.contains(&(at % 100))).count())
    };
    assert_eq!(shared(&|row| format!("{},1", Random::new(0, "x", 0, row as u64).uniform()))?, 0);
    assert_eq!(shared(&|row| format!("text {row},{}", row * row % 17))?, 0);
    assert!(shared(&|row| format!("shop {},day {}", row / 10, row % 10))? > 100);
    Ok(())
}
