//! The batch of the built-in job.

use gradkiln_backend::Tensor;
use gradkiln_data::Batch;

/// What the network reads.
pub(crate) const INPUT: &str = "input";
/// What the objective compares the outputs with.
pub(crate) const TARGET: &str = "target";
/// In place of a target, the token after each one of the input, or a negative number if it does not count.
pub(crate) const LABELS: &str = "labels";
/// What each example counts in the loss, if not all count alike. The mean of a split is 1.
pub(crate) const WEIGHT: &str = "weight";
/// In cross-validation, the fold of each training example.
pub(crate) const FOLD: &str = "fold";

/// Tensors by name, each with one row for an example. An input makes them, and the network and the
/// objective take those that they need.
#[derive(Debug)]
pub(crate) struct NamedTensors(Vec<(&'static str, Tensor)>);

impl<const N: usize> From<[(&'static str, Tensor); N]> for NamedTensors {
    fn from(tensors: [(&'static str, Tensor); N]) -> Self {
        Self(tensors.into())
    }
}

impl NamedTensors {
    pub(crate) fn get(&self, name: &str) -> Option<&Tensor> {
        self.0.iter().find(|named| named.0 == name).map(|(_, tensor)| tensor)
    }

    /// These tensors, with `tensor` added or in the place of the one of its name.
    pub(crate) fn with(&self, name: &'static str, tensor: Tensor) -> Self {
        let mut others = self.without(name);
        others.0.push((name, tensor));
        others
    }

    pub(crate) fn without(&self, name: &str) -> Self {
        let others = self.0.iter().filter(|named| named.0 != name);
        Self(others.map(|(name, tensor)| (*name, tensor.shallow_clone())).collect())
    }

    pub(crate) fn map(&self, convert: impl Fn(&Tensor) -> Tensor) -> Self {
        Self(self.0.iter().map(|(name, tensor)| (*name, convert(tensor))).collect())
    }

    /// The examples of all `batches`, of which there has to be one.
    pub(crate) fn concatenated(batches: &[Self]) -> Self {
        let whole = |name| Tensor::cat(&Vec::from_iter(batches.iter().map(|it| &it[name])), 0);
        Self(batches[0].0.iter().map(|&(name, _)| (name, whole(name))).collect())
    }
}

impl std::ops::Index<&str> for NamedTensors {
    type Output = Tensor;

    fn index(&self, name: &str) -> &Tensor {
        self.get(name).unwrap_or_else(|| panic!("the batch has no tensor named `{name}`"))
    }
}

impl Batch for NamedTensors {
    fn examples(&self) -> usize {
        self.0.first().map_or(0, |(_, tensor)| tensor.examples())
    }

    fn weight(&self) -> usize {
        let count = |labels: &Tensor| labels.ge(0).sum(None).int64_value(&[]) as usize;
        self.get(LABELS).map_or(self.examples(), count)
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        self.0.iter_mut().for_each(|(_, tensor)| visit(tensor));
    }
}
