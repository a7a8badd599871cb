//! One traced operation, as its translation reads it.

use super::graph::{Graph, Shape};
use super::size::Size;
use super::wire::Wire;
use crate::Kind;

/// A failure continues a sentence that starts with the operation's name.
pub(super) type Translated<T> = Result<T, String>;

pub(super) const IRREGULAR_SIZE: &str =
    "has a size that is no sum of multiples of the batch size, the length and their product";

/// An argument that holds for every batch size and length.
#[derive(Clone)]
pub(super) enum Argument<'g> {
    Absent,
    Bool(bool),
    Int(Size),
    Float(f64),
    Text(String),
    Tensor(Wire<'g>, Shape),
    List(Vec<Self>),
}

/// The arguments have the names of libtorch's schema. A translation is asked for one result at a time.
pub(super) struct Call<'g> {
    pub(super) graph: &'g Graph,
    pub(super) arguments: Vec<(String, Argument<'g>)>,
    pub(super) results: Vec<(Kind, Shape)>,
    pub(super) result: usize,
}

pub(super) fn unsupported<T>(what: &str) -> Translated<T> {
    Err(format!("has no ONNX translation {what}"))
}

fn unreadable<T>(name: &str) -> Translated<T> {
    unsupported(&format!("with this `{name}`"))
}

/// All of them must be known.
pub(super) fn known(shape: &[Option<Size>]) -> Translated<Vec<Size>> {
    shape.iter().copied().collect::<Option<_>>().ok_or(IRREGULAR_SIZE.into())
}

/// All of them must be constants.
pub(super) fn fixed(shape: &[Option<Size>]) -> Translated<Vec<i64>> {
    let sizes = shape.iter().map(|size| size.and_then(Size::fixed)).collect::<Option<_>>();
    sizes.map_or_else(|| unsupported("along the batch or the length"), Ok)
}

impl<'g> Call<'g> {
    pub(super) fn get(&self, name: &str) -> &Argument<'g> {
        self.arguments.iter().find(|(key, _)| key == name).map_or(&Argument::Absent, |it| &it.1)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        !matches!(self.get(name), Argument::Absent)
    }

    /// The kind of the result.
    pub(super) fn kind(&self) -> Kind {
        self.results[self.result].0
    }

    pub(super) fn result_shape(&self) -> &[Option<Size>] {
        &self.results[self.result].1
    }

    pub(super) fn tensor(&self, name: &str) -> Translated<Wire<'g>> {
        if let Argument::Tensor(wire, _) = self.get(name) { Ok(*wire) } else { unreadable(name) }
    }

    pub(super) fn tensors(&self, name: &str) -> Translated<Vec<(Wire<'g>, &Shape)>> {
        self.list(name, |item| match item {
            Argument::Tensor(wire, shape) => Some((*wire, shape)),
            _ => None,
        })
    }

    /// A number has none.
    pub(super) fn shape(&self, name: &str) -> &[Option<Size>] {
        if let Argument::Tensor(_, shape) = self.get(name) { shape } else { &[] }
    }

    pub(super) fn rank(&self, name: &str) -> i64 {
        self.shape(name).len() as i64
    }

    /// A tensor or a number, as this `kind`.
    pub(super) fn operand_as(&self, name: &str, kind: Kind) -> Translated<Wire<'g>> {
        Ok(match self.get(name) {
            Argument::Tensor(wire, _) => wire.cast(kind),
            Argument::Int(size) => self.graph.number(*size, kind),
            Argument::Float(value) => self.graph.scalar(*value, kind),
            Argument::Bool(value) => self.graph.scalar(f64::from(*value), kind),
            _ => return unreadable(name),
        })
    }

    /// A tensor or a number, as the kind of the result.
    pub(super) fn operand(&self, name: &str) -> Translated<Wire<'g>> {
        self.operand_as(name, self.kind())
    }

    pub(super) fn optional(&self, name: &str) -> Translated<Option<Wire<'g>>> {
        self.has(name).then(|| self.operand(name)).transpose()
    }

    /// `self`, as the kind of the result.
    pub(super) fn input(&self) -> Translated<Wire<'g>> {
        self.operand("self")
    }

    pub(super) fn size(&self, name: &str) -> Translated<Size> {
        if let Argument::Int(size) = self.get(name) { Ok(*size) } else { unreadable(name) }
    }

    pub(super) fn size_or(&self, name: &str, default: i64) -> Translated<Size> {
        if self.has(name) { self.size(name) } else { Ok(default.into()) }
    }

    pub(super) fn sizes(&self, name: &str) -> Translated<Vec<Size>> {
        self.list(name, |item| if let Argument::Int(size) = item { Some(*size) } else { None })
    }

    pub(super) fn int(&self, name: &str) -> Translated<i64> {
        self.size(name)?.fixed().map_or_else(|| unreadable(name), Ok)
    }

    pub(super) fn ints(&self, name: &str) -> Translated<Vec<i64>> {
        self.list(name, |item| if let Argument::Int(size) = item { size.fixed() } else { None })
    }

    pub(super) fn float(&self, name: &str) -> Translated<f64> {
        if let Argument::Float(value) = self.get(name) {
            Ok(*value)
        } else {
            self.int(name).map(|value| value as f64)
        }
    }

    pub(super) fn float_or(&self, name: &str, default: f64) -> Translated<f64> {
        if self.has(name) { self.float(name) } else { Ok(default) }
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        matches!(self.get(name), Argument::Bool(true))
    }

    pub(super) fn text(&self, name: &str) -> &str {
        if let Argument::Text(text) = self.get(name) { text } else { "" }
    }

    /// The argument `dim`, counted from the first axis of `self`.
    pub(super) fn axis(&self) -> Translated<i64> {
        Ok(self.int("dim")?.rem_euclid(self.rank("self").max(1)))
    }

    /// One item stands for a list of it, and none for an empty list.
    fn list<'a, T>(
        &'a self,
        name: &str,
        read: impl Fn(&'a Argument<'g>) -> Option<T>,
    ) -> Translated<Vec<T>> {
        let items = match self.get(name) {
            Argument::List(items) => items,
            Argument::Absent => &[][..],
            one => std::slice::from_ref(one),
        };
        items.iter().map(read).collect::<Option<_>>().map_or_else(|| unreadable(name), Ok)
    }

    /// Gives `wire` this `shape`, of which one dimension may be unknown.
    pub(super) fn reshape(&self, wire: Wire<'g>, shape: &[Option<Size>]) -> Translated<Wire<'g>> {
        let numbers = Vec::from_iter(shape.iter().map(|size| size.and_then(Size::fixed)));
        if numbers.iter().filter(|number| number.is_none()).count() <= 1 {
            return Ok(wire.reshape(&Vec::from_iter(numbers.iter().map(|it| it.unwrap_or(-1)))));
        }
        let mut shape = shape.to_vec();
        shape
            .iter_mut()
            .filter(|size| size.is_none())
            .take(1)
            .for_each(|it| *it = Some((-1).into()));
        Ok(wire.with("Reshape", self.graph.sizes(&known(&shape)?)))
    }

    /// Broadcasts `wire` to the shape of the result.
    pub(super) fn expand(&self, wire: Wire<'g>) -> Translated<Wire<'g>> {
        Ok(wire.with("Expand", self.graph.sizes(&known(self.result_shape())?)))
    }
}
