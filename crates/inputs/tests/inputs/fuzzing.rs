//! Seeded mutations of small valid files. `GRADKILN_FUZZ_CASES` sets how many each reader gets.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use gradkiln_inputs::images::{ImageSplits, read_cifar, read_idx};
use gradkiln_inputs::npz::{self, Archive};
use gradkiln_inputs::table::{Encoding, Table, Target, Targets};
use gradkiln_inputs::{Error, Result};
use tempfile::{TempDir, tempdir};

use crate::formats::{stored, workbook};
use crate::images::{cifar_record, gzip, idx};
use crate::npz::{archive_of, npy};
use crate::{Random, fixture};

/// No file here has more than a few KiB.
const MAX_HEAP_BYTES: u64 = 2 << 20;
/// A Parquet page is unpacked into the size that it states, which has 31 bits.
const MAX_PARQUET_HEAP_BYTES: u64 = MAX_HEAP_BYTES + (1 << 31);
const MAX_MESSAGE_BYTES: usize = 1000;

const EDGES: [&[u8]; 6] = [b"\0", b"\x01", b"\xff", b"\0\0\0\0", b"\x7f\xff\xff\xff", &[0xff; 8]];

/// Makes the file anew, as ext4 waits for the disk whenever one is overwritten.
fn write(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    _ = std::fs::remove_file(folder.path().join(name));
    crate::write(folder, name, contents)
}

/// From one to four changes, which put in `words` among other things.
fn mutated(valid: &[u8], words: &[&str], random: &mut Random) -> Vec<u8> {
    let mut bytes = valid.to_vec();
    for _ in 0..=random.below(4) {
        // Half of the changes fall near the start, where headers are.
        let reach = [bytes.len(), bytes.len().min(24)][random.below(2)];
        let start = random.below(reach + 1);
        let rest = &bytes[start..];
        let span = &rest[..random.below(rest.len().min(12) + 1)];
        let (edge, word) = (EDGES[random.below(EDGES.len())], words[random.below(words.len())]);
        let (removed, new) = match random.below(12) {
            0 => (rest.len(), Vec::new()),
            1 => (span.len(), Vec::new()),
            2 => (0, span.repeat(1 + random.below(40))),
            3 | 4 => (1, vec![rest.first().unwrap_or(&0) ^ (1 << random.below(8))]),
            5 => (1, vec![random.below(256) as u8]),
            6 => (edge.len(), edge.into()),
            7 | 8 => (word.len(), word.into()),
            9 => (span.len(), word.into()),
            _ => (0, word.into()),
        };
        bytes.splice(start..bytes.len().min(start + removed), new);
    }
    bytes
}

/// Holds `read` to this: no panic, little memory, and any error is one short line with `name` in it.
fn fuzz(name: &str, valid: &[Vec<u8>], words: &[&str], read: impl Fn(&[u8]) -> Result<()>) {
    let cases = std::env::var("GRADKILN_FUZZ_CASES").map_or(1000, |count| count.parse().unwrap());
    valid.iter().for_each(|bytes| read(bytes).unwrap());
    let max_heap = if name.ends_with(".parquet") { MAX_PARQUET_HEAP_BYTES } else { MAX_HEAP_BYTES };
    let mut refused = 0;
    for case in 0..cases {
        let mut random = Random::new(name, 0, case);
        let bytes = mutated(&valid[random.below(valid.len())], words, &mut random);
        let shown = || format!("case {case}, b\"{}\"", bytes.escape_ascii());

        let mut outcome = None;
        let heap = allocation_counter::measure(|| {
            outcome = catch_unwind(AssertUnwindSafe(|| read(&bytes))).ok();
        });
        let peak = heap.bytes_max;
        assert!((1..=max_heap).contains(&peak), "{peak} bytes for {}", shown());
        if let Err(error) = outcome.unwrap_or_else(|| panic!("a panic in {}", shown())) {
            let message = error.to_string();
            let is_line = message.len() <= MAX_MESSAGE_BYTES && !message.contains(char::is_control);
            assert!(is_line && message.contains(name), "{message:?} for {}", shown());
            refused += 1;
        }
    }
    assert!(0 < refused && refused < cases, "{refused} of {cases} cases were refused");
}

