//! An ONNX graph as it is built. What is asked for twice is added once.

use std::cell::RefCell;
use std::collections::HashMap;

use super::size::Size;
use crate::tensors::tensor_bytes;
use crate::{Kind, Tensor};

/// Constants of up to so many elements are compared by their contents, and others by their address.
const MAX_COMPARED: usize = 1 << 16;

/// A dimension that is `None` is neither fixed nor a sum of the free ones.
pub(super) type Shape = Vec<Option<Size>>;

#[derive(Clone, Debug)]
pub(super) enum Attribute {
    Int(i64),
    Float(f64),
    Text(&'static str),
    Ints(Vec<i64>),
    Kind(Kind),
}

pub(super) type Attributes<'a> = &'a [(&'static str, Attribute)];

#[derive(Debug)]
pub(super) struct Node {
    pub(super) operator: &'static str,
    /// An optional input may be left out.
    pub(super) inputs: Vec<Option<usize>>,
    pub(super) attributes: Vec<(&'static str, Attribute)>,
    /// The entries after the node's own stand for its further outputs.
    pub(super) outputs: usize,
}

/// What a value of the graph comes from. Each uses only earlier ones.
#[derive(Debug)]
pub(super) enum Entry {
    Input(usize),
    Constant(Tensor),
    Node(Node),
    FurtherOutput { node: usize },
}

#[derive(Default)]
pub(super) struct Graph {
    entries: RefCell<Vec<Entry>>,
    /// By a description that says all of an entry.
    indices: RefCell<HashMap<Vec<u8>, usize>>,
}

impl Graph {
    pub(super) fn add_input(&self, index: usize) -> usize {
        self.add(format!("input {index}").into(), || vec![Entry::Input(index)])
    }

    pub(super) fn add_constant(&self, tensor: &Tensor) -> usize {
        let mut key = format!("{:?} {:?} ", tensor.kind(), tensor.size()).into_bytes();
        let contents = (tensor.numel() <= MAX_COMPARED).then(|| tensor_bytes(tensor).ok());
        let address = || format!("{:?} {:?}", tensor.data_ptr(), tensor.stride()).into();
        key.extend(contents.flatten().unwrap_or_else(address));
        self.add(key, || vec![Entry::Constant(tensor.shallow_clone())])
    }

    /// Returns its first output.
    pub(super) fn add_node(&self, node: Node) -> usize {
        let first = self.entries.borrow().len();
        let further = (1..node.outputs).map(|_| Entry::FurtherOutput { node: first });
        self.add(format!("{node:?}").into(), || {
            [Entry::Node(node)].into_iter().chain(further).collect()
        })
    }

    fn add(&self, key: Vec<u8>, new: impl FnOnce() -> Vec<Entry>) -> usize {
        *self.indices.borrow_mut().entry(key).or_insert_with(|| {
            let mut entries = self.entries.borrow_mut();
            let first = entries.len();
            entries.extend(new());
            first
        })
    }

    pub(super) fn constant_at(&self, index: usize) -> Option<Tensor> {
        match &self.entries.borrow()[index] {
            Entry::Constant(tensor) => Some(tensor.shallow_clone()),
            _ => None,
        }
    }

    /// The entries that `output` needs, with their indices.
    pub(super) fn into_needed(self, output: usize) -> Vec<(usize, Entry)> {
        let entries = self.entries.into_inner();
        let mut is_needed = vec![false; entries.len()];
        is_needed[output] = true;
        for (index, entry) in entries.iter().enumerate().rev() {
            match entry {
                Entry::Node(node) if is_needed[index] => {
                    node.inputs.iter().flatten().for_each(|&input| is_needed[input] = true);
                }
                Entry::FurtherOutput { node } => is_needed[*node] |= is_needed[index],
                _ => {}
            }
        }
        entries.into_iter().enumerate().filter(|(index, _)| is_needed[*index]).collect()
    }
}
