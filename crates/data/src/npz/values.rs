//! An array's values, converted while they are read.

use std::io::Read;

use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::{Device, Tensor};

use super::header::{Family, Header};
use super::{Array, Refusal, Stored};
use crate::limits::MOST_BYTES;

const VALUES_PER_READ: usize = 1 << 14;

/// Without `keeps_f64`, `float64` is narrowed to `f32`.
pub(super) fn read_array(mut source: impl Read, keeps_f64: bool) -> Result<Array, Refusal> {
    let header = Header::read(&mut source)?;
    let unused_bits = 64 - 8 * header.size;
    let (stored, tensor) = match (header.family, header.size) {
        (Family::Unsigned, 1) => (Stored::Byte, read(source, &header, |bits| Ok(bits as u8))?),
        (Family::Bool, _) => {
            (Stored::Integer, read(source, &header, |bits| Ok(i64::from(bits != 0)))?)
        }
        (Family::Signed, _) => {
            let extend_sign = |bits| Ok(((bits << unused_bits) as i64) >> unused_bits);
            (Stored::Integer, read(source, &header, extend_sign)?)
        }
        (Family::Unsigned, _) => {
            let narrow = |bits| i64::try_from(bits).map_err(|_| format!("{bits} is past `int64`"));
            (Stored::Integer, read(source, &header, narrow)?)
        }
        (Family::Float, 8) if keeps_f64 => {
            let exact = |bits| float(bits, 8).map(|_| f64::from_bits(bits));
            (Stored::Float, read(source, &header, exact)?)
        }
        (Family::Float, size) => (Stored::Float, read(source, &header, |bits| float(bits, size))?),
    };
    Ok(Array { tensor, stored })
}

fn float(bits: u64, size: usize) -> Result<f32, String> {
    let value = match size {
        2 => half::f16::from_bits(bits as u16).to_f64(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    let narrowed = Some(value as f32).filter(|narrowed| narrowed.is_finite());
    narrowed.ok_or_else(|| format!("{value:e} is not a finite `float32`"))
}

fn read<T: Element>(
    mut source: impl Read,
    header: &Header,
    convert: impl Fn(u64) -> Result<T, String>,
) -> Result<Tensor, Refusal> {
    let count = header.shape.iter().fold(1_u64, |count, &side| count.saturating_mul(side as u64));
    if count > MOST_BYTES / size_of::<T>() as u64 {
        return Err(Refusal::Because(format!(
            "has the shape {:?}, which is past the limit of 8 GiB in memory",
            header.shape
        )));
    }

    // Its pages are taken as they are written, and not on the header's word.
    let tensor = Tensor::f_empty([count as i64], (T::KIND, Device::Cpu))?;
    let (mut done, mut values) = (0, Vec::new());
    let mut buffer = vec![0; VALUES_PER_READ * header.size];
    while done < count as usize {
        let bytes = &mut buffer[..VALUES_PER_READ.min(count as usize - done) * header.size];
        source.read_exact(bytes)?;
        for value in bytes.chunks_exact(header.size) {
            let append = |bits, &byte| bits << 8 | u64::from(byte);
            let bits = if header.is_big_endian {
                value.iter().fold(0, append)
            } else {
                value.iter().rfold(0, append)
            };
            values.push(convert(bits).map_err(|reason| {
                Refusal::Because(format!(
                    "at {:?}: {reason}",
                    index_of(done + values.len(), header)
                ))
            })?);
        }
        let mut part = tensor.f_narrow(0, done as i64, values.len() as i64)?;
        part.f_copy_(&Tensor::f_from_slice(&values)?)?;
        done += values.len();
        values.clear();
    }
    // Reaching the end also makes the archive verify its checksum.
    if source.read(&mut [0])? != 0 {
        return Err(Refusal::Because(format!("is longer than its shape {:?}", header.shape)));
    }

    if !header.is_column_major {
        return Ok(tensor.f_view(&header.shape[..])?);
    }
    let shape: Vec<_> = header.shape.iter().rev().copied().collect();
    let axes: Vec<_> = (0..shape.len() as i64).rev().collect();
    Ok(tensor.f_view(&shape[..])?.f_permute(axes)?.f_contiguous()?)
}

/// NumPy's index of the value at `place` in the file.
fn index_of(mut place: usize, header: &Header) -> Vec<usize> {
    let mut index = vec![0; header.shape.len()];
    for step in 0..index.len() {
        let axis = if header.is_column_major { step } else { index.len() - 1 - step };
        let side = header.shape[axis] as usize;
        (place, index[axis]) = (place / side, place % side);
    }
    index
}
