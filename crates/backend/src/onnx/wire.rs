//! The values of a graph, with arithmetic that adds nodes to it.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::graph::{Attribute, Attributes, Graph, Node};
use super::size::Size;
use crate::{Device, Kind, Tensor};

#[derive(Clone, Copy)]
pub(super) struct Wire<'g> {
    pub(super) graph: &'g Graph,
    pub(super) index: usize,
    pub(super) kind: Kind,
}

impl Graph {
    pub(super) fn input(&self, index: usize, kind: Kind) -> Wire<'_> {
        Wire { graph: self, index: self.add_input(index), kind }
    }

    pub(super) fn constant(&self, tensor: &Tensor) -> Wire<'_> {
        Wire { graph: self, index: self.add_constant(tensor), kind: tensor.kind() }
    }

    pub(super) fn scalar(&self, value: f64, kind: Kind) -> Wire<'_> {
        self.constant(&Tensor::full([0; 0], value, (kind, Device::Cpu)))
    }

    pub(super) fn ints(&self, values: &[i64]) -> Wire<'_> {
        self.constant(&Tensor::from_slice(values))
    }

    /// As a scalar. The free dimensions are the first two of the first input.
    pub(super) fn size(&self, size: Size) -> Wire<'_> {
        let int = |value: i64| self.constant(&Tensor::from(value));
        let shape = self.input(0, Kind::Int64).map("Shape");
        let [batch, length] = [0, 1].map(|axis| shape.gather(0, int(axis)));
        let [constant, factors @ ..] = size.0;
        let terms = [batch, length, batch * length].into_iter().zip(factors);
        let terms = terms.filter(|term| term.1 != 0).map(|(term, factor)| match factor {
            1 => term,
            _ => term * int(factor),
        });
        terms.chain((constant != 0).then(|| int(constant))).reduce(Add::add).unwrap_or(int(0))
    }

    /// As a scalar for arithmetic on data. tract keeps a size symbolic until it is cast.
    pub(super) fn number(&self, size: Size, kind: Kind) -> Wire<'_> {
        match size.fixed() {
            Some(_) => self.size(size).cast(kind),
            None => {
                self.size(size).apply("Cast", &[], &[("to", Attribute::Kind(kind))]).of_kind(kind)
            }
        }
    }

    /// As a vector.
    pub(super) fn sizes(&self, sizes: &[Size]) -> Wire<'_> {
        if let Some(fixed) = sizes.iter().map(|size| size.fixed()).collect::<Option<Vec<_>>>() {
            return self.ints(&fixed);
        }
        let one = |size: &Size| match size.fixed() {
            Some(value) => self.ints(&[value]),
            None => self.size(*size).unsqueeze(0),
        };
        Wire::concat(&Vec::from_iter(sizes.iter().map(one)), 0)
    }

    /// The whole numbers from 0 up to `end`.
    pub(super) fn range(&self, end: Size) -> Wire<'_> {
        match end.fixed() {
            Some(end) => self.constant(&Tensor::arange(end, (Kind::Int64, Device::Cpu))),
            None => self.size(0.into()).apply("Range", &[self.size(end), self.size(1.into())], &[]),
        }
    }
}

/// A wire, or a number of its partner's kind.
pub(super) trait Operand<'g> {
    fn beside(self, other: Wire<'g>) -> Wire<'g>;
}

impl<'g> Operand<'g> for Wire<'g> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Wire<'g>) -> Wire<'g> {
        other.graph.scalar(self, other.kind)
    }
}

impl<'g> Wire<'g> {
    /// The `N` outputs of a node whose first input this is. They are taken to be of its kind.
    pub(super) fn apply_for<const N: usize>(
        self,
        operator: &'static str,
        others: &[Option<Self>],
        attributes: Attributes,
    ) -> [Self; N] {
        let inputs = [Some(self)].iter().chain(others).map(|it| it.map(|it| it.index)).collect();
        let node = Node { operator, inputs, attributes: attributes.into(), outputs: N };
        let first = self.graph.add_node(node);
        std::array::from_fn(|output| Self { index: first + output, ..self })
    }

