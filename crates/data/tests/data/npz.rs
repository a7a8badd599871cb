use gradkiln_backend::Kind;
use gradkiln_data::Result;
use gradkiln_data::npz::{self, Stored};

use crate::{assert_refused, fixture, write};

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
        for array in [archive.x, archive.y.unwrap()] {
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
