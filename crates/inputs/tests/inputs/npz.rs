use std::io::{Cursor, Write};
use std::path::Path;

use gradkiln_inputs::Result;
use gradkiln_inputs::ndarray::{ArrayD, array};
use gradkiln_inputs::npz::{Archive, Stored, Target};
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

fn read_x(path: impl AsRef<Path>) -> Result<ArrayD<f32>> {
    Archive::open(path.as_ref())?.inputs()?.read()
}

fn read_bytes(array: &[u8]) -> Result<ArrayD<f32>> {
    let folder = tempfile::tempdir().unwrap();
    read_x(write(&folder, "a.npz", archive_of(array)))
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
        let expected = ArrayD::from_shape_vec(vec![2, 3, 2], expected.collect()).unwrap();
        let stored = match code {
            "u1" => Stored::Byte,
            "f2" | "f4" | "f8" => Stored::Float,
            _ => Stored::Integer,
        };
        let path = fixture(&format!("npz/{code}.npz"));
        let mut archive = Archive::open(&path)?;
        for name in ["x", "y"] {
            let array = archive.array(name)?.unwrap();
            assert_eq!(array.header.stored, stored, "{code}");
            assert_eq!(array.read::<f64>()?, expected, "{code}");
        }
    }
    assert!(Archive::open(&fixture("npz/unlabelled.npz"))?.array("y")?.is_none());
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
        ("oversized", "limit of 8 GiB"),
        ("short", "`x` is truncated"),
    ] {
        assert_refused(read_x(fixture(&format!("npz/{name}.npz"))), words);
    }
}

#[test]
fn a_flipped_bit_in_the_values_is_noticed() {
    let mut bytes = std::fs::read(fixture("npz/unlabelled.npz")).unwrap();
    let eleven = bytes.array_windows().position(|value| *value == 11_i64.to_le_bytes()).unwrap();
    bytes[eleven] ^= 1;
    let folder = tempfile::tempdir().unwrap();
    assert_refused(read_x(write(&folder, "a.npz", bytes)), "damaged");
}

fn with_header(descr: &str, order: &str, shape: &str) -> Vec<u8> {
    npy(&format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}"), &[1, 2, 3, 4])
}

#[test]
fn a_header_is_read_as_numpy_reads_it_or_refused() -> Result<()> {
    let read = |descr, order, shape: &str| read_bytes(&with_header(descr, order, shape));
    assert_eq!(read("'u1'", "True", "(2L, 2L, )")?, array![[1., 3.], [2., 4.]].into_dyn());
    assert_eq!(read("\"=u2\"", "False", "(2,)")?, array![513., 1027.].into_dyn());
    assert_refused(read("'<M8[ns]'", "False", "(2,)"), "holds no numbers");
    assert_refused(read("[('a', '<u2')]", "False", "(2,)"), "holds records");
    assert_refused(read("'!u2'", "False", "(2,)"), "header");
    assert_refused(read("'|u1'", "true", "(2, 2)"), "header");
    assert_refused(read("'|u1'", "False", "(2 2)"), "header");
    assert_refused(read("'|u1'", "False", "(3,)"), "longer than its shape [3]");
    assert_refused(read("'|u1'", "False", &format!("({})", "1,".repeat(900))), "and 892 more]");
    Ok(())
}

#[test]
fn a_lying_header_costs_little_time_and_memory() {
    let with_shape = |shape: &str| with_header("'|u1'", "False", shape);
    for (array, words) in [
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(), "header"),
        (with_shape(&"(".repeat(5000)), "header"),
        (with_shape("(4294967296, 4294967296, 2)"), "header"),
        (with_shape("(0xffffffffff, 0xffffffffff)"), "header"),
        (with_shape(&format!("({})", "1+1,".repeat(70))), "header"),
        (with_shape("(1000000000,)"), "truncated"),
    ] {
        let heap = allocation_counter::measure(|| assert_refused(read_bytes(&array), words));
        assert!(heap.bytes_max < 1 << 20, "{} bytes", heap.bytes_max);
    }
}

#[test]
fn an_integer_that_does_not_fit_is_refused_with_its_index() {
    let array = npy(
        "{'descr': '<u8', 'fortran_order': False, 'shape': (2,)}",
        [[0; 8], [255; 8]].as_flattened(),
    );
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "a.npz", archive_of(&array));
    let read = Archive::open(&path).unwrap().inputs().unwrap().read::<i64>();
    assert_refused(read, "`x` at [1]: 18446744073709551615 is past `int64`");
}

#[test]
fn a_one_hot_row_is_its_class() -> Result<()> {
    let target = |y: ArrayD<i64>| Target::new("a.npz".as_ref(), y, Stored::Integer);
    let one_hot = target(array![[0, 0, 1], [1, 0, 0]].into_dyn())?;
    assert_eq!(one_hot.values(), [2.0, 0.0]);
    assert_refused(one_hot.labels(&["2".into()]), "`y[1]` is 0, which is no class");
    for row in [array![[1, 1, 0]], array![[0, 0, 0]], array![[1, 2, -2]]] {
        assert_refused(target(row.into_dyn()), "one-hot");
    }
    Ok(())
}
