//! Money, stated types, and the columns that split or weigh rows.

use gradkiln_inputs::Result;
use gradkiln_inputs::table::{ColumnType, DecimalMark, Layout};

use crate::assert_refused;
use crate::encodings::{generated, inputs};
use crate::indexed::stored;
use crate::tables::read;

#[test]
fn money_is_a_number() -> Result<()> {
    for (cell, value) in [
        ("$1,200.50", 1200.5),
        ("-$5", -5.0),
        ("$-5", -5.0),
        ("$.50", 0.5),
        ("($1,200.00)", -1200.0),
        ("$ (7.25)", -7.25),
        ("1.200,50 €", 1200.5),
        ("12 %", 0.12),
        ("(12%)", -0.12),
        ("USD 12", 12.0),
        ("₹1,20,000", 120_000.0),
        ("Rs.50", 50.0),
        ("R$ 1.200,50", 1200.5),
        ("CHF 1'200", 1200.0),
        ("500円", 500.0),
    ] {
        assert_eq!(
            read(format!("x,y\n\"{cell}\",1"), "y")?.sort_keys("x", &[0])?,
            [value],
            "{cell}"
        );
    }
    for cell in ["--5", "(-5)", "$5€", "1.20.000", "12 34 567", "ABC 12", "(5"] {
        let table = read(format!("x,y\n1,1\n\"{cell}\",1"), "y")?;
        assert_refused(table.sort_keys("x", &[1]), "line 3, column `x`");
    }
    Ok(())
}

#[test]
fn a_column_has_one_currency() -> Result<()> {
    let mixed = read("x,y\n$1,a\nUSD 3,b\n€2,a", "y")?;
    let words = "line 4, column `x`: `€2` is not in the column's currency, $";
    assert_refused(stored(&mixed, Layout::Dense), words);
    let plain = stored(&read("x,y\n1,a\n3,b", "y")?, Layout::Dense)?;
    assert_refused(inputs(&plain, &mixed), words);
    let dollars = stored(&read("x,y\n$1,a\n$3,b", "y")?, Layout::Dense)?;
    assert_eq!(inputs(&dollars, &read("x,y\n4,a", "y")?)?, [[2.0]]);
    assert_refused(inputs(&dollars, &read("x,y\n€4,a", "y")?), "currency");
    Ok(())
}

#[test]
fn a_stated_type_overrides_the_guess() -> Result<()> {
    let table = generated("id,size,word,y", 20, |row| {
        format!("{row},{},w{},{}", row % 3, row % 4, row % 2)
    })?;
    let slots = |name, column_type| -> Result<_> {
        let slots =
            stored(&table.clone().with_column_type(name, column_type)?, Layout::Indexed)?.slots();
        Ok((slots.numbers, slots.categories, slots.texts.len()))
    };
    assert_eq!(slots("id", ColumnType::Number)?, (2, vec![5], 0));
    assert_eq!(slots("size", ColumnType::Category)?, (0, vec![4, 5], 0));
    assert_eq!(slots("word", ColumnType::Text)?, (1, vec![], 1));
    assert_refused(
        slots("word", ColumnType::Number),
        "line 2, column `word`: `w0` is not a number",
    );
    assert_refused(slots("word", ColumnType::Date), "line 2, column `word`: `w0` is not a date");
    assert_refused(slots("y", ColumnType::Text), "can be a number or a category");
    assert_refused(slots("sise", ColumnType::Number), "did you mean `size`?");
    Ok(())
}

#[test]
fn a_stated_number_may_have_a_unit_and_a_mark_in_either_order() -> Result<()> {
    let table = read("x;y\n1,000 mm;a\n3,000mm;b", "y")?;
    for table in [
        table
            .clone()
            .with_decimal_mark(DecimalMark::Comma)
            .with_column_type("x", ColumnType::Number)?,
        table.with_column_type("x", ColumnType::Number)?.with_decimal_mark(DecimalMark::Comma),
    ] {
        let encoding = stored(&table, Layout::Dense)?;
        assert_eq!(inputs(&encoding, &read("x;y\n2,5 mm;a\n4;a", "y")?)?, [[0.5], [2.0]]);
        assert_refused(inputs(&encoding, &read("x;y\n2 cm;a", "y")?), "`2 cm` is not a number");
    }
    Ok(())
}

#[test]
fn groups_are_categories() -> Result<()> {
    let table = read("shop,y\nRome,1\nRome,1\nRome,1\nRome,1\nrome,1\nOslo,1\n,1", "y")?;
    assert_eq!(table.groups("shop", &[0, 4, 5])?, [0, 0, 1]);
    assert_refused(table.groups("shop", &[6]), "line 8, column `shop`: `` is missing");
    Ok(())
}

#[test]
fn a_weight_is_a_finite_number_of_zero_or_more() -> Result<()> {
    let table = read("w,word,y\n0,1,1\n2.5,many,1\n-1,1,1\nNA,1,1\ninf,1,1", "y")?;
    assert_eq!(table.weights("w", &[1, 0])?, [2.5, 0.0]);
    assert_refused(table.weights("w", &[2]), "line 4, column `w`: `-1` is negative");
    assert_refused(table.weights("w", &[3]), "`NA` is missing");
    assert_refused(table.weights("w", &[4]), "`inf` is infinite");
    assert_refused(table.weights("word", &[1]), "`many` is not a number, and a weight");
    assert_refused(table.sort_keys("word", &[1]), "`many` is not a number, and every row");
    Ok(())
}
