use gradkiln_inputs::table::{Encoding, Table, Target, Targets};
use gradkiln_inputs::{Result, TaskKind};

use crate::assert_refused;
use crate::tables::read;

pub(crate) fn fit(table: &Table, rows: &[usize]) -> Result<Encoding> {
    Encoding::fit(table, &Target::find(table, "y", None)?, rows, &[])
}

pub(crate) fn inputs(encoding: &Encoding, table: &Table) -> Result<Vec<Vec<f32>>> {
    let inputs = encoding.inputs(table, &Vec::from_iter(0..table.rows()))?;
    Ok(inputs.outer_iter().map(|row| row.to_vec()).collect())
}

pub(crate) fn generated(header: &str, rows: usize, row: impl Fn(usize) -> String) -> Result<Table> {
    read(format!("{header}\n{}", Vec::from_iter((0..rows).map(row)).join("\n")), "y")
}

#[test]
fn an_encoding_learns_from_the_training_rows_alone_and_survives_json() -> Result<()> {
    let table = read("x,colour,y\n1,red,b\n5,blue,a\nNA,red,a\n9,green,b", "y")?;
    let fitted = fit(&table, &[0, 1, 2])?;
    let json = serde_json::to_string(&fitted).unwrap();
    let encoding: Encoding = serde_json::from_str(&json).unwrap();
    assert_eq!(encoding, fitted);
    let newer = serde_json::from_str::<Encoding>(&json.replace("\"format\":3", "\"format\":4"));
    assert!(newer.unwrap_err().to_string().contains("upgrade"));

    // `x` has mean 3 and deviation 2. Then come its gaps, red and blue.
    let expected = [[-1., 0., 1., 0.], [1., 0., 0., 1.], [0., 1., 1., 0.], [3., 0., 0., 0.]];
    assert_eq!(inputs(&encoding, &table)?, expected);
    assert_eq!(encoding.targets(&table, &[0, 1])?, Targets::Labels(vec![1, 0]));
    assert_eq!(
        encoding.surprises(&table)?,
        ["`colour` has 1 cell unlike any that the model was trained on, such as `green` on line 5"]
    );

    assert_eq!(inputs(&encoding, &read("extra;Colour;X\n?;BLUE;5,0", "x")?)?, [expected[1]]);
    assert_refused(inputs(&encoding, &read("x\n1", "x")?), "no column `colour`");
    let other = read("x,colour,y\n1,red,a\n1,red,\n1,red,c", "y")?;
    assert_eq!(encoding.labelled_rows(&other)?, [0, 2]);
    assert_refused(encoding.targets(&other, &[0, 2]), "line 4, column `y`: `c` is not a class");
    Ok(())
}

#[test]
fn a_cell_that_is_not_finite_is_missing_and_a_word_is_refused() -> Result<()> {
    let with = |cell| read(format!("x,y\n1,a\n5,b\n{cell},a"), "y");
    for cell in ["NaN", "nan", "inf", "-Infinity", "", "#DIV/0!"] {
        let table = with(cell)?;
        assert_eq!(inputs(&fit(&table, &[0, 1, 2])?, &table)?, [[-1., 0.], [1., 0.], [0., 1.]]);
        let table = read(format!("x,y\n1,0.5\n2,{cell}\n3,1.5"), "y")?;
        assert_eq!(Target::find(&table, "y", None)?.rows(), [0, 2]);
    }
    assert_refused(
        fit(&with("about 3")?, &[0, 1, 2]),
        "line 4, column `x`: `about 3` is not a number",
    );
    assert_refused(fit(&with("1e999")?, &[0, 1, 2]), "line 4, column `x`: `1e999` is too large");
    Ok(())
}

