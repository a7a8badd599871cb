//! The weighted mean of a logged number.

use gradkiln_backend::internal::value_if_on_host;
use gradkiln_backend::{Kind, Tensor};

use crate::{Error, Result};

/// A number to log: an `f64`, or a tensor of one element, which stays on its device.
pub trait Number {
    /// Other crates cannot name the result, and so cannot implement this trait.
    #[doc(hidden)]
    fn form(&self) -> Form<'_>;
}

#[derive(Debug)]
pub enum Form<'a> {
    Host(f64),
    Tensor(&'a Tensor),
}

impl Number for f64 {
    fn form(&self) -> Form<'_> {
        Form::Host(*self)
    }
}

impl Number for Tensor {
    fn form(&self) -> Form<'_> {
        Form::Tensor(self)
    }
}

impl<T: Number> Number for &T {
    fn form(&self) -> Form<'_> {
        (**self).form()
    }
}

#[derive(Default)]
pub(crate) struct Mean {
    on_host: f64,
    /// The part of the sum that could not be read without waiting.
    on_device: Option<Tensor>,
    weight: f64,
}

impl Mean {
    pub(super) fn from_parts([sum, weight]: [f64; 2]) -> Self {
        Self { on_host: sum, on_device: None, weight }
    }

    /// The weighted sum and the weight.
    pub(super) fn parts(&self) -> Result<[f64; 2]> {
        Ok([self.on_host + self.on_device.as_ref().map_or(Ok(0.0), f64::try_from)?, self.weight])
    }

    pub(super) fn merge(&mut self, other: &Self) -> Result<()> {
        if let Some(theirs) = &other.on_device {
            // Always a new tensor, as a CUDA graph may overwrite theirs.
            self.on_device = Some(match &self.on_device {
                Some(ours) => ours.f_add(theirs)?,
                None => theirs.f_mul_scalar(1.0)?,
            });
        }
        (self.on_host, self.weight) = (self.on_host + other.on_host, self.weight + other.weight);
        Ok(())
    }

    pub(super) fn has_host_part(&self) -> bool {
        self.on_device.is_none() || self.on_host != 0.0
    }

    pub(super) fn add(&mut self, name: &str, number: &impl Number, examples: usize) -> Result<()> {
        let weight = examples as f64;
        match number.form() {
            Form::Host(value) => self.on_host += value * weight,
            Form::Tensor(tensor) if tensor.numel() != 1 => {
                let shape = tensor.size();
                let reason =
                    format!("it has the shape {shape:?}, and must be one number: take its mean");
                return Err(Error::BadLog { name: name.into(), reason });
            }
            Form::Tensor(tensor) if let Some(value) = value_if_on_host(tensor)? => {
                self.on_host += value * weight
            }
            Form::Tensor(tensor) => {
                let term = tensor.f_detach()?.f_to_kind(Kind::Double)?.f_mul_scalar(weight)?;
                self.on_device = Some(match &self.on_device {
                    Some(sum) => sum.f_add(&term)?,
                    None => term,
                });
            }
        }
        self.weight += weight;
        Ok(())
    }
}
