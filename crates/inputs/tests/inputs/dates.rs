//! Dates and times as inputs.

use gradkiln_inputs::Result;
use gradkiln_inputs::table::{ColumnType, Encoding, Layout, Table};

use crate::assert_refused;
use crate::encodings::inputs;
use crate::indexed::stored;
use crate::tables::read;

/// 2020-10-15T00:00:00Z.
const MIDNIGHT: f64 = 1_602_720_000.0;

fn column(name: &str, cells: &[&str]) -> Result<Table> {
    let rows = cells.iter().enumerate().map(|(row, cell)| format!("\"{cell}\",{}\n", row % 2));
    read(format!("{name},y\n{}", String::from_iter(rows)), "y")
}

fn fitted(cells: &[&str]) -> Result<Encoding> {
    stored(&column("date", cells)?, Layout::Indexed)
}

fn encode(encoding: &Encoding, cells: &[&str]) -> Result<Vec<Vec<f32>>> {
    inputs(encoding, &column("date", cells)?)
}

#[test]
fn every_spelling_gives_the_same_inputs() -> Result<()> {
    let encoding = fitted(&["2019-01-01 03:00", "2021-06-20 17:00"])?;
    let days = "15-OCT-2020|15-oct-20|15OCT2020|Oct 15, 2020|15.10.2020|15.10.20|10/15/20|15/10/2020|\
        2020年10月15日|2020年10月15日(木)|2020/10/15|2020. 10. 15.|Thurs. Oct 15 2020|2020-10-15Z|\
        Thu 15th October 2020|20201015|44119|2020-10-14 24:00|10/15/2020 12:00 AM";
    let times = "2020-10-15T14:30:00.000Z|20201015T143000|10/15/20 2:30 PM|15.10.2020 14.30|\
        Thu Oct 15 14:30:00 UTC 2020|15OCT2020:14:30:00|2020年10月15日 14時30分|1602772200|\
        Oct 15, 2020 at 2:30pm|1602772200000|44119.604167|Thu, 15 Oct 2020 14:30:00 +0000";
    for (iso, cells) in [
        ("2020-10-15", days),
        ("2020-10-15 14:30", times),
        ("2020-10-01", "2020-10|Oct 2020|10/2020"),
    ] {
        for cell in cells.split('|') {
            assert_eq!(encode(&encoding, &[cell])?, encode(&encoding, &[iso])?, "{cell}");
            let lines = fitted(&[cell, cell, ""])?.describe();
            assert_eq!(lines[1], "1 input from 1 date column: `date`", "{cell}");
        }
    }
    Ok(())
}

#[test]
fn the_inputs_are_a_trend_and_the_cycles_that_training_covers() -> Result<()> {
    // Midway between them is 06:00 on Thursday 1 April 2021.
    let encoding =
        fitted(&["2020-04-01 00:00", "2022-04-01 12:00", "2021-03-31 06:00", "2021-04-02 06:00"])?;
    let (sine, cosine) = (std::f32::consts::TAU * 3.0 / 7.0).sin_cos();
    let expected = [0.0, 1.0, 0.0, sine, cosine, 1.0, 0.0, -1.0];
    let row = &encode(&encoding, &["2021-04-01 06:00"])?[0];
    assert!(
        row.len() == 8 && row.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
        "{row:?}"
    );
    let in_tokyo = &encode(&encoding, &["2021-04-01T06:00+09:00"])?[0];
    assert!(in_tokyo[0] < row[0] && in_tokyo[1..] == row[1..]);

    assert_eq!(fitted(&["2020-10-01", "2020-10-03"])?.width(), 1);
    assert_eq!(fitted(&["2020-10-01", "2020-10-07"])?.width(), 3);
    assert_eq!(fitted(&["2020-01", "2020-12"])?.width(), 3);
    assert_eq!(fitted(&["0:15", "11:30 PM"])?.width(), 3);
    Ok(())
}