#[test]
fn columns_that_could_only_be_memorised_are_left_out() -> Result<()> {
    let table = generated("n,userId,price,name,site,void,y", 30, |row| {
        let (id, price) = (900 + row * 7, row * 1001);
        format!("{row},{id},{price},person {row},here,,{}", row % 2)
    })?;
    assert_eq!(
        fit(&table, &Vec::from_iter(3..30))?.describe(),
        [
            "the target `y` has 2 classes: `0`, `1`",
            "1 input from 1 numeric column: `price`",
            "left out 3 columns with identifiers: `n`, `userId`, `name`",
            "left out 1 column with no values: `void`",
            "left out 1 column with one value: `site`",
        ]
    );
    let target = Target::find(&table, "y", None)?;
    assert_refused(
        Encoding::fit(&table, &target, target.rows(), &["Price"]),
        "no column to learn from",
    );
    assert_refused(
        Encoding::fit(&table, &target, target.rows(), &["prise"]),
        "did you mean `price`?",
    );
    Ok(())
}

#[test]
fn versions_ranges_and_words_that_start_like_a_month_are_no_dates() -> Result<()> {
    for cell in ["1.2.1#", "09:00-1#:00", "1# Marketing 2020", "4#/10/2020", "1# Ma 2020"] {
        let table = generated("x,z,y", 4, |row| {
            format!("{row},{},{}", cell.replace('#', &row.to_string()), row % 2)
        })?;
        let lines = fit(&table, &[0, 1, 2, 3])?.describe();
        assert_eq!(lines[2], "4 inputs from 1 text column: `z`", "{cell}");
    }
    Ok(())
}

#[test]
fn a_vocabulary_is_bounded() -> Result<()> {
    let table = generated("town,y", 600, |row| format!("t{},{}", row % 150, row % 2))?;
    assert_eq!(fit(&table, &Vec::from_iter(0..600))?.width(), 100);
    Ok(())
}

#[test]
fn the_task_is_guessed_from_the_values_unless_it_is_forced() -> Result<()> {
    let target = |cell: fn(usize) -> String, task| {
        Target::find(&generated("x,y", 44, |row| format!("1,{}", cell(row)))?, "y", task)
    };
    let signed = target(|row| (row as i64 % 13 - 2).to_string(), None)?;
    assert_eq!(signed.classes(), Vec::from_iter((-2..=10).map(|class| class.to_string())));
    assert_eq!(
        target(|row| (row % 3).to_string(), Some(TaskKind::Regress))?.task(),
        TaskKind::Regress
    );
    assert_eq!(target(|row| (row * 25).to_string(), None)?.task(), TaskKind::Regress);
    assert_eq!(target(|row| format!("{}.5", row % 3), None)?.task(), TaskKind::Regress);
    assert_eq!(target(|row| ["+", "-", "None"][row % 3].into(), None)?.classes().len(), 3);
    assert_eq!(target(|row| ["a", "A"][row % 2].into(), None)?.classes(), ["A", "a"]);

    let typo = target(|row| if row == 0 { "YES" } else { ["yes", "no"][row % 2] }.into(), None)?;
    assert_eq!((typo.labels()[0], &typo.notes()[0][..]), (1, "read the class `YES` as `yes`"));
    assert_refused(target(|row| format!("name {row}"), None), "44 values in 44 rows");
    assert_refused(target(|_| "same".into(), None), "has 1 class");
    Ok(())
}

#[test]
fn a_regression_target_is_standardised_on_the_training_rows() -> Result<()> {
    let table = read("x,y\n1,3000\n2,5000\n3,8000", "y")?;
    let encoding = fit(&table, &[0, 1])?;
    assert_eq!(encoding.targets(&table, &[0, 1, 2])?, Targets::Values(vec![-1., 1., 4.]));
    assert_eq!(encoding.target_scale().unwrap().restore(0.5), 4500.0);
    Ok(())
}

#[test]
fn a_unit_beside_every_number_is_named_as_the_reason_for_text() -> Result<()> {
    let table = read("x,seat,y\n38.9 mm,1a,a\n,2b,b\n40mm,1a,a", "y")?;
    let lines = fit(&table, &[0, 1, 2])?.describe();
    let notes: Vec<_> = lines.iter().filter(|line| line.contains("unit")).collect();
    assert_eq!(notes, ["`x` is read as text and not numbers, for its unit `mm`"]);
    Ok(())
}

