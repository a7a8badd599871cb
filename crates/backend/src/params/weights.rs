//! Saving and loading weights by name.

use std::collections::BTreeMap;
use std::path::Path;

use super::Param;
use crate::{Error, GradMode, Mismatch, Params, Result, State, Tensor, tensor_file};

impl Params {
    /// Writes every parameter and buffer as safetensors, under each of its names.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let named = self.entries.iter().flat_map(|entry| {
            entry.names().map(|name| (name.clone(), entry.tensor.shallow_clone()))
        });
        tensor_file::write(path.as_ref(), &named.collect(), None)
    }

    /// Loads a safetensors file. Unless all of it fits, nothing changes and the error lists why.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        self.load_adapted(path, |_| Ok(()))
    }

    /// As [`load`](Self::load), after `adapt` has changed, added or removed the file's tensors.
    pub fn load_adapted<T>(
        &self,
        path: impl AsRef<Path>,
        adapt: impl FnOnce(&mut BTreeMap<String, Tensor>) -> Result<T>,
    ) -> Result<T> {
        let path = path.as_ref();
        let mut tensors = tensor_file::read(path)?.tensors;
        let outcome = adapt(&mut tensors)?;
        self.copy_exactly(&tensors, path.display().to_string())?;
        Ok(outcome)
    }

    /// Loads the tensors of a safetensors file that fit, and lists the others.
    pub fn load_partial(&self, path: impl AsRef<Path>) -> Result<Mismatch> {
        let tensors = tensor_file::read(path.as_ref())?.tensors;
        let (pairs, mismatch) = self.pair_with(&tensors);
        copy(&pairs)?;
        Ok(mismatch)
    }

    /// A copy of every parameter and buffer.
    pub fn state(&self) -> Result<State> {
        let mut state = State::new();
        for entry in &self.entries {
            state.put_tensor(&entry.name, &entry.tensor)?;
        }
        Ok(state)
    }

    /// Goes back to a [`state`](Self::state). Unless all of it fits, nothing changes.
    pub fn load_state(&self, state: &State) -> Result<()> {
        self.copy_exactly(state.tensors(), "the saved state".into())
    }

    fn copy_exactly(&self, tensors: &BTreeMap<String, Tensor>, origin: String) -> Result<()> {
        let (pairs, mismatch) = self.pair_with(tensors);
        if !mismatch.is_empty() {
            return Err(Error::Mismatch { origin, mismatch: Box::new(mismatch) });
        }
        copy(&pairs)
    }

    fn pair_with<'a>(
        &'a self,
        tensors: &'a BTreeMap<String, Tensor>,
    ) -> (Vec<(&'a Param, &'a Tensor)>, Mismatch) {
        let mut pairs = Vec::new();
        let mut mismatch = Mismatch::default();
        for entry in &self.entries {
            // Python's `save_model` keeps just one name of a tied tensor.
            match entry.names().find_map(|name| tensors.get(name)) {
                Some(found) if found.size() == entry.tensor.size() => pairs.push((entry, found)),
                Some(found) => {
                    mismatch.misshapen.push((entry.name.clone(), entry.tensor.size(), found.size()))
                }
                None => mismatch.missing.push(entry.name.clone()),
            }
        }
        let is_expected = |name: &str, tensor: &Tensor| {
            // A second name of a tied tensor is expected only if it holds the same values.
            let first =
                self.get(name).and_then(|entry| entry.names().find_map(|name| tensors.get(name)));
            first.is_some_and(|first| {
                std::ptr::eq(first, tensor) || first.f_equal(tensor).unwrap_or(false)
            })
        };
        let unexpected = tensors.iter().filter(|(name, tensor)| !is_expected(name, tensor));
        mismatch.unexpected = unexpected.map(|(name, _)| name.clone()).collect();
        (pairs, mismatch)
    }
}

fn copy(pairs: &[(&Param, &Tensor)]) -> Result<()> {
    let _no_grad = GradMode::set(false);
    for (param, value) in pairs {
        param.tensor.shallow_clone().f_copy_(value)?;
    }
    Ok(())
}
