//! Tables in other formats than plain CSV. `fixtures/make_tables.py` writes their files.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use gradkiln_inputs::Result;
use gradkiln_inputs::table::{Table, is_table_path};
use tempfile::tempdir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::images::gzip;
use crate::tables::numbers;
use crate::{assert_refused, fixture, write};

pub(crate) fn stored(name: &str) -> Vec<u8> {
    std::fs::read(fixture("tables").join(name)).unwrap()
}

fn read_stored(name: &str, expected: &[&str]) -> Result<Table> {
    Table::read(fixture("tables").join(name), expected)
}

fn read(name: &str, contents: impl AsRef<[u8]>) -> Result<Table> {
    let folder = tempdir().unwrap();
    Table::read(write(&folder, name, contents), &["y"])
}

fn column<'a>(table: &'a Table, name: &str) -> Vec<&'a str> {
    (0..table.rows()).map(|row| table.cell(row, name).unwrap()).collect()
}

fn lines(table: &Table) -> Vec<usize> {
    (0..table.rows()).filter_map(|row| table.line(row)).collect()
}

/// A workbook whose one sheet has these `<row>` elements.
pub(crate) fn workbook(rows: &[u8]) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(stored("same.xlsx"))).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for name in ["_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"] {
        let mut part = Vec::new();
        old.by_name(name).unwrap().read_to_end(&mut part).unwrap();
        new.start_file(name, options).unwrap();
        new.write_all(&part).unwrap();
    }
    new.start_file("xl/worksheets/sheet1.xml", options).unwrap();
    new.write_all(&[b"<worksheet><sheetData>", rows, b"</sheetData></worksheet>"].concat())
        .unwrap();
    new.finish().unwrap().into_inner()
}

#[test]
fn every_format_gives_the_cells_of_the_csv_file() -> Result<()> {
    let (csv, text) = (read_stored("same.csv", &["y"])?, stored("same.csv"));
    assert_eq!(column(&csv, "seen")[..2], ["2024-03-01 00:00:00", "2024-03-01 14:30:00"]);
    let json = String::from_utf8(stored("same.jsonl")).unwrap();
    let parquet = ["none", "snappy", "gzip", "lz4", "zstd", "int96"];
    let names = parquet.map(|variant| format!("same-{variant}.parquet"));
    let names = names.iter().map(String::as_str).chain(["same.tsv.gz", "same.jsonl", "same.xlsx"]);
    for (name, bytes) in names.map(|name| (name, stored(name))).chain([
        ("members.csv.gz", [gzip(&text[..9]), gzip(&text[9..])].concat()),
        ("SAME.NDJSON.GZ", gzip(&stored("same.jsonl"))),
        ("pasted.jsonl", format!("{}```", json.replace('\n', "\r")).into()),
        ("misnamed.csv", stored("same.xlsx")),
        ("part-0", stored("same-snappy.parquet")),
    ]) {
        let table = read(name, bytes)?;
        assert_eq!((table.names(), table.notes()), (csv.names(), csv.notes()), "{name}");
        for each in csv.names() {
            assert_eq!(column(&table, each), column(&csv, each), "{name}");
        }
        assert_eq!(table.row_number(3), Some(4), "{name}");
    }
    Ok(())
}

