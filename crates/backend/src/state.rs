use std::collections::BTreeMap;
use std::io::{Cursor, Read, Seek};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tensor_file::{self, TensorFile};
use crate::{Device, Error, Result, Tensor};

/// What errors call a state that has no file.
const IN_TRANSIT: &str = "a state sent between processes";

/// Named tensors and plain values: what an optimizer, a task or a whole fit needs to resume.
///
/// On disk it is one safetensors file with a checksum, so loading it cannot run code.
#[derive(Debug, Default)]
pub struct State {
    tensors: BTreeMap<String, Tensor>,
    values: BTreeMap<String, Value>,
}

/// The two share their tensors' memory.
impl Clone for State {
    fn clone(&self) -> Self {
        self.with_keys(|key| Some(key.to_owned()))
    }
}

impl State {
    /// An empty state.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores a value. Wrap a number that may be NaN or infinite in [`Float`](crate::Float).
    pub fn put(&mut self, key: impl Into<String>, value: &impl Serialize) -> Result<()> {
        let key = key.into();
        let value = serde_json::to_value(value)
            .map_err(|error| bad_state(&key, format!("cannot be stored: {error}")))?;
        self.values.insert(key, value);
        Ok(())
    }

    /// The value stored under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.values.get(key).ok_or_else(|| bad_state(key, "is missing"))?;
        T::deserialize(value).map_err(|error| bad_state(key, format!("cannot be read: {error}")))
    }

    /// Whether a value is stored under `key`.
    pub fn contains(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// Stores a copy of a tensor, so later steps do not change the state.
    pub fn put_tensor(&mut self, key: impl Into<String>, tensor: &Tensor) -> Result<()> {
        let source = tensor.f_detach()?;
        let mut copy = source.f_empty_like()?;
        copy.f_copy_(&source)?;
        self.tensors.insert(key.into(), copy);
        Ok(())
    }

    /// The tensor stored under `key`.
    pub fn tensor(&self, key: &str) -> Result<&Tensor> {
        self.tensors.get(key).ok_or_else(|| bad_state(key, "is missing"))
    }

    /// Every tensor, by key.
    pub fn tensors(&self) -> &BTreeMap<String, Tensor> {
        &self.tensors
    }

    /// Stores all of `part` under keys that start with `name/`.
    pub fn put_part(&mut self, name: &str, part: &State) {
        let part = part.with_keys(|key| Some(format!("{name}/{key}")));
        self.tensors.extend(part.tensors);
        self.values.extend(part.values);
    }

    /// What [`put_part`](Self::put_part) stored under `name`. It is empty if nothing was.
    pub fn part(&self, name: &str) -> State {
        self.with_keys(|key| Some(key.strip_prefix(name)?.strip_prefix('/')?.to_owned()))
    }

    /// Writes the state. A failure or a kill leaves an earlier file at `path` whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        tensor_file::write(path.as_ref(), &self.tensors, Some(self.values_json()))
    }

    /// Reads a state onto the CPU.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::of_file(path.as_ref(), TensorFile::open(path.as_ref())?)
    }

    /// Moves its tensors to the CPU.
    #[doc(hidden)]
    pub fn on_cpu(mut self) -> Result<Self> {
        for tensor in self.tensors.values_mut() {
            *tensor = tensor.f_to_device(Device::Cpu)?;
        }
        Ok(self)
    }

    /// What [`save`](Self::save) would write, to send to another process.
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        tensor_file::encode(Path::new(IN_TRANSIT), &self.tensors, Some(self.values_json()))
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let path = Path::new(IN_TRANSIT);
        Self::of_file(path, TensorFile::of(path, Cursor::new(bytes))?)
    }

    /// The entries that `rename` gives a key for. Their tensors share memory with these.
    fn with_keys(&self, rename: impl Fn(&str) -> Option<String>) -> Self {
        let (tensors, values) = (self.tensors.iter(), self.values.iter());
        let tensors = tensors.filter_map(|(key, it)| Some((rename(key)?, it.shallow_clone())));
        let values = values.filter_map(|(key, it)| Some((rename(key)?, it.clone())));
        Self { tensors: tensors.collect(), values: values.collect() }
    }

    fn values_json(&self) -> String {
        Value::from_iter(self.values.clone()).to_string()
    }

    fn of_file(path: &Path, mut file: TensorFile<impl Read + Seek>) -> Result<Self> {
        let notes = file
            .notes
            .take()
            .ok_or_else(|| Error::bad_file(path, "it holds only weights, not a saved state"))?;
        let values = serde_json::from_str(&notes)
            .map_err(|error| Error::bad_file(path, format!("its values are damaged: {error}")))?;
        Ok(Self { tensors: file.read_all()?, values })
    }
}

fn bad_state(key: &str, reason: impl Into<String>) -> Error {
    Error::BadState { key: key.to_owned(), reason: reason.into() }
}
