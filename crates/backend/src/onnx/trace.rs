//! The operations of one forward pass, with each write in place as a new value.

use std::collections::{HashMap, HashSet};

use crate::intercept::{Arguments, Listen, SeenTensor, listen, tensors_of};
use crate::{Kind, Result, Tensor, shim};

#[derive(Default)]
pub(super) struct Trace {
    pub(super) values: Vec<Value>,
    pub(super) calls: Vec<Call>,
    pub(super) inputs: Vec<usize>,
    pub(super) output: usize,
}

pub(super) struct Value {
    pub(super) kind: Kind,
    pub(super) shape: Vec<i64>,
    /// Unless it follows from the inputs.
    pub(super) content: Option<Tensor>,
    /// Whether it follows from the inputs by a way that no call shows: a write to one of its views.
    pub(super) is_lost: bool,
}

pub(super) struct Call {
    /// Without `aten::`, and without the `_` of an operation in place.
    pub(super) name: String,
    /// What the network itself called, of which this may be a part.
    pub(super) outer_name: String,
    pub(super) arguments: Arguments<usize>,
    pub(super) results: Vec<usize>,
}

impl Trace {
    /// An operation that is not `known` is traced as its parts, if libtorch builds it of others.
    pub(super) fn record(
        inputs: &[Tensor],
        forward: &dyn Fn(&[Tensor]) -> Tensor,
        known: fn(&str) -> bool,
    ) -> Result<Self> {
        let mut recorder =
            Recorder { known: Some(known), inputs: inputs.len(), ..Default::default() };
        // `alias` shows the inputs and the output to the recorder.
        drop(listen(&mut recorder, || {
            forward(&Vec::from_iter(inputs.iter().map(Tensor::alias))).alias()
        })?);
        let mut trace = recorder.trace;
        trace.output = trace.calls.last().map_or(0, |call| call.results[0]);
        Ok(trace)
    }
}

#[derive(Default)]
struct Recorder {
    trace: Trace,
    known: Option<fn(&str) -> bool>,
    /// How many of the first calls take an input.
    inputs: usize,
    /// The calls that have not ended, and whether each is traced as its parts.
    open: Vec<(Call, bool)>,
    /// The tensors whose values still hold, by their storage.
    current: HashMap<usize, Vec<(Tensor, usize)>>,
    /// The storages that hold what follows from the inputs.
    derived: HashSet<usize>,
    /// Kept, so that no address is used twice.
    outdated: Vec<Tensor>,
}

impl Recorder {
    /// libtorch's functions that make a tensor return another handle than their operation did.
    fn find(&self, seen: &SeenTensor) -> Option<usize> {
        let layout = |it: &Tensor| (it.data_ptr(), it.size(), it.stride(), it.kind());
        let known = || self.current.get(&seen.storage).into_iter().flatten().rev();
        let same = known().find(|(it, _)| shim::identity(it) == shim::identity(&seen.tensor));
        same.or_else(|| known().find(|(it, _)| layout(it) == layout(&seen.tensor))).map(|it| it.1)
    }

    fn add(&mut self, SeenTensor { tensor, storage, .. }: &SeenTensor, is_derived: bool) -> usize {
        let content = (!is_derived).then(|| tensor.detach());
        let value = Value { kind: tensor.kind(), shape: tensor.size(), content, is_lost: false };
        let index = self.trace.values.len();
        self.trace.values.push(value);
        self.current.entry(*storage).or_default().push((tensor.shallow_clone(), index));
        if is_derived {
            self.derived.insert(*storage);
        }
        index
    }

    fn value_of(&mut self, seen: &SeenTensor) -> usize {
        self.find(seen).unwrap_or_else(|| {
            let is_lost = self.derived.contains(&seen.storage);
            let index = self.add(seen, is_lost);
            self.trace.values[index].is_lost = is_lost;
            index
        })
    }

    /// Before a write to `storage`.
    fn outdate(&mut self, storage: usize) {
        for (tensor, index) in self.current.remove(&storage).unwrap_or_default() {
            let content = &mut self.trace.values[index].content;
            *content = content.as_ref().map(Tensor::copy);
            self.outdated.push(tensor);
        }
    }
}

impl Listen for Recorder {
    fn start(&mut self, name: &str, is_composite: bool, seen: Arguments<SeenTensor>) -> bool {
        if self.trace.calls.len() < self.inputs {
            let inputs = Vec::from_iter(tensors_of(&seen).map(|input| self.add(input, true)));
            self.trace.inputs.extend(inputs);
        }
        let name = name.trim_start_matches("aten::");
        let outer_name = self.open.first().map_or(name, |(call, _)| &call.outer_name).to_owned();
        let name = name.strip_suffix('_').filter(|it| !it.ends_with('_')).unwrap_or(name);
        let arguments =
            seen.iter().map(|(key, it)| (key.clone(), it.map(&mut |seen| self.value_of(seen))));
        let (arguments, is_known) = (arguments.collect(), self.known.is_some_and(|is| is(name)));
        let by_parts = is_composite && !is_known;
        for written in tensors_of(&seen).filter(|it| it.is_written && !by_parts) {
            self.outdate(written.storage);
        }
        let call = Call { name: name.into(), outer_name, arguments, results: Vec::new() };
        self.open.push((call, by_parts));
        by_parts
    }

    fn end(&mut self, results: Arguments<SeenTensor>) {
        let Some((mut call, by_parts)) = self.open.pop() else { return };
        if results.is_empty()
            || (by_parts && tensors_of(&results).all(|it| self.find(it).is_some()))
        {
            return;
        }
        let is_derived = |&index: &usize| self.trace.values[index].content.is_none();
        let is_derived = tensors_of(&call.arguments).any(is_derived);
        call.results = tensors_of(&results).map(|seen| self.add(seen, is_derived)).collect();
        self.trace.calls.push(call);
    }
}
