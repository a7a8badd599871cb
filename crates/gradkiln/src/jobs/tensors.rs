//! The batch of the built-in job.

use gradkiln_backend::Tensor;
use gradkiln_data::Batch;

/// What the network reads.
pub(crate) const INPUT: &str = "input";
/// What the objective compares the outputs with.
pub(crate) const TARGET: &str = "target";

/// Tensors by name, each with one row for an example. An input makes them, and the network and the
/// objective take those that they need.
#[derive(Debug)]
pub(crate) struct NamedTensors(Vec<(&'static str, Tensor)>);

impl<const N: usize> From<[(&'static str, Tensor); N]> for NamedTensors {
    fn from(tensors: [(&'static str, Tensor); N]) -> Self {
        Self(tensors.into())
    }
}

impl std::ops::Index<&str> for NamedTensors {
    type Output = Tensor;

    fn index(&self, name: &str) -> &Tensor {
        match self.0.iter().find(|named| named.0 == name) {
            Some((_, tensor)) => tensor,
            None => panic!("the batch has no tensor named `{name}`"),
        }
    }
}

impl Batch for NamedTensors {
    fn examples(&self) -> usize {
        self.0.first().map_or(0, |(_, tensor)| tensor.examples())
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Tensor)) {
        self.0.iter_mut().for_each(|(_, tensor)| visit(tensor));
    }
}
