//! Saving and loading weights by name.

use std::collections::BTreeMap;
use std::path::Path;

use super::Param;
use crate::tensor_file::{self, TensorFile};
use crate::{Error, GradMode, Mismatch, Params, Result, State, Tensor};

/// Each parameter or buffer that has a stored tensor of its shape, and that tensor's name.
type Pairs<'a> = Vec<(&'a Param, &'a str)>;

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
        let origin = path.as_ref().display().to_string();
        self.load_file(path.as_ref(), |mismatch| require_none(mismatch, origin))
    }

    /// As [`load`](Self::load), after `adapt` has changed, added or removed the file's tensors.
    /// For that they are all held in memory, where `load` takes a megabyte at a time.
    pub fn load_adapted<T>(
        &self,
        path: impl AsRef<Path>,
        adapt: impl FnOnce(&mut BTreeMap<String, Tensor>) -> Result<T>,
    ) -> Result<T> {
        let path = path.as_ref();
        let mut tensors = TensorFile::open(path)?.read_all()?;
        let outcome = adapt(&mut tensors)?;
        self.copy_exactly(&tensors, path.display().to_string())?;
        Ok(outcome)
    }

    /// Loads the tensors of a safetensors file that fit, and lists the others.
    pub fn load_partial(&self, path: impl AsRef<Path>) -> Result<Mismatch> {
        self.load_file(path.as_ref(), Ok)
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

    fn load_file<T>(&self, path: &Path, judge: impl FnOnce(Mismatch) -> Result<T>) -> Result<T> {
        let mut file = TensorFile::open(path)?;
        let (pairs, mismatch) = self.pair_with(&file.shapes(), |names| file.are_equal(names))?;
        let (outcome, _no_grad) = (judge(mismatch)?, GradMode::set(false));
        for (param, name) in pairs {
            file.read_into(name, &param.tensor.f_detach()?)?;
        }
        Ok(outcome)
    }

    fn copy_exactly(&self, tensors: &BTreeMap<String, Tensor>, origin: String) -> Result<()> {
        let shapes = tensors.iter().map(|(name, tensor)| (name.clone(), tensor.size())).collect();
        let (pairs, mismatch) = self.pair_with(&shapes, |[one, other]| {
            Ok(tensors[one].f_equal(&tensors[other]).unwrap_or(false))
        })?;
        require_none(mismatch, origin)?;
        let _no_grad = GradMode::set(false);
        for (param, name) in pairs {
            param.tensor.shallow_clone().f_copy_(&tensors[name])?;
        }
        Ok(())
    }

    fn pair_with(
        &self,
        shapes: &BTreeMap<String, Vec<i64>>,
        mut are_equal: impl FnMut([&str; 2]) -> Result<bool>,
    ) -> Result<(Pairs<'_>, Mismatch)> {
        let (mut pairs, mut mismatch) = (Vec::new(), Mismatch::default());
        // Python's `save_model` keeps just one name of a tied tensor.
        let is_stored = |name: &&String| shapes.contains_key(*name);
        for entry in &self.entries {
            match entry.names().find(is_stored).map(|name| (name.as_str(), &shapes[name])) {
                Some((name, shape)) if *shape == entry.tensor.size() => pairs.push((entry, name)),
                Some((_, shape)) => mismatch.misshapen.push((
                    entry.name.clone(),
                    entry.tensor.size(),
                    shape.clone(),
                )),
                None => mismatch.missing.push(entry.name.clone()),
            }
        }
        for name in shapes.keys() {
            match self.get(name).and_then(|entry| entry.names().find(is_stored)) {
                // A second name of a tied tensor is expected only if it holds the same values.
                Some(first) if first == name || are_equal([first, name])? => {}
                _ => mismatch.unexpected.push(name.clone()),
            }
        }
        Ok((pairs, mismatch))
    }
}

fn require_none(mismatch: Mismatch, origin: String) -> Result<()> {
    match mismatch.is_empty() {
        true => Ok(()),
        false => Err(Error::Mismatch { origin, mismatch: Box::new(mismatch) }),
    }
}
