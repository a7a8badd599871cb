//! A model's tensors, by name and in order.

mod export;
mod hints;
mod var_store;
mod weights;

use std::fmt::Display;

pub use hints::{Hints, LayerPattern};
pub use weights::StoredWeights;

use crate::{Device, Error, GradMode, Result, Tensor, shim};

/// The ordered list of a model's named parameters and buffers, with its hints for grouping.
///
/// It holds handles: a clone, the model and an optimizer all see the same memory.
#[derive(Clone, Debug)]
pub struct Params {
    device: Device,
    entries: Vec<Param>,
    hints: Hints,
}

/// A named tensor of a model.
#[derive(Debug)]
pub struct Param {
    name: String,
    tensor: Tensor,
    is_buffer: bool,
    /// Further names of a tied tensor.
    aliases: Vec<String>,
}

impl Param {
    /// The dotted path, such as `layer1.0.conv1.weight`. A tied tensor goes by its first.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tensor itself.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// Whether it receives gradients. Buffers and frozen parameters do not.
    pub fn is_trainable(&self) -> bool {
        self.tensor.requires_grad()
    }

    /// Unfreezes or freezes it. Freezing drops its gradient, so that no stale one is applied.
    pub fn set_trainable(&self, trainable: bool) -> Result<()> {
        drop(self.tensor.f_set_requires_grad(trainable)?);
        if trainable { Ok(()) } else { self.clear_grad() }
    }

    /// The gradient, if a backward pass has reached it since it was last cleared.
    pub fn grad(&self) -> Option<Tensor> {
        self.tensor.f_grad().ok().filter(Tensor::defined)
    }

    /// Drops the gradient, which is cheaper than zeroing it.
    pub fn clear_grad(&self) -> Result<()> {
        shim::set_grad(&self.tensor, None)
    }

    /// Whether both are handles to one tensor.
    pub fn is_same(&self, other: &Param) -> bool {
        shim::identity(&self.tensor) == shim::identity(&other.tensor)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}

impl Clone for Param {
    fn clone(&self) -> Self {
        let (name, aliases) = (self.name.clone(), self.aliases.clone());
        Self { name, aliases, tensor: self.tensor.shallow_clone(), is_buffer: self.is_buffer }
    }
}

impl Params {
    /// An empty list, whose tensors will live on `device`.
    pub fn new(device: Device) -> Self {
        Self { device, entries: Vec::new(), hints: Hints::default() }
    }

    /// The device of the tensors.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The scope for tensors with no prefix.
    pub fn root(&mut self) -> Scope<'_> {
        Scope { params: self, prefix: String::new() }
    }

    /// The scope for tensors whose names start with `name.`.
    pub fn scope(&mut self, name: impl Display) -> Scope<'_> {
        Scope { params: self, prefix: format!("{name}.") }
    }

    /// The parameters in order of creation, frozen ones included, and tied ones once.
    pub fn parameters(&self) -> impl Iterator<Item = &Param> {
        self.entries.iter().filter(|entry| !entry.is_buffer)
    }

    /// The tensors that are saved but not trained, such as running statistics.
    pub fn buffers(&self) -> impl Iterator<Item = &Param> {
        self.entries.iter().filter(|entry| entry.is_buffer)
    }

    /// The parameter or buffer of this name.
    pub fn get(&self, name: &str) -> Option<&Param> {
        self.entries.iter().find(|entry| entry.names().any(|known| known == name))
    }

    /// The number of elements of all parameters.
    pub fn element_count(&self) -> usize {
        self.parameters().map(|param| param.tensor.numel()).sum()
    }

    /// Whether every parameter is finite, and no buffer holds a NaN. A mask may hold infinities.
    ///
    /// It waits for the device.
    pub fn all_finite(&self) -> Result<bool> {
        let _no_grad = GradMode::set(false);
        let is_finite = |values: &Tensor| bool::try_from(values.f_isfinite()?.f_all()?);
        for Param { tensor, .. } in self.parameters() {
            // A sum needs no memory, and only one that may have overflowed calls for a second look.
            if !is_finite(&tensor.f_sum(None)?)? && !is_finite(tensor)? {
                return Ok(false);
            }
        }
        for Param { tensor, .. } in self.buffers() {
            if bool::try_from(tensor.f_isnan()?.f_any()?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What the model says about grouping its parameters.
    pub fn hints(&self) -> &Hints {
        &self.hints
    }

    /// The hints, to fill in.
    pub fn hints_mut(&mut self) -> &mut Hints {
        &mut self.hints
    }

    /// Adds the tensors and hints of another model, with `name.` before each name.
    pub fn adopt(&mut self, name: &str, other: &Params) -> Result<()> {
        for entry in &other.entries {
            for known in entry.names() {
                self.register(format!("{name}.{known}"), &entry.tensor, entry.is_buffer)?;
            }
        }
        self.hints.adopt(name, &other.hints);
        Ok(())
    }

    fn position_of(&self, tensor: &Tensor) -> Option<usize> {
        let identity = shim::identity(tensor);
        self.entries.iter().position(|entry| shim::identity(&entry.tensor) == identity)
    }

    fn register(&mut self, name: String, tensor: &Tensor, is_buffer: bool) -> Result<()> {
        if self.get(&name).is_some() {
            return Err(Error::DuplicateName(name));
        }
        let tensor = tensor.shallow_clone();
        match self.position_of(&tensor) {
            Some(tied) => self.entries[tied].aliases.push(name),
            None => self.entries.push(Param { name, tensor, is_buffer, aliases: Vec::new() }),
        }
        Ok(())
    }
}

/// A prefix under which a layer registers its tensors.
#[derive(Debug)]
pub struct Scope<'a> {
    params: &'a mut Params,
    prefix: String,
}

impl Scope<'_> {
    /// The scope of a part of this layer.
    pub fn scope(&mut self, name: impl Display) -> Scope<'_> {
        Scope { params: self.params, prefix: format!("{}{name}.", self.prefix) }
    }

    /// Registers a parameter with this initial value, and returns the tensor to compute with.
    ///
    /// To tie two layers, register the tensor that the first one got back.
    pub fn parameter(&mut self, name: &str, value: &Tensor) -> Result<Tensor> {
        self.add(name, value, false)
    }

    /// As [`parameter`](Self::parameter) with no copy, for a large value that nothing else uses.
    pub fn take_parameter(&mut self, name: &str, value: Tensor) -> Result<Tensor> {
        let tensor =
            value.f_to_device(self.params.device)?.f_detach()?.f_set_requires_grad(true)?;
        self.params.register(format!("{}{name}", self.prefix), &tensor, false)?;
        Ok(tensor)
    }

    /// Registers a tensor that is saved but not trained, and returns the tensor to compute with.
    pub fn buffer(&mut self, name: &str, value: &Tensor) -> Result<Tensor> {
        self.add(name, value, true)
    }

    fn add(&mut self, name: &str, value: &Tensor, is_buffer: bool) -> Result<Tensor> {
        let is_tied = self.params.position_of(value).is_some();
        let tensor = if is_tied {
            value.shallow_clone()
        } else {
            // A copy, so that one initial value can start many tensors.
            let copy =
                value.f_detach()?.f_to_device_(self.params.device, value.f_kind()?, false, true)?;
            copy.f_set_requires_grad(!is_buffer)?
        };
        self.params.register(format!("{}{name}", self.prefix), &tensor, is_buffer)?;
        Ok(tensor)
    }
}