#[test]
fn only_columns_of_numbers_settle_the_decimal_mark_and_a_note_says_so() -> Result<()> {
    let mean = |other: fn(usize) -> &'static str| -> Result<_> {
        let table = generated("x,y", 40, |row| format!("{},{}.500", other(row), 1 + row % 2))?;
        let target = Target::find(&table, "y", Some(TaskKind::Regress))?;
        let encoding = Encoding::fit(&table, &target, target.rows(), &[])?;
        let has_note = encoding.describe().concat().contains("`1.500` on line 2 in `y` as 1500");
        Ok((encoding.target_scale().unwrap().mean, has_note))
    };
    assert_eq!(mean(|row| if row == 7 { "\"1,2\"" } else { ["a", "b"][row % 2] })?, (2.0, false));
    assert_eq!(mean(|row| ["\"1,2\"", "\"3,45\""][row % 2])?, (2000.0, true));
    assert_eq!(mean(|row| if row % 5 == 0 { "open" } else { "\"3,5\"" })?, (2000.0, true));
    Ok(())
}

#[test]
fn a_later_table_that_leaves_the_decimal_mark_open_takes_that_of_training() -> Result<()> {
    let encoding = fit(&read("x\ty\n1.000,0\ta\n3.000,0\tb", "y")?, &[0, 1])?;
    assert_eq!(inputs(&encoding, &read("x\tz\n4.000\t1", "x")?)?, [[2.0]]);
    assert_eq!(inputs(&encoding, &read("x\tz\n4000.0\t1", "x")?)?, [[2.0]]);
    assert_refused(inputs(&encoding, &read("x,z\n4.000,1", "x")?), "state the decimal mark");
    assert_refused(
        inputs(&encoding, &read("x\tversion\n4.000\t2.1", "x")?),
        "state the decimal mark",
    );
    Ok(())
}

#[test]
fn numbers_that_a_word_mostly_stands_in_for_do_not_become_classes_in_silence() -> Result<()> {
    let cell = |row: usize| if row % 5 < 3 { "unknown".into() } else { format!("{row}.5") };
    let table = generated("x,y", 100, |row| format!("{},{}", row % 7, cell(row)))?;
    assert_refused(Target::find(&table, "y", None), "`unknown` on line 2 is not a number");
    let words = ["unknown", "pending", "refused", "later"];
    let cell_or_word = |row| cell(row).replace("unknown", words[row % 4]);
    let table = generated("x,y", 100, |row| format!("{},{}", row % 7, cell_or_word(row)))?;
    assert_refused(Target::find(&table, "y", None), "`unknown` on line 2 is not a number");
    let stars = |row: usize| {
        if row.is_multiple_of(9) { "unknown".into() } else { format!("{}.5", row % 4) }
    };
    let table = generated("x,y", 100, |row| format!("{},{}", row % 7, stars(row)))?;
    assert_refused(Target::find(&table, "y", None), "`unknown` on line 2 is not a number");

    let table = generated("x,y", 100, |row| format!("{},{}", cell(row), row % 2))?;
    let notes = fit(&table, &Vec::from_iter(0..100))?.describe().concat();
    assert!(notes.contains("`x` is read as text and not numbers"), "{notes}");
    Ok(())
}

#[test]
fn an_encoding_of_an_earlier_format_gives_the_same_inputs() -> Result<()> {
    let json = r#"{"format": 2, "features": [
        {"name": "heat", "standardised": {"mean": 1.0, "std": 2.0}, "marks_missing": true, "missing_codes": [-9999.0]},
        {"name": "region", "one_hot": ["EU", "NA"], "marks_missing": false}],
        "target": "y", "target_scale": {"mean": 6.0, "std": 4.0, "floor": 0.0},
        "target_notation": {}, "decimal_marks": {"heat": "point"}, "notes": []}"#;
    let encoding: Encoding = serde_json::from_str(json).unwrap();
    let table = read("region,heat,y\nNA,5,8\nEU,-9999,2", "y")?;
    assert_eq!(inputs(&encoding, &table)?, [[2., 0., 0., 1.], [0., 1., 1., 0.]]);
    assert_eq!(encoding.targets(&table, &[0, 1])?, Targets::Values(vec![0.5, -1.0]));
    Ok(())
}
