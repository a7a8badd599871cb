//! Memory-mapped `.npy` files, written byte by byte as NumPy's format describes them.

use gradkiln_backend::Kind;
use gradkiln_data::{Dataset, Draw, MappedArray, Result};
use tempfile::NamedTempFile;

use crate::sampling::assert_fails;

fn npy(dtype: &str, order: &str, shape: &str, values: &[u8]) -> NamedTempFile {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let file = NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), values].concat(),
    )
    .unwrap();
    file
}

#[test]
fn rows_have_the_values_of_their_type() -> Result<()> {
    for (dtype, bytes, kind, expected) in [
        ("|u1", vec![1, 2, 3, 255], Kind::Uint8, [3.0, 255.0]),
        ("<u2", [1, 2, 3, 65535].map(u16::to_le_bytes).concat(), Kind::Int64, [3.0, 65535.0]),
        (
            ">u4",
            [1, 2, 3, 1 << 31].map(u32::to_be_bytes).concat(),
            Kind::Int64,
            [3.0, 2_147_483_648.0],
        ),
        ("<i2", [1, 2, 3, -4].map(i16::to_le_bytes).concat(), Kind::Int16, [3.0, -4.0]),
        (">f4", [1.0, 2.0, 0.5, -4.0].map(f32::to_be_bytes).concat(), Kind::Float, [0.5, -4.0]),
    ] {
        let file = npy(dtype, "False", "(2, 2)", &bytes);
        let rows = MappedArray::open(&file)?.batch(&[1, 0], Draw::default())?;
        assert_eq!(
            (rows.kind(), Vec::<Vec<f64>>::try_from(&rows)?),
            (kind, vec![expected.into(), vec![1.0, 2.0]])
        );
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_larger_than_memory_opens_and_one_that_shrinks_is_an_error() -> Result<()> {
    let file = npy("<f4", "False", "(100000000, 1000)", &[]);
    file.as_file().set_len(401_000_000_000)?;
    let array = MappedArray::open(&file)?;
    assert!(array.fingerprint().is_some());
    assert_eq!(array.batch(&[99_999_999], Draw::default())?.size(), [1, 1000]);
    file.as_file().set_len(200)?;
    assert_fails(array.batch(&[99_999_999], Draw::default()), "has become shorter");
    Ok(())
}

#[test]
fn what_cannot_be_mapped_is_refused() {
    assert_fails(MappedArray::open(npy("<f4", "False", "(3,)", &[0; 11])), "cut short");
    assert_fails(MappedArray::open(npy("|u1", "True", "(2, 2)", &[0; 4])), "Fortran");
    assert_fails(MappedArray::open(npy("<u8", "False", "(1,)", &[0; 8])), "`u8`");
    assert_fails(MappedArray::open(NamedTempFile::new().unwrap()), "truncated");
}
