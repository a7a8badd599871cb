//! What is guessed about a table's columns and its target.

use gradkiln_inputs::table::{Encoding, Table, Target};
use gradkiln_inputs::{Result, TaskKind};

use crate::encodings::{fit, generated, inputs};
use crate::tables::read;
use crate::{Random, assert_refused};

/// Nearly a standard normal number.
fn noise(row: usize, column: u64) -> f64 {
    let mut random = Random::new("noise", column, row as u64);
    (0..12).map(|_| random.uniform()).sum::<f64>() - 6.0
}

fn fit_all(table: &Table) -> Result<Encoding> {
    fit(table, Target::find(table, "y", None)?.rows())
}

#[test]
fn a_word_for_a_missing_cell_is_a_class_only_beside_similar_words() -> Result<()> {
    let classes = |cell: &dyn Fn(usize) -> &'static str| {
        let table = generated("x,y", 90, |row| format!("{row},{}", cell(row)))?;
        Ok::<_, gradkiln_inputs::Error>(Target::find(&table, "y", None)?.classes().join(" "))
    };
    assert_eq!(classes(&|row| ["Na", "Cl", "K"][row % 3])?, "Cl K Na");
    assert_eq!(classes(&|row| ["NA", "EMEA", "APAC"][row % 3])?, "APAC EMEA NA");
    assert_eq!(classes(&|row| ["NA", "1", "2"][row % 3])?, "1 2");
    assert_eq!(classes(&|row| ["NA", "YES", "NO"][row % 3])?, "NO YES");
    assert_eq!(
        classes(&|row| if row < 4 { "NA" } else { ["MALE", "FEMALE"][row % 2] })?,
        "FEMALE MALE"
    );
    Ok(())
}

#[test]
fn an_index_is_left_out_with_gaps_and_restarts_and_an_hour_is_not() -> Result<()> {
    for name in ["", "Unnamed: 0", "index"] {
        for index in [|row| row * 3 + row % 2, |row| row % 100] {
            let index: fn(usize) -> usize = index;
            let table = generated(&format!("{name},hour,y"), 300, |row| {
                format!("{},{},{}", index(row), row % 24, row / 100)
            })?;
            assert_eq!(fit_all(&table)?.columns(), ["hour", "y"], "`{name}`");
        }
    }
    Ok(())
}

#[test]
fn booleans_are_the_same_however_they_are_spelled() -> Result<()> {
    let spellings =
        [["False", "True"], ["0", "1"], ["no", "yes"], ["0.0", "1.0"], ["FALSE", "TRUE"]];
    let table = |words: [&str; 2]| {
        generated("x,y", 6, |row| format!("{},{}", words[row % 2], words[row / 3]))
    };
    for trained in spellings {
        let (first, rows) = (table(trained)?, [0, 1, 2, 3, 4, 5]);
        let encoding = fit_all(&first)?;
        for later in spellings {
            assert_eq!(inputs(&encoding, &table(later)?)?, inputs(&encoding, &first)?);
            assert_eq!(encoding.targets(&table(later)?, &rows)?, encoding.targets(&first, &rows)?);
        }
    }
    let mixed = generated("x,y", 8, |row| format!("{},{}", spellings[row / 4][row % 2], row % 2))?;
    assert_eq!(fit_all(&mixed)?.width(), 2);
    Ok(())
}

#[test]
fn rounding_is_no_variation_but_small_numbers_and_small_steps_are() -> Result<()> {
    for (values, is_constant) in [
        ([0.3, 0.1 + 0.2], true),
        ([0.3, 0.3_f32.into()], true),
        ([0.0, 0.1 + 0.2 - 0.3], true),
        ([1.6e-19, 3.2e-19], false),
        ([1.7e15, 1.7e15 + 1.0], false),
    ] {
        let table = generated("x,z,y", 8, |row| {
            format!("{:e},{},{}", values[row % 2], noise(row, 0), row % 2)
        })?;
        assert_eq!(fit_all(&table)?.width(), if is_constant { 1 } else { 2 }, "{values:?}");
    }
    Ok(())
}

