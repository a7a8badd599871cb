use std::io::{Cursor, Write};

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::npz::{self, Npz, Stored};
use gradkiln_data::{Result, TaskKind};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::{assert_refused, fixture, write};

pub(crate) fn npy(header: &str, values: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
        .concat()
}

/// An archive whose `x` and `y` are both `array`.
pub(crate) fn archive_of(array: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for name in ["x.npy", "y.npy"] {
        archive.start_file(name, options).unwrap();
        archive.write_all(array).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn with_y(y: Tensor) -> Result<Npz> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    Tensor::write_npz(&[("x", &y.zeros_like()), ("y", &y)], &path)?;
    npz::read(path)
}

#[test]
fn every_numeric_type_reads_alike_in_either_byte_order_and_memory_order() -> Result<()> {
    for code in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"] {
        let expected = (0..12).map(f64::from).map(|value| match &code[..1] {
            "b" => value % 2.0,
            "i" => value - 6.0,
            "u" => value * 23.0,
            _ => value / 4.0 - 1.0,
        });
        let types = match code {
            "u1" => (Stored::Byte, Kind::Uint8),
            "f2" | "f4" | "f8" => (Stored::Float, Kind::Float),
            _ => (Stored::Integer, Kind::Int64),
        };
        let archive = npz::read(fixture(&format!("npz/{code}.npz")))?;
        let of_y = if code == "f8" { (Stored::Float, Kind::Double) } else { types };
        for (array, types) in [(archive.x, types), (archive.y.unwrap(), of_y)] {
            assert_eq!((array.stored, array.tensor.kind()), types, "{code}");
            assert_eq!(array.tensor.size(), [2, 3, 2]);
            assert_eq!(
                Vec::<f64>::try_from(array.tensor.view(-1))?,
                Vec::from_iter(expected.clone())
            );
        }
    }
    assert!(npz::read(fixture("npz/unlabelled.npz"))?.y.is_none());
    Ok(())
}

#[test]
fn an_unusable_archive_is_refused_by_name() {
    for (name, words) in [
        ("pickled", "pickled.npz: `x` holds pickled"),
        ("nan", "`x` at [1, 0]: NaN"),
        ("overflow", "`x` at [1]: 1e300"),
        ("complex", "complex numbers"),
        ("other-names", "`x_train`"),
        ("uneven", "same number of rows"),
        ("oversized", "limit of 8 GiB"),
        ("short", "`x` is truncated"),
    ] {
        assert_refused(npz::read(fixture(&format!("npz/{name}.npz"))), words);
    }
}

#[test]
fn a_flipped_bit_in_the_values_is_noticed() {
    let mut bytes = std::fs::read(fixture("npz/unlabelled.npz")).unwrap();
    let eleven = bytes.array_windows().position(|value| *value == 11_i64.to_le_bytes()).unwrap();
    bytes[eleven] ^= 1;
    let folder = tempfile::tempdir().unwrap();
    assert_refused(npz::read(write(&folder, "a.npz", bytes)), "damaged");
}

#[test]
fn a_header_is_read_as_numpy_reads_it_or_refused() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let read = |descr: &str, order: &str, shape: &str| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}}}");
        npz::read(write(&folder, "a.npz", archive_of(&npy(&header, &[1, 2, 3, 4]))))
    };
    let by_columns = read("u1", "True", "(2L, 2L, )")?.x.tensor;
    assert_eq!(Vec::<u8>::try_from(by_columns.view(-1))?, [1, 3, 2, 4]);
    assert_refused(read("!u2", "False", "(2,)"), "holds no numbers");
    assert_refused(read("|u1", "true", "(2, 2)"), "header");
    assert_refused(read("|u1", "False", "(2 2)"), "header");
    assert_refused(read("|u1", "False", &format!("({})", "1,".repeat(900))), "and 892 more]");
    Ok(())
}

#[test]
fn whole_numbers_that_repeat_are_classes_if_they_are_few_or_count_up() -> Result<()> {
    let numbers = |number: fn(i64) -> i64| Tensor::from_slice(&Vec::from_iter((0..60).map(number)));
    for (y, task, classes) in [
        (numbers(|row| row % 3 * 7), None, 3),
        (numbers(|row| row % 3).to_kind(Kind::Float), None, 3),
        (numbers(|row| row % 3) * 0.5, None, 0),
        (numbers(|row| row % 30 + 1), None, 30),
        (numbers(|row| row % 30 + 1).to_kind(Kind::Float), None, 0),
        (numbers(|row| row % 30 * 7), None, 0),
        (numbers(|row| row), None, 0),
        (numbers(|row| row), Some(TaskKind::Classify), 60),
        (numbers(|row| row % 3), Some(TaskKind::Regress), 0),
    ] {
        assert_eq!(with_y(y)?.target()?.classes(task)?.len(), classes);
    }
    assert_refused(with_y(numbers(|_| 4))?.target()?.classes(None), "a.npz: `y` has 1 class");
    Ok(())
}

#[test]
fn a_one_hot_row_is_its_class() -> Result<()> {
    let archive = with_y(Tensor::from_slice2(&[[0_u8, 0, 1], [1, 0, 0]]))?;
    assert_eq!(archive.target()?.values(), [2.0, 0.0]);
    assert_refused(archive.target()?.labels(&["2".into()]), "`y[1]` is 0, which is no class");
    for row in [[1_i64, 1, 0], [0, 0, 0], [1, 2, -2]] {
        assert_refused(with_y(Tensor::from_slice2(&[row]))?.target(), "one-hot");
    }
    Ok(())
}

#[test]
fn a_float_target_keeps_its_digits() -> Result<()> {
    let times = Vec::from_iter((0..40).map(|second| 1.7e9 + f64::from(second)));
    assert_eq!(with_y(Tensor::from_slice(&times))?.target()?.values(), times);
    for doses in [Tensor::from_slice(&[0.1_f32, 0.2]), Tensor::from_slice(&[0.1, 0.2])] {
        assert_eq!(with_y(doses)?.target()?.classes(Some(TaskKind::Classify))?, ["0.1", "0.2"]);
    }
    Ok(())
}