#[test]
fn parquet_values_are_spelled_exactly() -> Result<()> {
    let table = read_stored("types.parquet", &[])?;
    for (name, cells) in [
        ("f32", ["0.1", "", "3.0"]),
        ("f16", ["0.5", "inf", "-2.0"]),
        ("u32", ["4294967295", "0", ""]),
        ("u64", ["18446744073709551615", "0", ""]),
        ("bool", ["true", "false", ""]),
        ("decimal", ["12345678901234567890.12", "-0.05", ""]),
        ("date", ["2024-03-01", "0001-01-01", ""]),
        ("nanoseconds", ["2024-03-01 14:30:00.000000001", "1969-12-31 23:59:59", ""]),
        ("zoned", ["2024-03-01 14:30:00", "", ""]),
        ("time", ["14:30:00", "00:00:01.5", ""]),
        ("bytes", ["text", "ff00", ""]),
        ("uuid", ["00000000-0000-0000-0000-000000000001", "", ""]),
        ("nothing", ["", "", ""]),
        ("owner.age", ["7", "", ""]),
        ("tags", [r#"["a",null,"b\""]"#, "[]", ""]),
    ] {
        assert_eq!(column(&table, name), cells, "{name}");
    }
    assert_eq!(column(&read_stored("indexed.parquet", &[])?, "__index_level_0__"), ["7", "2", "9"]);
    Ok(())
}

#[test]
fn parquet_rows_stay_together_across_batches() -> Result<()> {
    let table = read_stored("long.parquet", &[])?;
    let list = |n: usize| format!("[{}]", vec![n.to_string(); n % 3].join(","));
    assert_eq!(column(&table, "x"), Vec::from_iter((0..700).map(|n| n.to_string())));
    assert_eq!(column(&table, "list"), Vec::from_iter((0..700).map(list)));
    Ok(())
}

#[test]
fn json_keys_may_move_nest_and_come_late() -> Result<()> {
    let text = [
        "\u{feff}{\"y\": 123456789012345678901234567890, \"note\": \"\\\"NaN\\\\\", \"x\": NaN}",
        "",
        r#"{"x": -Infinity, "y": true, "owner": {"pet": {"name": "Ré\u006dy\n2"}}}"#,
        r#"{"tags": [1, {"a": "b"}], "y": null}"#,
    ];
    let table = read("a.jsonl", text.join("\r\n"))?;
    assert_eq!(table.names(), ["y", "note", "x", "owner.pet.name", "tags"]);
    assert_eq!(column(&table, "y"), ["123456789012345678901234567890", "true", ""]);
    assert_eq!(column(&table, "note"), ["\"NaN\\", "", ""]);
    assert_eq!(column(&table, "x"), ["", "-inf", ""]);
    assert_eq!(column(&table, "owner.pet.name"), ["", "Rémy\n2", ""]);
    assert_eq!(column(&table, "tags"), ["", "", r#"[1, {"a": "b"}]"#]);
    assert_eq!(lines(&table), [1, 3, 4]);
    Ok(())
}

#[test]
fn a_typed_number_has_a_decimal_point_whatever_the_text_beside_it() -> Result<()> {
    for other in ["1", "\"0,5\"", "\"1.000.000\""] {
        let text = format!("{{\"y\": 1.250, \"x\": {other}}}\n{{\"y\": 2.500, \"x\": 2}}");
        assert_eq!(numbers(&read("a.jsonl", text)?)?, [1.25, 2.5], "{other}");
    }
    Ok(())
}

#[test]
fn a_sheet_is_read_as_its_csv_export_would_be() -> Result<()> {
    let table = read_stored("report.xlsx", &["y"])?;
    assert_eq!(table.names(), ["column 1", "shop", "open", "hours", "y"]);
    assert_eq!(column(&table, "open"), ["true", "false", "true"]);
    assert_eq!(column(&table, "hours"), ["08:30:00", "30:00:00", ""]);
    assert_eq!(column(&table, "y"), ["5", "", "lots"]);
    assert_eq!(lines(&table), [4, 6, 8]);
    let notes = [
        "read the sheet `Sales`, and left out `Prices`, `Key`",
        "left out 1 row above the header on row 3",
        "left out the totals on row 9",
        "left out the repeated header on row 7",
    ];
    assert_eq!(table.notes(), notes);
    assert_refused(numbers(&table), "row 8");
    assert_eq!(read_stored("report.xlsx", &["absent"])?.names(), ["item", "price"]);
    Ok(())
}

#[test]
fn given_names_serve_a_sheet_but_not_a_file_with_its_own() -> Result<()> {
    let folder = tempdir().unwrap();
    let row = |x| format!("<row><c><v>{x}</v></c><c><v>2.5</v></c></row>");
    let sheet = workbook([7, 3].map(row).concat().as_bytes());
    let path = write(&folder, "a.xlsx", sheet);
    assert_refused(Table::read(&path, &["y"]), "row 1 is a row of data");
    assert_eq!(column(&Table::read_with_names(&path, &["x", "y"])?, "y"), ["2.5", "2.5"]);

    let table = Table::read_with_names(write(&folder, "a.jsonl", r#"{"a":1,"b":2}"#), &["x", "y"])?;
    assert_eq!(table.names(), ["a", "b"]);
    assert_eq!(table.notes(), ["ignored `--columns`, as the file names its own columns"]);
    Ok(())
}

#[test]
fn a_damaged_or_foreign_file_is_refused_with_the_cause() {
    let cut = |name| stored(name)[..100].to_vec();
    let mut altered = workbook(b"<row><c><v>12345</v></c></row>");
    let digit = altered.windows(5).position(|bytes| bytes == b"12345").unwrap();
    altered[digit] = b'9';
    // The first dictionary's length, from 3 to 2³¹ - 1.
    let mut swollen = stored("same-none.parquet");
    let length = swollen.windows(3).position(|bytes| bytes == b"\x4c\x15\x06").unwrap() + 2;
    swollen.splice(length..=length, *b"\xfe\xff\xff\xff\x0f");
    swollen.drain(length + 10..length + 14);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("a.csv", SimpleFileOptions::default()).unwrap();
    for (name, bytes, words) in [
        ("a.csv.gz", cut("same.tsv.gz"), "gzip data is truncated or damaged"),
        ("a.parquet", cut("same-none.parquet"), "truncated or damaged, or not Parquet"),
        ("a.parquet", stored("nested.parquet"), "`grid` has lists within lists"),
        ("a.parquet", stored("same-brotli.parquet"), "`count` is compressed with Brotli"),
        ("a.parquet", swollen, "rows 1 to 4, column `count`: the data is damaged"),
        ("a.parquet", Vec::new(), "is empty"),
        ("a.xlsx", cut("same.xlsx"), "truncated or damaged"),
        ("a.xlsx", altered, "truncated or damaged"),
        ("a.xlsx", workbook(b""), "the workbook is empty"),
        ("a.xlsx", workbook(br#"<c r="B2"><v>1</v></c><c r="A1"><v>1</v></c>"#), "near row 2"),
        ("a.xls", b"\xd0\xcf\x11\xe0".into(), "an old Excel workbook"),
        ("a.zip", archive.finish().unwrap().into_inner(), "this is a zip archive"),
        ("a.json", br#"[{"y": 1}]"#.into(), "line 1 starts a JSON array"),
        ("a.jsonl", b"{\n\"y\": 1\n}".into(), "line 1 is not a whole JSON object"),
        ("a.jsonl", b"{\"y\": 1}\n{\"y\": }".into(), "line 2 is not valid JSON: expected value"),
        ("a.jsonl", br#"{"y": 1, "y": 2}"#.into(), "line 1 has the key `y` twice"),
        ("a.jsonl", br#"{"y": "\ud800"}"#.into(), "line 1, column `y`"),
        ("a.jsonl", (r#"{"y":"#.repeat(999) + "1" + &"}".repeat(999)).into(), "limit of 500 bytes"),
    ] {
        assert_refused(read(name, bytes), words);
    }
}

#[test]
fn a_small_file_that_spans_too_many_cells_is_refused() {
    let rows = r#"<row><c r="XFD1"><v>1</v></c></row>"#.to_owned()
        + &"<row><c><v>1</v></c></row>".repeat(16_000);
    assert_refused(read("a.xlsx", workbook(rows.as_bytes())), "limit of 250000000 cells");

    let keys = Vec::from_iter((0..40_000).map(|key| format!("\"{key}\":1"))).join(",");
    let text = format!("{{{keys}}}\n{}", "{\"0\":1}\n".repeat(30_000));
    assert_refused(read("a.jsonl", text), "limit of 1000000000 cells");
}

#[test]
fn a_table_is_known_by_its_extension() {
    for name in ["a.csv", "a.PSV", "a.tab", "b/a.TSV.GZ", "a.ndjson", "a.snappy.parquet", "a.Xlsx"]
    {
        assert!(is_table_path(Path::new(name)), "{name}");
    }
    for name in ["csv", "a.gz", "a.txt.gz", "a.json", "a.npz", "a.csv/b"] {
        assert!(!is_table_path(Path::new(name)), "{name}");
    }
}