#[test]
fn no_split_changes_what_a_column_is() -> Result<()> {
    let count = |row: usize| if matches!(row, 5 | 6) { "3+".into() } else { (row % 3).to_string() };
    let table = generated("children,z,y", 40, |row| {
        format!("{},{},{}", count(row), noise(row, 0), count(row))
    })?;
    let target = Target::find(&table, "y", None)?;
    assert_eq!(target.classes(), ["0", "1", "2", "3+"]);
    for start in 0..16 {
        let (train, val): (Vec<_>, Vec<_>) =
            (0..40).partition(|row| (start..start + 24).contains(row));
        let encoding = Encoding::fit(&table, &target, &train, &[])?;
        encoding.inputs(&table, &val)?;
        encoding.targets(&table, &val)?;
        assert!(encoding.describe().concat().contains("1 text column: `children`"));
    }
    Ok(())
}

#[test]
fn a_code_for_a_missing_number_reads_as_an_empty_cell_does() -> Result<()> {
    let with = |gap: &str| {
        generated("x,y", 60, |row| {
            let cell = |column| {
                if row % 20 == column as usize {
                    gap.into()
                } else {
                    noise(row, column).to_string()
                }
            };
            format!("{},{}", cell(0), cell(1))
        })
    };
    let (clean, expected) = (with("")?, fit_all(&with("")?)?);
    for code in ["-9999", "-999.9", "-99", "99999", "-32768", "1e20"] {
        let (table, encoding) = (with(code)?, fit_all(&with(code)?)?);
        assert_eq!(inputs(&encoding, &table)?, inputs(&expected, &clean)?, "{code}");
        assert_eq!(encoding.labelled_rows(&table)?, expected.labelled_rows(&clean)?);
    }
    let prices = read("x,y\n199,a\n999,b\n499,a", "y")?;
    assert_eq!(fit_all(&prices)?.width(), 1);
    Ok(())
}

#[test]
fn only_a_long_tail_is_compressed_and_it_is_restored_whole() -> Result<()> {
    for (spread, is_long) in [(0.3, false), (2.2, true)] {
        let table = generated("x,y", 500, |row| {
            format!("{},{}", noise(row, 0), (spread * noise(row, 1)).exp())
        })?;
        let scale = fit_all(&table)?.target_scale().unwrap();
        assert_eq!(scale.compression.is_some(), is_long);
        assert!((scale.restore(scale.apply(1234.5)) - 1234.5).abs() < 1e-9);
        assert_eq!(scale.restore(-50.0), 0.0);
    }
    Ok(())
}

#[test]
fn the_inputs_tell_many_classes_from_a_quantity() -> Result<()> {
    let task = |row: &dyn Fn(usize) -> (String, usize)| {
        let table = generated("a,b,c,y", 1500, |at| format!("{},{}", row(at).0, row(at).1))?;
        Ok::<_, gradkiln_inputs::Error>(Target::find(&table, "y", None)?.task())
    };
    let numbers = |of: &dyn Fn(u64) -> f64| format!("{},{},{}", of(0), of(1), of(2));
    let random = |row| numbers(&|column| noise(row, column));
    let clusters =
        |row: usize| numbers(&|column| 3.0 * noise(row % 30, column + 9) + noise(row, column));
    assert_eq!(task(&|row| (clusters(row), row % 30))?, TaskKind::Classify);
    assert_eq!(task(&|row| (format!("kind {},0,0", row % 30), row % 30 + 1))?, TaskKind::Classify);

    let count = |size: f64| (15.0 + 5.0 * size).max(0.0) as usize;
    assert_eq!(
        task(&|row| (random(row), count(noise(row, 0) + noise(row, 5))))?,
        TaskKind::Regress
    );
    assert_eq!(task(&|row| (random(row), count(noise(row, 0).powi(2))))?, TaskKind::Regress);
    assert_eq!(task(&|row| (random(row), count(noise(row, 5))))?, TaskKind::Regress);

    assert_refused(task(&|row| (random(row), row % 30)), "`--task classify` or");
    assert_refused(task(&|row| (clusters(row), 100 + row % 30 * 50)), "`--task classify` or");
    Ok(())
}
