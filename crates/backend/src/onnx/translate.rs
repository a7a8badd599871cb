//! From the traces of a forward pass at several sizes to one graph.

use std::collections::HashMap;

use super::call::{Argument, Call, IRREGULAR_SIZE, Translated};
use super::graph::{Graph, Shape};
use super::operations::translation_of;
use super::size::Probes;
use super::trace::Trace;
use super::wire::Wire;
use crate::intercept::{Argument as Traced, tensors_of};
use crate::{Error, Kind, Result, Tensor};

/// The operations that hand a tensor's values to Rust.
const READS: [&str; 4] = ["_local_scalar_dense", "equal", "allclose", "is_nonzero"];

/// The name of each weight, by its address.
pub(super) type WeightNames = HashMap<usize, String>;

pub(super) struct Translator<'a, 't> {
    pub(super) graph: &'a Graph,
    pub(super) probes: &'t Probes,
    /// One for each probe.
    pub(super) traces: &'t [Trace],
    pub(super) weights: &'t WeightNames,
}

impl<'a> Translator<'a, '_> {
    /// Returns the output.
    pub(super) fn run(&self) -> Result<(Wire<'a>, Shape)> {
        self.check_alike()?;
        let trace = &self.traces[0];
        let (varies, mut wires) = (self.find_varying(), HashMap::new());
        let is_needed = self.find_needed(&varies)?;
        for (input, &value) in trace.inputs.iter().enumerate() {
            wires.insert(value, self.graph.input(input, trace.values[value].kind));
        }
        for (index, call) in trace.calls.iter().enumerate() {
            let results = call.results.iter().enumerate();
            for (result, &value) in results.filter(|(_, it)| varies[**it] && is_needed[**it]) {
                let wire = self.translate(index, result, &wires);
                wires.insert(value, wire.map_err(|reason| self.refusal(index, &reason))?);
            }
        }
        let refuse = |reason| Error::Export(format!("the output {reason}"));
        Ok((self.wire(trace.output, &wires).map_err(refuse)?, self.shape(trace.output)))
    }

    fn check_alike(&self) -> Result<()> {
        let outline = |trace: &Trace, index: usize| {
            let call = trace.calls.get(index)?;
            let ranks = Vec::from_iter(call.results.iter().map(|&it| trace.values[it].shape.len()));
            let arguments = Vec::from_iter(tensors_of(&call.arguments).copied());
            Some((call.name.clone(), arguments, call.results.clone(), ranks))
        };
        let differs = |&index: &usize| {
            self.traces.iter().any(|trace| outline(trace, index) != outline(&self.traces[0], index))
        };
        let reason = "is where the operations start to differ with the size of the input: \
                      a graph cannot hold a loop or a branch on it";
        (0..self.traces[0].calls.len())
            .find(differs)
            .map_or(Ok(()), |at| Err(self.refusal(at, reason)))
    }

    /// Which values follow from the inputs or from their sizes. The others are constants.
    fn find_varying(&self) -> Vec<bool> {
        let trace = &self.traces[0];
        let mut varies = Vec::from_iter(trace.values.iter().map(|value| value.content.is_none()));
        for (index, call) in trace.calls.iter().enumerate() {
            let spelling = |trace: &Trace| format!("{:?}", trace.calls[index].arguments);
            if tensors_of(&call.arguments).any(|&value| varies[value])
                || self.traces.iter().any(|other| spelling(other) != spelling(trace))
            {
                call.results.iter().for_each(|&value| varies[value] = true);
            }
        }
        varies
    }

    fn find_needed(&self, varies: &[bool]) -> Result<Vec<bool>> {
        let trace = &self.traces[0];
        let mut is_needed = vec![false; trace.values.len()];
        is_needed[trace.output] = true;
        for (index, call) in trace.calls.iter().enumerate().rev() {
            if READS.contains(&&*call.name) && tensors_of(&call.arguments).any(|&it| varies[it]) {
                let reason = "reads a tensor's value into Rust, where a graph cannot follow it";
                return Err(self.refusal(index, reason));
            } else if call.results.iter().any(|&value| is_needed[value] && varies[value]) {
                tensors_of(&call.arguments).for_each(|&value| is_needed[value] = true);
            }
        }
        Ok(is_needed)
    }

    fn translate(
        &self,
        index: usize,
        result: usize,
        wires: &HashMap<usize, Wire<'a>>,
    ) -> Translated<Wire<'a>> {
        let (trace, traced) = (&self.traces[0], &self.traces[0].calls[index]);
        let translation = translation_of(&traced.name).ok_or("has no ONNX translation")?;
        // `Tensor::from_slice` makes zeros, and writes to them unseen.
        let is_written = |trace: &Trace| {
            let content = &trace.values[traced.results[0]].content;
            content.as_ref().is_some_and(|it| it.count_nonzero(None).int64_value(&[]) > 0)
        };
        if traced.name == "zeros" && self.traces.iter().any(is_written) {
            return Err(
                "is filled from Rust, with values that depend on the input or its size".into()
            );
        }
        let argument = |(at, (name, _)): (usize, &(String, _))| {
            let each = self.traces.iter().map(|trace| &trace.calls[index].arguments[at].1);
            Ok((name.clone(), self.merge(&Vec::from_iter(each), wires)?))
        };
        let arguments = traced.arguments.iter().enumerate().map(argument);
        let results = traced.results.iter().map(|&it| (trace.values[it].kind, self.shape(it)));
        let (arguments, results) = (arguments.collect::<Translated<_>>()?, results.collect());
        let call = Call { graph: self.graph, arguments, results, result };
        Ok(translation(&call)?.cast(call.kind()))
    }

    /// One argument from its value in `each` trace.
    fn merge(
        &self,
        each: &[&Traced<usize>],
        wires: &HashMap<usize, Wire<'a>>,
    ) -> Translated<Argument<'a>> {
        let is_constant = each.iter().all(|it| format!("{it:?}") == format!("{:?}", each[0]));
        let whole = |argument: &&Traced<usize>| match **argument {
            Traced::Int(value) => Some(value),
            Traced::Float(value) if value.fract() == 0.0 => Some(value as i64),
            _ => None,
        };
        Ok(match each[0] {
            Traced::Tensor(value) => self.tensor(*value, wires)?,
            Traced::List(items) => {
                let item = |at: usize| {
                    let of_each = each.iter().map(|argument| match argument {
                        Traced::List(other) if other.len() == items.len() => Ok(&other[at]),
                        _ => Err("has a list whose length depends on the size of the input"),
                    });
                    self.merge(&of_each.collect::<Result<Vec<_>, _>>()?, wires)
                };
                Argument::List((0..items.len()).map(item).collect::<Translated<_>>()?)
            }
            Traced::Absent if is_constant => Argument::Absent,
            Traced::Bool(value) if is_constant => Argument::Bool(*value),
            Traced::Float(value) if is_constant => Argument::Float(*value),
            Traced::Text(text) if is_constant => Argument::Text(text.clone()),
            _ => {
                let values = each.iter().map(whole).collect::<Option<Vec<_>>>();
                Argument::Int(values.and_then(|it| self.probes.fit(&it)).ok_or(IRREGULAR_SIZE)?)
            }
        })
    }

    /// libtorch wraps a number in a tensor for some operations, and that number may be a size.
    fn tensor(&self, value: usize, wires: &HashMap<usize, Wire<'a>>) -> Translated<Argument<'a>> {
        self.wire(value, wires).map(|wire| Argument::Tensor(wire, self.shape(value))).or_else(
            |error| {
                let number = |trace: &Trace| {
                    let content =
                        trace.values[value].content.as_ref().filter(|it| it.dim() == 0)?;
                    let is_whole = matches!(content.kind(), Kind::Int64 | Kind::Double);
                    Some(content.double_value(&[])).filter(|it| is_whole && it.fract() == 0.0)
                };
                let values = self.traces.iter().map(|trace| number(trace).map(|it| it as i64));
                let size = values.collect::<Option<Vec<_>>>().and_then(|it| self.probes.fit(&it));
                size.map(Argument::Int).ok_or(error)
            },
        )
    }

    fn wire(&self, value: usize, wires: &HashMap<usize, Wire<'a>>) -> Translated<Wire<'a>> {
        if let Some(wire) = wires.get(&value) {
            return Ok(*wire);
        } else if self.traces[0].values[value].is_lost {
            return Err(
                "uses a tensor after a write to a view of it: build it with `cat` or `where_self`"
                    .into(),
            );
        }
        let contents = Vec::from_iter(self.traces.iter().flat_map(|it| &it.values[value].content));
        let is_same = |other: &&Tensor| {
            let first = contents[0];
            first.size() == other.size()
                && (first.data_ptr() == other.data_ptr() || first.allclose(other, 0.0, 0.0, true))
        };
        match contents.len() == self.traces.len() && contents.iter().all(is_same) {
            true => Ok(self.graph.constant(contents[0])),
            false => {
                Err("uses values that are random, or that Rust worked out from the input".into())
            }
        }
    }

    fn shape(&self, value: usize) -> Shape {
        let size = |axis: usize| {
            self.probes
                .fit(&Vec::from_iter(self.traces.iter().map(|it| it.values[value].shape[axis])))
        };
        (0..self.traces[0].values[value].shape.len()).map(size).collect()
    }

    /// Names the call, and the layer of the last weight that was used up to it.
    fn refusal(&self, index: usize, reason: &str) -> Error {
        let trace = &self.traces[0];
        let layer_of = |at: usize| {
            let name = tensors_of(&trace.calls[at].arguments).find_map(|&value| {
                self.weights.get(&trace.values[value].content.as_ref()?.data_ptr().addr())
            })?;
            let layer = name.rsplit_once('.').map_or(name.as_str(), |(layer, _)| layer);
            Some(format!("{} the layer `{layer}`", if at == index { "in" } else { "after" }))
        };
        let place = (0..=index).rev().find_map(layer_of).unwrap_or("before the first layer".into());
        let (name, outer) = (&trace.calls[index].name, &trace.calls[index].outer_name);
        let is_part = !outer.starts_with(name.as_str()) && !READS.contains(&name.as_str());
        let part = if is_part { format!("calls `{name}`, which ") } else { String::new() };
        Error::Export(format!("`{outer}`, {place}, {part}{reason}"))
    }
}