fn use_images(ImageSplits { train, .. }: ImageSplits) -> Result<()> {
    assert_eq!(train.pixels.len(), train.labels.len() * train.size.iter().product::<usize>());
    assert!(!train.pixels.is_empty());
    assert!(train.labels.iter().all(|&label| (label as usize) < train.classes.len()));
    Ok(())
}

fn assert_finite<'a>(values: impl IntoIterator<Item = &'a f32>) {
    assert!(values.into_iter().all(|value| value.is_finite()));
}

#[test]
fn idx_files() {
    let names = ["train-images-idx3-ubyte", "train-labels-idx1-ubyte"];
    let files = [idx(&[3, 2, 2], &[7; 12]), idx(&[3], &[0, 1, 2])];
    for side in 0..2 {
        let folder = tempdir().unwrap();
        write(&folder, names[1 - side], &files[1 - side]);
        let valid = [files[side].clone(), gzip(&files[side])];
        fuzz(names[side], &valid, &["\0\0\x08\x04", "\0\0\0\x01", "\0\x01\0\0"], |bytes| {
            write(&folder, names[side], bytes);
            use_images(read_idx(&folder)?)
        });
    }
}

#[test]
fn cifar_files() {
    let ten = [cifar_record(&[0]), cifar_record(&[9])].concat();
    for (name, valid) in [
        ("data_batch_1.bin", ten.clone()),
        ("batches.meta.txt", b"a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n".into()),
        ("train.bin", cifar_record(&[19, 99])),
    ] {
        let folder = tempdir().unwrap();
        if name.ends_with(".txt") {
            write(&folder, "data_batch_1.bin", &ten);
        }
        fuzz(name, &[valid], &["\n", "\r", "d", "\u{feff}"], |bytes| {
            write(&folder, name, bytes);
            use_images(read_cifar(&folder)?)
        });
    }
}