    pub(super) fn apply(self, operator: &'static str, others: &[Self], with: Attributes) -> Self {
        self.apply_for::<1>(operator, &Vec::from_iter(others.iter().copied().map(Some)), with)[0]
    }

    pub(super) fn map(self, operator: &'static str) -> Self {
        self.apply(operator, &[], &[])
    }

    pub(super) fn with(self, operator: &'static str, other: impl Operand<'g>) -> Self {
        self.apply(operator, &[other.beside(self)], &[])
    }

    pub(super) fn compare(self, operator: &'static str, other: impl Operand<'g>) -> Self {
        self.with(operator, other).of_kind(Kind::Bool)
    }

    /// Corrects the kind of an output that differs from that of its input.
    pub(super) fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub(super) fn content(self) -> Option<Tensor> {
        self.graph.constant_at(self.index)
    }

    /// Changes a constant at once, and anything else by the `nodes`.
    fn fold(self, change: impl FnOnce(Tensor) -> Tensor, nodes: impl FnOnce() -> Self) -> Self {
        self.content().map_or_else(nodes, |content| self.graph.constant(&change(content)))
    }

    pub(super) fn cast(self, kind: Kind) -> Self {
        let node = || self.apply("Cast", &[], &[("to", Attribute::Kind(kind))]).of_kind(kind);
        if kind == self.kind { self } else { self.fold(|it| it.to_kind(kind), node) }
    }

    /// `chosen` where this is true, and else `other`.
    pub(super) fn choose(self, chosen: Self, other: impl Operand<'g>) -> Self {
        let other = other.beside(chosen);
        match chosen.kind {
            // ONNX Runtime has no `Where` for them.
            Kind::Bool => self.with("And", chosen).with("Or", self.map("Not").with("And", other)),
            kind => self.apply("Where", &[chosen, other], &[]).of_kind(kind),
        }
    }

    pub(super) fn reshape(self, shape: &[i64]) -> Self {
        self.fold(|it| it.reshape(shape), || self.with("Reshape", self.graph.ints(shape)))
    }

    pub(super) fn unsqueeze(self, axis: i64) -> Self {
        self.fold(|it| it.unsqueeze(axis), || self.with("Unsqueeze", self.graph.ints(&[axis])))
    }

    pub(super) fn permute(self, axes: Vec<i64>) -> Self {
        let node = || self.apply("Transpose", &[], &[("perm", Attribute::Ints(axes.clone()))]);
        if axes.is_sorted() { self } else { self.fold(|it| it.permute(&axes[..]), node) }
    }

    /// Swaps two of its `rank` axes.
    pub(super) fn transpose(self, rank: i64, [first, second]: [i64; 2]) -> Self {
        let mut axes = Vec::from_iter(0..rank);
        axes.swap(first.rem_euclid(rank) as usize, second.rem_euclid(rank) as usize);
        self.permute(axes)
    }

    pub(super) fn gather(self, axis: i64, indices: Self) -> Self {
        self.apply("Gather", &[indices], &[("axis", Attribute::Int(axis))])
    }

    pub(super) fn slice(self, axis: i64, [start, end]: [Size; 2], step: i64) -> Self {
        let others = [start, end, axis.into(), step.into()].map(|it| self.graph.sizes(&[it]));
        self.apply("Slice", &others, &[])
    }

    pub(super) fn reduce(self, operator: &'static str, axes: &[i64], keeps_axes: bool) -> Self {
        let keeps = ("keepdims", Attribute::Int(keeps_axes.into()));
        self.apply(operator, &[self.graph.ints(axes)], &[keeps])
    }

    pub(super) fn concat(parts: &[Self], axis: i64) -> Self {
        match parts {
            [only] => *only,
            _ => parts[0].apply("Concat", &parts[1..], &[("axis", Attribute::Int(axis))]),
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<'g, T: Operand<'g>> $name<T> for Wire<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(stringify!($name), other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Wire<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map("Neg")
    }
}
