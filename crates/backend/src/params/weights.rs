//! Saving and loading weights by name.

use std::collections::BTreeMap;
use std::path::Path;

use super::Param;
use crate::tensor_file::{self, TensorFile};
use crate::{Error, GradMode, Mismatch, Params, Result, State, Tensor};

/// Each parameter or buffer that has a stored tensor of its shape, and that tensor's name.
type Pairs<'a> = Vec<(&'a Param, &'a str)>;

/// The tensors of a file, of which some may be replaced before they are loaded.
#[derive(Debug)]
pub struct StoredWeights {
    file: TensorFile,
    shapes: BTreeMap<String, Vec<i64>>,
    replaced: BTreeMap<String, Tensor>,
}

impl StoredWeights {
    /// The shape of a tensor, if there is one of that name.
    pub fn shape(&self, name: &str) -> Option<&[i64]> {
        self.shapes.get(name).map(Vec::as_slice)
    }

    /// Reads a tensor that has a [`shape`](Self::shape).
    pub fn read(&mut self, name: &str) -> Result<Tensor> {
        match self.replaced.get(name) {
            Some(tensor) => Ok(tensor.shallow_clone()),
            None if self.shapes.contains_key(name) => self.file.read(name),
            None => Err(Error::BadArgument(format!("the weights have no `{name}`"))),
        }
    }

    /// Has `tensor` loaded under this name, whether or not the file has one.
    pub fn replace(&mut self, name: &str, tensor: Tensor) {
        self.shapes.insert(name.into(), tensor.size());
        self.replaced.insert(name.into(), tensor);
    }

    fn open(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path)?;
        Ok(Self { shapes: file.shapes(), file, replaced: BTreeMap::new() })
    }

    fn are_equal(&mut self, names @ [one, other]: [&str; 2]) -> Result<bool> {
        match names.iter().any(|&name| self.replaced.contains_key(name)) {
            true => Ok(self.read(one)?.f_equal(&self.read(other)?).unwrap_or(false)),
            false => self.file.are_equal(names),
        }
    }
}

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

    /// As [`load`](Self::load), after `adapt` has replaced some of the file's tensors.
    pub fn load_adapted<T>(
        &self,
        path: impl AsRef<Path>,
        adapt: impl FnOnce(&mut StoredWeights) -> Result<T>,
    ) -> Result<T> {
        let mut stored = StoredWeights::open(path.as_ref())?;
        let outcome = adapt(&mut stored)?;
        let origin = path.as_ref().display().to_string();
        self.load_stored(stored, |mismatch| require_none(mismatch, origin)).map(|()| outcome)
    }

    /// Loads the tensors of a safetensors file that fit, and lists the others.
    pub fn load_partial(&self, path: impl AsRef<Path>) -> Result<Mismatch> {
        self.load_stored(StoredWeights::open(path.as_ref())?, Ok)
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
        let tensors = state.tensors();
        let shapes = tensors.iter().map(|(name, tensor)| (name.clone(), tensor.size())).collect();
        let (pairs, mismatch) = self.pair_with(&shapes, |[one, other]| {
            Ok(tensors[one].f_equal(&tensors[other]).unwrap_or(false))
        })?;
        require_none(mismatch, "the saved state".into())?;
        let _no_grad = GradMode::set(false);
        for (param, name) in pairs {
            param.tensor.shallow_clone().f_copy_(&tensors[name])?;
        }
        Ok(())
    }

    /// The file's tensors pass through memory a megabyte at a time.
    fn load_stored<T>(
        &self,
        mut stored: StoredWeights,
        judge: impl FnOnce(Mismatch) -> Result<T>,
    ) -> Result<T> {
        let shapes = stored.shapes.clone();
        let (pairs, mismatch) = self.pair_with(&shapes, |names| stored.are_equal(names))?;
        let (outcome, _no_grad) = (judge(mismatch)?, GradMode::set(false));
        for (param, name) in pairs {
            let mut target = param.tensor.f_detach()?;
            match stored.replaced.get(name) {
                Some(tensor) => target.f_copy_(tensor)?,
                None => stored.file.read_into(name, &target)?,
            }
        }
        Ok(outcome)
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