#[test]
fn the_whole_column_settles_the_order_and_the_encoding_keeps_it() -> Result<()> {
    for (settling, iso) in [("13/01/2020", "2020-04-03"), ("01/13/2020", "2020-03-04")] {
        let encoding = fitted(&["05/06/2020", settling])?;
        let first =
            |cells: &[&str]| Ok::<_, gradkiln_inputs::Error>(encode(&encoding, cells)?.remove(0));
        assert_eq!(first(&["03/04/2020"])?, first(&[iso])?);
        assert_eq!(first(&["03/04/2020", "25/04/2020"])?, first(&["2020-04-03"])?);
        assert_eq!(first(&["03.04.2020"])?, first(&["2020-04-03"])?);
    }
    assert_refused(
        fitted(&["01/01/2020", "03/04/2020"]),
        "line 3, column `date`: `03/04/2020` could have its day or its month first",
    );
    assert_refused(fitted(&["13/01/2020", "01/13/2020"]), "than `13/01/2020` on line 2: write ISO");
    let unsettled = fitted(&["01/01/2020", "02/02/2020"])?;
    assert_refused(encode(&unsettled, &["03/04/2020"]), "`--as date=category`");

    let short = Vec::from_iter((1..=31).map(|day| format!("20-10-{day:02}")));
    let short = column("date", &Vec::from_iter(short.iter().map(String::as_str)))?;
    assert_eq!(short.sort_keys("date", &[14])?, [MIDNIGHT]);
    Ok(())
}

#[test]
fn an_impossible_date_and_a_word_are_refused() {
    let with = |cell| fitted(&["2021-02-27", "2021-02-28", cell]);
    assert_refused(with("2021-02-29"), "line 4, column `date`: `2021-02-29` is not a day");
    assert_refused(with("soon"), "line 4, column `date`: `soon` is not a date");
    assert_refused(with("2021-02-28 25:00"), "is not a date");
    assert_refused(with("12:00"), "is a time of day among dates");
}

#[test]
fn a_missing_date_is_nan_or_has_a_marker() -> Result<()> {
    let table = column("date", &["2020-10-01", "2020-10-07", ""])?;
    assert_eq!(inputs(&stored(&table, Layout::Dense)?, &table)?[2], [0., 0., 0., 1.]);
    let row = &inputs(&stored(&table, Layout::Indexed)?, &table)?[2];
    assert!(row.len() == 3 && row.iter().all(|value| value.is_nan()));
    Ok(())
}

#[test]
fn numbers_are_dates_only_by_their_name_or_their_type() -> Result<()> {
    let is_date = |table: Table| -> Result<_> {
        Ok(stored(&table, Layout::Dense)?.describe()[1].contains("date column"))
    };
    let seconds = ["1602720000", "1602806400"];
    assert!(is_date(column("eventTime", &seconds)?)?);
    assert!(!is_date(column("revenue", &seconds)?)?);
    assert!(!is_date(column("time", &["44119", "44120"])?)?);
    assert!(is_date(column("t", &seconds)?.with_column_type("t", ColumnType::Date)?)?);
    Ok(())
}

#[test]
fn dates_sort_by_their_instants() -> Result<()> {
    let table =
        column("at", &["2020-10-15T02:00+02:00", "Oct 14, 2020", "2020-10-15 00:00:01.5", ""])?;
    assert_eq!(table.sort_keys("at", &[0, 1, 2])?, [MIDNIGHT, MIDNIGHT - 86_400.0, MIDNIGHT + 1.5]);
    assert_refused(table.sort_keys("at", &[3]), "line 5, column `at`: `` is missing");
    Ok(())
}

#[test]
fn no_mix_of_the_pieces_of_dates_panics_or_gives_an_input_that_is_not_finite() -> Result<()> {
    let encoding = fitted(&["2019-01-01 03:00", "20/06/2021 17:00"])?;
    let pieces = Vec::from_iter(
        "2020-10-15|15/10/20|0|1|12|24|31|99|9999|0000|20201015|Oct|Thu|T|Z|pm|年|時|é|+|-|/|.|:| |(|1e30".split('|'),
    );
    let (mut random, mut accepted) = (crate::Random::new("dates", 0, 0), 0);
    for _ in 0..3000 {
        let cell =
            String::from_iter((0..=random.below(7)).map(|_| pieces[random.below(pieces.len())]));
        if let Ok(rows) = encode(&encoding, &[&cell]) {
            assert!(rows[0].iter().all(|value| value.is_finite()), "{cell}");
            accepted += 1;
        }
    }
    assert!((1..1000).contains(&accepted), "{accepted}");
    Ok(())
}
