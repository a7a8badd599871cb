//! Free text as hashed tokens.

use gradkiln_inputs::Result;
use gradkiln_inputs::table::{Layout, Table, Target, TextSlot};

use crate::encodings::{generated, inputs};
use crate::indexed::stored;
use crate::tables::read;

fn reviews() -> Result<Table> {
    generated("review,y", 40, |row| format!("a fine film no {row},{}", row % 2))
}

#[test]
fn tokens_are_words_and_then_pairs_and_then_parts_of_words() -> Result<()> {
    let encoding = stored(&reviews()?, Layout::Indexed)?;
    assert_eq!(encoding.slots().texts, [TextSlot { buckets: 1024, length: 9 }]);
    for (text, tokens) in [
        ("Ｇreat, GREAT fun!", &["great", "fun", "great great", "great fun", "#grea", "#reat"][..]),
        ("很好 ok", &["很", "好", "ok", "很 好", "好 ok"]),
        ("a b c d e f g h", &["a", "b", "c", "d", "e", "f", "g", "h", "a b"]),
        ("N/A", &[]),
    ] {
        let index = |token: &&str| (1 + crc32c::crc32c(token.as_bytes()) % 1023) as f32;
        let mut expected = Vec::from_iter(tokens.iter().map(index));
        expected.resize(9, 0.0);
        let later = read(format!("review,y\n\"{text}\",0"), "y")?;
        assert_eq!(inputs(&encoding, &later)?, [expected], "{text}");
    }
    Ok(())
}

#[test]
fn a_dense_text_has_unit_length() -> Result<()> {
    let table = reviews()?;
    let encoding = stored(&table, Layout::Dense)?;
    assert_eq!(encoding.describe()[1], "256 inputs from 1 free-text column: `review`");
    for row in inputs(&encoding, &table)? {
        assert!((row.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-6);
    }
    Ok(())
}

#[test]
fn several_words_are_text_and_one_is_an_identifier() -> Result<()> {
    let table = generated("name,comment,mail,customer,town,y", 40, |row| {
        let town = ["New York", "San Jose"][row / 20];
        format!(
            "\"Braund{row}, Mr. Owen\",这个很好{row},a.b{row}@c.org,{row}-VHVEG,{town},{}",
            row % 2
        )
    })?;
    let encoding = stored(&table, Layout::Indexed)?;
    assert_eq!(encoding.identifiers(), ["mail", "customer"]);
    assert_eq!(encoding.columns(), ["town", "name", "comment", "y"]);
    assert_eq!(encoding.slots().texts.len(), 2);
    Ok(())
}

#[test]
fn rows_that_differ_only_in_a_text_or_a_date_are_no_duplicates() -> Result<()> {
    let cells: [fn(usize) -> String; 2] =
        [|row| format!("some words {row}"), |row| format!("{}-01-15", 1900 + row)];
    for cell in cells {
        let keys = |different: usize| -> Result<_> {
            let table = generated("x,z,y", 80, |row| {
                format!("{}.5,{},{}", row % different % 40, cell(row % different), row % 2)
            })?;
            Ok(Target::find(&table, "y", None)?.labelled().duplicate_keys.clone())
        };
        assert_eq!(keys(80)?, None);
        let keys = keys(78)?.unwrap();
        assert!(keys[0] == keys[78] && keys[0] != keys[40]);
    }
    Ok(())
}
