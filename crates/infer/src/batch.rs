//! Encoded examples as a graph's inputs.

use gradkiln_inputs::images::to_unit_range;
use gradkiln_inputs::ndarray::{ArrayView, Dimension};
use gradkiln_inputs::text::Sequence;
use tract_onnx::prelude::{Datum, Tensor};

use crate::{Error, Result};

pub(crate) type Batch = Vec<Tensor>;

fn tensor<T: Datum + Copy>(shape: &[usize], values: &[T]) -> Result<Tensor> {
    Tensor::from_shape(shape, values).map_err(|error| Error::Runtime(error.to_string()))
}

pub(crate) fn of_array<T: Datum + Copy>(array: ArrayView<T, impl Dimension>) -> Result<Batch> {
    Ok(vec![tensor(array.shape(), &Vec::from_iter(array.iter().copied()))?])
}

/// From bytes in `[N, H, W, C]` order, for examples of the `shape` `[C, H, W]`.
pub(crate) fn of_pixels(pixels: &[u8], shape: &[usize]) -> Result<Batch> {
    let (channels, size) = (shape[0], shape.iter().product());
    let (mut values, mut planes) = (vec![0.0; pixels.len()], Vec::with_capacity(pixels.len()));
    for image in pixels.chunks(size) {
        (0..channels).for_each(|channel| planes.extend(image[channel..].iter().step_by(channels)));
    }
    to_unit_range(&planes, &mut values);
    Ok(vec![tensor(&[&[pixels.len() / size], shape].concat(), &values)?])
}

/// The tokens, the mask and the types, padded to the longest.
pub(crate) fn of_sequences(sequences: &[Sequence]) -> Result<Batch> {
    let length = sequences.iter().map(|it| it.ids.len()).max().unwrap_or(0);
    let padded = |value: fn(&Sequence, usize) -> Option<u32>| {
        let rows = sequences.iter().flat_map(|row| (0..length).map(move |at| value(row, at)));
        tensor(&[sequences.len(), length], &Vec::from_iter(rows.map(|it| it.map_or(0, i64::from))))
    };
    Ok(vec![
        padded(|row, at| row.ids.get(at).copied())?,
        padded(|row, at| row.ids.get(at).map(|_| 1))?,
        padded(|row, at| row.segments.get(at).copied())?,
    ])
}