#[test]
fn tables() {
    let plain = "id,x,kind,y\n1,0.5,red,a\n2,1e3,\"blue, \"\"dark\"\"\",b\n3,NA,red,a\n4,-2,,b\n";
    let export = "Report;;\r\n\r\nDate;Größe;y\r\n01.02.2024;1.234,5;0,5\r\n02.02.2024;12 %;7\r\n\
                  03.02.2024;€3;-1\r\n04.02.2024;8;2,25\r\nTotal;;8,75\r\n";
    let valid = [
        plain.into(),
        plain.replace('\n', "\r").replace(',', "\t").into(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        export.into(),
        export.replace('€', "$").chars().map(|letter| letter as u8).collect(),
        "y|x\n0|1\n1|1\n0|2\n1|3\n".into(),
    ];
    let words = [
        ",", ";", "\t", "|", "\"", "\"\"", "\n", "\r", " ", ".", "-", "%", "y", "0", "1", ",000",
        "e38", "e-320", "inf", "NA", "Total", "```", "é", "İ", "²", "１", "\u{feff}", "\x1b[2J",
    ];
    let folder = tempdir().unwrap();
    fuzz("table.csv", &valid, &words, |bytes| {
        let table = Table::read(write(&folder, "table.csv", bytes), &["y"])?;
        let target = Target::find(&table, "y", None)?;
        let train = &target.rows()[..(target.rows().len() * 3).div_ceil(4)];
        let encoding = Encoding::fit(&table, &target, train, &[])?;
        let stored = serde_json::to_string(&encoding).unwrap();
        assert_eq!(serde_json::from_str::<Encoding>(&stored).unwrap(), encoding);
        assert_finite(&encoding.inputs(&table, target.rows())?);
        if let Targets::Values(values) = encoding.targets(&table, target.rows())? {
            assert_finite(&values);
        }

        let notes =
            [table.notes(), target.notes(), &encoding.describe(), &encoding.surprises(&table)?];
        assert!(!notes.concat().concat().contains(char::is_control));
        Ok(())
    });
}

fn use_table(path: &Path) -> Result<()> {
    let table = Table::read(path, &["y"])?;
    assert!(table.rows() > 0 && !table.notes().concat().contains(char::is_control));
    let mut names = table.names().iter().filter(|name| table.column(name).is_ok());
    names.try_for_each(|name| (0..table.rows()).try_for_each(|row| table.cell(row, name).map(drop)))
}

#[test]
fn table_formats() {
    let nested = br#"{"y": NaN, "a": {"b": [1, "c"], "d": {"e": "\u00e9"}}}"#;
    let parquet = ["same-none", "same-snappy", "same-zstd", "same-int96", "types", "long"];
    let words = ["{", "}", "[", "\"", "\\", ":", ",", "\n", "NaN", "é", "\x15", "\x19", "PAR1"];
    let folder = tempdir().unwrap();
    for (name, valid) in [
        ("a.jsonl", vec![stored("same.jsonl"), nested.into()]),
        ("a.tsv.gz", vec![stored("same.tsv.gz")]),
        ("a.parquet", parquet.map(|name| stored(&format!("{name}.parquet"))).into()),
        ("a.xlsx", vec![stored("report.xlsx")]),
    ] {
        fuzz(name, &valid, &words, |bytes| use_table(&write(&folder, name, bytes)));
    }
}

/// Each is zipped after its mutation, or the archive's checksum would refuse nearly all.
#[test]
fn sheets() {
    let rows = r#"<row r="1"><c r="A1" t="str"><v>x</v></c><c t="inlineStr"><is><t>y</t></is></c></row>
        <row r="3"><c r="A3" s="1"><v>45352.5</v></c><c r="B3" t="b"><v>1</v></c></row>
        <row><c t="d"><v>2024-03-01T00:00:00</v></c><c><v>1.234</v></c></row>"#;
    let words =
        ["<", ">", "\"", "-", "9", "Z", "e300", "&#0;", "<c>", "</row>", " s=\"1\"", " t=\"s\""];
    let folder = tempdir().unwrap();
    fuzz("a.xlsx", &[rows.into()], &words, |bytes| {
        use_table(&write(&folder, "a.xlsx", workbook(bytes)))
    });
}

fn use_archive(path: &Path) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let x = archive.inputs()?.read::<f32>()?;
    assert_finite(&x);
    if let Some(y) = archive.array("y")?.filter(|y| y.header.shape == x.shape()[..1]) {
        let stored = y.header.stored;
        let target = npz::Target::new(path, y.read::<f64>()?, stored)?;
        assert_eq!(target.values().len(), x.shape()[0]);
        target.problem::<Error>(None, [Ok(x.t().iter().map(|&value| value.into()).collect())])?;
    }
    Ok(())
}

/// Each is zipped after its mutation, or the archive's checksum would refuse nearly all.
#[test]
fn npy_arrays() {
    let valid =
        [("<f4", "False", "(3, 2)"), (">i8", "False", "(3,)"), ("|u1", "True", "(2, 3, 4)")].map(
            |(descr, order, shape)| {
                let header =
                    format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}}}");
                npy(&header, &Vec::from_iter(0..24))
            },
        );
    let words = [
        "'",
        "(",
        ")",
        ",",
        "L",
        "-",
        "0",
        "1",
        "999999",
        "9223372036854775807",
        "f2",
        "f8",
        "b1",
        "u8",
        "O",
        "é",
        "True",
        "'shape':",
        "[",
        "{",
        "+",
        "0x",
        "\\",
    ];
    let folder = tempdir().unwrap();
    fuzz("a.npz", &valid, &words, |bytes| use_archive(&write(&folder, "a.npz", archive_of(bytes))));
}

#[test]
fn npz_archives() {
    let valid = ["f4", "i8", "unlabelled"]
        .map(|name| std::fs::read(fixture(&format!("npz/{name}.npz"))).unwrap());
    let words = ["PK\x01\x02", "PK\x03\x04", "PK\x05\x06", "PK\x06\x06", "X.npy", "\x08\0", "\x1b"];
    let folder = tempdir().unwrap();
    fuzz("a.npz", &valid, &words, |bytes| use_archive(&write(&folder, "a.npz", bytes)));
}
