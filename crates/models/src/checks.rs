//! The ranges of options. Each check names the option at fault, and returns a valid value.

use std::fmt::Display;

use gradkiln_backend::{Error, Result, Tensor};

/// Far past any useful network, and small enough that no product of two sizes overflows.
const MAX_UNITS: i64 = 1 << 20;
/// Each layer may be small, so no limit on one tensor would catch a mistyped count.
const MAX_LAYERS: usize = 256;

fn require<T: Display>(holds: bool, option: &str, expected: &str, value: T) -> Result<T> {
    match holds {
        true => Ok(value),
        false => Err(Error::BadArgument(format!("`{option}` must be {expected}, not {value}"))),
    }
}

/// A number of units, channels or pixels.
pub(crate) fn size(option: &str, value: i64) -> Result<i64> {
    require((1..=MAX_UNITS).contains(&value), option, &format!("from 1 to {MAX_UNITS}"), value)
}

pub(crate) fn padding(value: i64) -> Result<i64> {
    require((0..=MAX_UNITS).contains(&value), "padding", &format!("from 0 to {MAX_UNITS}"), value)
}

/// Returns its rows and columns.
pub(crate) fn matrix(name: &str, tensor: &Tensor) -> Result<[i64; 2]> {
    let shape = tensor.size();
    require(shape.len() == 2, name, "a matrix", format!("of the shape {shape:?}"))?;
    Ok([shape[0], shape[1]])
}

pub(crate) fn vector(name: &str, tensor: &Tensor, length: i64) -> Result<()> {
    let (shape, expected) = (tensor.size(), format!("of the shape [{length}]"));
    require(shape == [length], name, &expected, format!("{shape:?}")).map(drop)
}

/// A number of layers.
pub(crate) fn depth(option: &str, value: usize) -> Result<usize> {
    require((1..=MAX_LAYERS).contains(&value), option, &format!("from 1 to {MAX_LAYERS}"), value)
}

pub(crate) fn dropout(value: f64) -> Result<f64> {
    probability("dropout", value)
}

pub(crate) fn probability(option: &str, value: f64) -> Result<f64> {
    require((0.0..1.0).contains(&value), option, "at least 0 and below 1", value)
}

pub(crate) fn positive(option: &str, value: f64) -> Result<f64> {
    require(value > 0.0 && value.is_finite(), option, "a finite number above 0", value)
}

/// A width that attention divides evenly among its heads. Each comes with its option's name.
pub(crate) fn divisible_width(width: (&str, i64), heads: (&str, i64)) -> Result<i64> {
    let divides = size(width.0, width.1)? % size(heads.0, heads.1)? == 0;
    require(divides, width.0, &format!("a multiple of `{}` ({})", heads.0, heads.1), width.1)
}
