//! The layout for networks with embeddings, and tables with several targets.

use gradkiln_inputs::ndarray::array;
use gradkiln_inputs::table::{Encoding, Layout, Slots, Table, Target};
use gradkiln_inputs::{Result, TaskKind};

use crate::assert_refused;
use crate::encodings::{generated, inputs};
use crate::tables::read;

/// Fits all rows, and gives the encoding as it comes back from JSON.
pub(crate) fn stored(table: &Table, layout: Layout) -> Result<Encoding> {
    let targets = Target::find_all(table, &["y"], None, &[])?;
    let fitted = Encoding::fit_targets(table, &targets, targets[0].rows(), &[], layout)?;
    let stored: Encoding = serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
    assert_eq!(stored, fitted);
    Ok(stored)
}

#[test]
fn a_row_has_its_numbers_and_then_its_indices() -> Result<()> {
    let table =
        read("colour,x,open,z,y\nred,1,yes,0,a\nblue,5,no,2,b\nred,,no,0,a\n,,no,2,b", "y")?;
    let encoding = stored(&table, Layout::Indexed)?;
    assert_eq!(encoding.slots(), Slots { numbers: 2, categories: vec![4, 3], texts: vec![] });
    assert_eq!(encoding.sources(), [("x", 0..1), ("z", 1..2), ("colour", 2..3), ("open", 3..4)]);
    let rows = inputs(&encoding, &table)?;
    assert_eq!(rows[..2], [[-1., -1., 1., 2.], [1., 1., 2., 1.]]);
    assert!(rows[3][0].is_nan());
    assert_eq!(rows[3][1..], [1., 3., 1.]);

    // Training had no gaps in `z` or `open`, so a model has learnt nothing for them.
    let later = read("colour,x,open,z\ngreen,3,,", "x")?;
    assert_eq!(inputs(&encoding, &later)?, [[0.; 4]]);
    assert_eq!(encoding.surprises(&later)?.len(), 3);
    assert_eq!(stored(&table, Layout::Dense)?.slots(), Slots { numbers: 8, ..Slots::default() });
    Ok(())
}

#[test]
fn values_that_repeat_are_a_category_however_many_they_are() -> Result<()> {
    let table = generated("user_id,tag,uuid,y", 15_000, |row| {
        // 8,000 rows share 10 tags, and each of the others has its own.
        let tag = if row < 8000 { row % 10 } else { row };
        format!("{},t{tag},{row:x}-k,{}", 100 + row % 5000, row % 2)
    })?;
    let encoding = stored(&table, Layout::Indexed)?;
    assert_eq!(encoding.slots().categories, [5001, 11]);
    assert_eq!(encoding.identifiers(), ["uuid"]);
    assert_eq!(encoding.inputs(&table, &[0, 9000])?.column(1), array![1., 0.]);
    assert_eq!(
        encoding.surprises(&table)?,
        [
            "`tag` has 7000 cells whose value was rare or absent in training, such as `t8000` on line 8002"
        ]
    );
    Ok(())
}

#[test]
fn only_a_name_makes_codes_of_whole_numbers() -> Result<()> {
    for (name, numbers) in
        [("zip", 0), ("StoreID", 0), ("area code", 0), ("paid", 1), ("week_no", 1)]
    {
        let table =
            generated(&format!("{name},y"), 60, |row| format!("{},{}", 10 + row % 12, row % 5))?;
        assert_eq!(stored(&table, Layout::Indexed)?.slots().numbers, numbers, "{name}");
    }
    Ok(())
}

#[test]
fn the_first_bad_cell_of_a_long_table_is_the_one_named() -> Result<()> {
    let table = |is_bad: fn(usize, usize) -> bool| {
        generated("a,b,y", 5000, |row| {
            let cell =
                |column| if is_bad(row, column) { "oops".into() } else { (row % 9).to_string() };
            format!("{},{},{}", cell(0), cell(1), row % 2)
        })
    };
    let encoding = stored(&table(|_, _| false)?, Layout::Indexed)?;
    let later = table(|row, column| row >= [3000, 1020][column])?;
    assert_refused(inputs(&encoding, &later), "line 1022, column `b`");
    Ok(())
}

#[test]
fn several_targets_share_their_rows_and_are_no_inputs() -> Result<()> {
    let text = "x,kind,y\n1,a,0.5\n2,b,\n3,,9.5\n4,b,2.5\n7,c,";
    let table = read(text, "y")?;
    let targets = Target::find_all(&table, &["kind", "y"], None, &[])?;
    assert_eq!([targets[0].rows(), targets[1].rows()], [[0, 3], [0, 3]]);
    assert_eq!((targets[0].labels(), targets[0].classes().len()), (&[0, 1][..], 2));
    assert!(targets[0].notes()[0].starts_with("left out 3 rows with a target missing"));

    let fitted = Encoding::fit_targets(&table, &targets, &[0, 3], &[], Layout::Indexed)?;
    let encoding: Encoding =
        serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
    assert_eq!(encoding.columns(), ["x", "kind", "y"]);
    assert_eq!(encoding.labelled_rows(&table)?, [0, 3]);
    assert_eq!(encoding.target_matrix(&table, &[0, 3])?, array![[0., -1.], [1., 1.]]);
    assert_eq!(encoding.target_columns()[1].scale().unwrap().mean, 1.5);
    assert_refused(Target::find_all(&table, &["y", "Y"], None, &[]), "`Y` is given twice");
    Ok(())
}

#[test]
fn a_count_beside_a_regressed_target_is_regressed() -> Result<()> {
    let table = generated("x,count,flag,y", 40, |row| {
        format!("{},{},{},{row}.5", row % 7, row % 4, row % 2)
    })?;
    let tasks = |names: &[&str]| -> Result<Vec<_>> {
        Ok(Target::find_all(&table, names, None, &[])?.iter().map(Target::task).collect())
    };
    let (classify, regress) = (TaskKind::Classify, TaskKind::Regress);
    assert_eq!(tasks(&["count", "flag", "y"])?, [regress, classify, regress]);
    assert_eq!(tasks(&["count", "flag"])?, [classify, classify]);
    Ok(())
}

#[test]
fn a_long_table_is_sampled_only_where_a_sample_misses_nothing() -> Result<()> {
    let table = generated("cycle,spike,gap,y", 200_000, |row| {
        let gap = if row == 7 { "" } else { ["1", "3"][row % 2] };
        format!("{},{},{gap},{}", 1 + row % 2 * 2, u8::from(row == 7), row % 3)
    })?;
    let rows = stored(&table, Layout::Indexed)?.inputs(&table, &[0, 7])?;
    assert!((rows[[0, 0]] + 1.0).abs() < 0.02, "{rows}");
    assert!((rows[[0, 1]] + 199_999_f32.sqrt().recip()).abs() < 1e-7, "{rows}");
    assert!(rows[[1, 2]].is_nan());
    Ok(())
}
