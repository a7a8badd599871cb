use gradkiln_inputs::table::{DecimalMark, Encoding, Table, Target, Targets};
use gradkiln_inputs::{Result, TaskKind};
use tempfile::tempdir;

use crate::{assert_refused, write};

pub(crate) fn read(contents: impl AsRef<[u8]>, target: &str) -> Result<Table> {
    let folder = tempdir().unwrap();
    Table::read(write(&folder, "table.csv", contents), &[target])
}

/// The column `y` as numbers.
pub(crate) fn numbers(table: &Table) -> Result<Vec<f64>> {
    let target = Target::find(table, "y", Some(TaskKind::Regress))?;
    let encoding = Encoding::fit(table, &target, target.rows(), &[])?;
    let Targets::Values(values) = encoding.targets(table, target.rows())? else { panic!("labels") };
    let scale = encoding.target_scale().unwrap();
    Ok(values
        .into_iter()
        .map(|value| (scale.restore(value.into()) * 100.0).round() / 100.0)
        .collect())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() -> Result<()> {
    let clean = "café,y\n\"crème, glacée\",1.5\nthé,-2000.25\n";
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let texts = [
        clean,
        &format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        &clean.replace('\n', "\r"),
        &clean.replace('\n', ",\n"),
        &format!("```csv\n{clean}```"),
        &format!("Menu,\n,\n{clean},\n \n"),
        &format!("# Exported: today\n# Rows: 2\n{clean}Total,-1998.75\n"),
        "sep=;\ncafé;y\ncrème, glacée;1,5\nthé;-2.000,25",
        "CAFÉ \t Y\ncrème, glacée\t1.5e0\nCAFÉ\tY\nthé\t-2,000.25",
        "y, cafe\u{301}\n--,\n150%, \"crème, glacée\"\n\"-$2,000.25\", thé",
        "café|y\ncrème, glacée|１.５\nthé|−2\u{a0}000.25",
    ]
    .map(|text| text.as_bytes().to_vec());
    let recoded = [
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
        clean.chars().map(|letter| letter as u8).collect(),
    ];
    for file in texts.into_iter().chain(recoded) {
        let shown = String::from_utf8_lossy(&file);
        let table = read(&file, "y")?;
        assert_eq!([table.cell(0, "café")?, table.cell(1, "café")?], ["crème, glacée", "thé"]);
        assert_eq!(numbers(&table)?, [1.5, -2000.25], "{shown}");
    }
    Ok(())
}

#[test]
fn a_legacy_character_set_is_read_with_a_note() -> Result<()> {
    for (charset, word) in [
        (encoding_rs::UTF_8, "São Paulo"),
        (encoding_rs::WINDOWS_1252, "São Paulo"),
        (encoding_rs::WINDOWS_1252, "Logroño"),
        (encoding_rs::WINDOWS_1252, "Größe in €"),
        (encoding_rs::WINDOWS_1250, "Příliš žluťoučký kůň"),
        (encoding_rs::WINDOWS_1251, "Нижний Новгород"),
        (encoding_rs::SHIFT_JIS, "東京のりんご"),
        (encoding_rs::GBK, "北京市的苹果"),
    ] {
        let text =
            format!("town,y\n{}{}", "plain,0\n".repeat(900), format!("{word},1\n").repeat(5));
        let table = read(charset.encode(&text).0, "y")?;
        assert_eq!(table.cell(900, "town")?, word);
        assert_eq!(table.notes().concat().contains("not UTF-8"), charset != encoding_rs::UTF_8);
    }
    Ok(())
}

#[test]
fn a_long_cell_and_a_cell_with_quotes_of_its_own_are_read_whole() -> Result<()> {
    let long = "é, ".repeat(400) + "end";
    let table = read(format!("a,b,y\n\"{long}\",,1\n\"5 inch,\"nail\",\n\"\",\"\"\"\" ,3"), "y")?;
    let row = |row| ["a", "b", "y"].map(|name| table.cell(row, name).unwrap());
    assert_eq!([0, 1, 2].map(row), [[&long, "", "1"], ["\"5 inch", "nail", ""], ["", "\"", "3"]]);
    Ok(())
}

#[test]
fn rows_know_their_lines() -> Result<()> {
    let table =
        read("Title\r\n\r\na,y\r\n\"two\r\nlines, \"\"quoted\"\"\",1\r\n\r\n\"Bob\" Smith,2", "y")?;
    assert_eq!([0, 1, 2].map(|row| table.line(row)), [Some(4), Some(7), None]);
    assert_eq!(table.cell(0, "a")?, "two\r\nlines, \"quoted\"");
    assert_eq!(table.cell(1, "a")?, "\"Bob\" Smith");
    assert_eq!(table.notes(), ["left out 1 row above the header on line 3"]);
    Ok(())
}

#[test]
fn a_header_cell_may_span_lines() -> Result<()> {
    assert_eq!(read("\"mass\n(g)\";y\n1,5;2", "y")?.cell(0, "mass (g)")?, "1,5");
    Ok(())
}

#[test]
fn a_name_matches_exactly_before_it_matches_loosely() -> Result<()> {
    let table = read("Body Mass,body_mass,Species\n1,2,3", "species")?;
    assert_eq!([table.column("body_mass")?, table.column("SPECIES")?], [1, 2]);
    assert_refused(table.column("bodymass"), "columns 1, 2");
    assert_refused(table.column("speceis"), "did you mean `Species`?");
    Ok(())
}

#[test]
fn a_number_that_reads_two_ways_needs_other_evidence() -> Result<()> {
    let open = read("x;y\n1;1,250\n2;2,500", "y")?;
    assert_refused(numbers(&open), "line 2, column `y`: `1,250` could have a decimal mark");
    assert_eq!(numbers(&open.with_decimal_mark(DecimalMark::Point))?, [1250.0, 2500.0]);
    assert_eq!(numbers(&read("x;y\n0,5;1,250\n2;2,500", "y")?)?, [1.25, 2.5]);
    assert_eq!(numbers(&read("x,y\n1,1.250\n2,2.500", "y")?)?, [1.25, 2.5]);
    assert_refused(numbers(&read("x;y\n1;1.5\n2;2.5\n3;3,5", "y")?), "line 4");
    Ok(())
}

#[test]
fn an_exponent_is_no_group_of_thousands() -> Result<()> {
    assert_eq!(numbers(&read("x;y\n1;1.2e3\n2;2.5E1", "y")?)?, [1200.0, 25.0]);
    assert_eq!(numbers(&read("x;y\n0.5;1,2e3\n1.5;2,5E1", "y")?)?, [1200.0, 25.0]);
    Ok(())
}

#[test]
fn a_raised_lowered_or_circled_digit_is_no_digit() -> Result<()> {
    for cell in ["10²", "10⁴", "10₂", "1①"] {
        assert_refused(numbers(&read(format!("x,y\n1,1\n2,3\n3,{cell}"), "y")?), "not a number");
    }
    Ok(())
}

#[test]
fn advice_is_short_and_cannot_steer_a_terminal() -> Result<()> {
    let names: String = (0..1000).map(|column| format!("\x1b[{column}m,")).collect();
    let table = read(format!("{names}y\n{}1", "1,".repeat(1000)), "y")?;
    let message = table.column("price").unwrap_err().to_string();
    assert!(message.ends_with("`\u{fffd}[7m` and 993 more"), "{message}");
    Ok(())
}

#[test]
fn a_damaged_table_is_refused_with_the_line() {
    for (file, words) in [
        (&b""[..], "is empty"),
        (b"\n\xef\xbb\xbf", "is empty"),
        (b"x,y\n", "no rows"),
        (b"x,y\n1,2\n1,5,2\n", "line 3 has 3 cells"),
        (b"x,y\n1,2\n1,5,\n", "line 3 has 3 cells"),
        (b"x,y\n1,2\n3\n", "line 3 has 1 cell"),
        (b"x,y\n1,\"a\n2,b\n", "line 2 opens a quote"),
        (b"x,y\n1,\"a\n2,\"b\"\n", "line 2 opens a quote"),
        (b"\xef\xbb\xbfx,y\n1,\xff\n", "line 2 is not valid UTF-8"),
        (b"m\0a\0s\0s\0,\0y\0\n\x001\0,\x002\0", "line 1 has zero bytes"),
        (b"x,y\r1,2\r\r3,\"a", "line 4 opens a quote"),
        (b"x,y\n1, \"a\"\"\n", "line 2 opens a quote"),
        (b"PK\x03\x04", "workbook"),
    ] {
        assert_refused(read(file, "y"), words);
    }
    assert_refused(read("x,".repeat(60_000), "y"), "limit of 50000 columns");
}

#[test]
fn a_row_of_missing_numbers_is_kept_and_an_empty_one_keeps_its_number() -> Result<()> {
    let table = read("x,y\n-,---\n1,2\n-,-\n,\n3,4\n,\n", "y")?;
    assert_eq!(Vec::from_iter((0..table.rows()).filter_map(|row| table.line(row))), [3, 4, 6]);
    assert_eq!([0, 1, 2].map(|row| table.row_number(row)), [1, 2, 4].map(Some));
    Ok(())
}

#[test]
fn only_totals_and_true_repeats_of_the_header_are_left_out() -> Result<()> {
    for (file, rows) in [
        ("shop,y\nAldi,5\nLidl,7\nTotal,12", 2),
        ("shop,x,y\nAldi,1,5\nLidl,2,7\nTotal:,,6", 2),
        ("x,y\n1,5\n2,7\nSum,6", 2),
        ("shop,y\nAldi,5\nLidl,7\nTotal,4", 3),
        ("shop,town,y\nAldi,Ulm,5\nLidl,Ulm,7\nTotal,Metz,12", 3),
        ("x,y\n1,2\nx,y\n3,4", 2),
        ("0,1,2\n5,1,0\n0,1,2\n3,4,4", 3),
        ("0,1,y\n5,1,n\n0,1,y\n3,4,y", 3),
    ] {
        assert_eq!(read(file, "y")?.rows(), rows, "{file}");
    }
    Ok(())
}

#[test]
fn a_first_row_of_data_is_no_header_but_numbered_names_are() -> Result<()> {
    for file in
        ["7,0.27,6\n6.3,0.3,5", "39,Male,a\n50,Male,b\n38,Female,a", "ham,Hello\nspam,Win\nham,Bye"]
    {
        assert_refused(read(file, "y"), "line 1 is a row of data");
    }
    for header in ["0,1,2", "2019,2020,2021", "0.5,0.7,y"] {
        assert_eq!(read(format!("{header}\n4,9,1\n3,3,7"), "y")?.rows(), 2);
    }
    assert_eq!(read("country,2019,2020\nPeru,1,2\nChad,3,4", "2020")?.rows(), 2);
    Ok(())
}

#[test]
fn rows_of_any_length_keep_their_cells_when_quotes_are_taken_out() -> Result<()> {
    for length in [1, 65_530, 65_531, 65_532, 70_000] {
        let long = "x".repeat(length);
        let table = read(format!("a,b,y\n{long},é,1\n\"{long}\", é,é\n \"é\",é,é\nb,c,2"), "y")?;
        let row = |row| ["a", "b", "y"].map(|name| table.cell(row, name).unwrap());
        let cells = [[&long, "é", "1"], [&long, "é", "é"], ["é", "é", "é"], ["b", "c", "2"]];
        assert_eq!([0, 1, 2, 3].map(row), cells);
    }
    Ok(())
}

#[test]
fn reading_holds_the_text_once() {
    let folder = tempdir().unwrap();
    let text = format!(
        "a,b,y\n{}",
        "\"a quoted cell, é\",a plain cell of some length,0.25\n".repeat(16_000)
    );
    let path = write(&folder, "table.csv", &text);
    let heap = allocation_counter::measure(|| _ = Table::read(&path, &["y"]).unwrap());
    assert!(heap.bytes_max < 2 * text.len() as u64, "{heap:?}");
    assert!(heap.count_total < 16_000, "{heap:?}");
}

#[test]
fn a_selection_keeps_its_rows_cells_and_lines() -> Result<()> {
    let long = "x".repeat(70_000);
    let table =
        read(format!("a,y\n1,2\n\n{long},3\n\"b \"\"c\"\"\",4\n5,6\n"), "y")?.select(&[2, 1])?;
    let row = |row| {
        Ok::<_, gradkiln_inputs::Error>((
            table.cell(row, "a")?,
            table.cell(row, "y")?,
            table.line(row),
        ))
    };
    assert_eq!([row(0)?, row(1)?], [("b \"c\"", "4", Some(5)), (&long, "3", Some(4))]);
    Ok(())
}
