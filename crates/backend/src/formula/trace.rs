//! Records a formula as a list of operations.

use std::cell::RefCell;

use super::Formula;
use super::real::{Real, Sealed, operator};
use crate::shim::{Binary, Unary};

/// A constant, or the result of the operation at an index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Constant(f64),
    Result(usize),
}

/// An operation. At least one of its arguments is not a constant.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    /// The weight, the gradient or a state tensor. These come first, in that order.
    Input,
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Select(usize, Value, Value),
}

impl Operation {
    pub(super) fn reads(&self, index: usize) -> bool {
        let value = Value::Result(index);
        match *self {
            Self::Input => false,
            Self::Unary(_, argument) => argument == value,
            Self::Binary(_, left, right) => left == value || right == value,
            Self::Select(condition, yes, no) => condition == index || yes == value || no == value,
        }
    }
}

/// A formula as data.
pub(super) struct Program {
    pub(super) operations: Vec<Operation>,
    /// The final value of each input.
    pub(super) outputs: Vec<Value>,
}

impl Program {
    pub(super) fn of(formula: &impl Formula, slots: usize) -> Self {
        let tape = RefCell::new(vec![Operation::Input; 2 + slots]);
        let input = |index| Traced::Result(&tape, index);
        let (mut weight, grad) = (input(0), input(1));
        let mut state: Vec<_> = (2..2 + slots).map(input).collect();
        formula.apply(&mut weight, grad, &mut state);

        let outputs = [weight, grad].into_iter().chain(state).map(Traced::value).collect();
        Self { operations: tape.take(), outputs }
    }

    /// The same operations, with `constant(n)` in place of the `n`th constant.
    pub(super) fn with_constants(&self, constant: impl Fn(usize) -> f64) -> Self {
        let mut count = 0;
        let mut replace = |value| match value {
            Value::Result(_) => value,
            Value::Constant(_) => {
                count += 1;
                Value::Constant(constant(count - 1))
            }
        };
        let operations = self.operations.iter().map(|&operation| match operation {
            Operation::Input => operation,
            Operation::Unary(op, argument) => Operation::Unary(op, replace(argument)),
            Operation::Binary(op, a, b) => Operation::Binary(op, replace(a), replace(b)),
            Operation::Select(condition, a, b) => {
                Operation::Select(condition, replace(a), replace(b))
            }
        });
        let operations = operations.collect();
        Self { operations, outputs: self.outputs.iter().copied().map(replace).collect() }
    }
}

type Tape = RefCell<Vec<Operation>>;

/// The `Real` that records. Operations on constants alone are done at once.
#[derive(Clone, Copy)]
enum Traced<'a> {
    Constant(f64),
    Result(&'a Tape, usize),
}

impl<'a> Traced<'a> {
    fn value(self) -> Value {
        match self {
            Self::Constant(value) => Value::Constant(value),
            Self::Result(_, index) => Value::Result(index),
        }
    }

    fn record(tape: &'a Tape, operation: Operation) -> Self {
        tape.borrow_mut().push(operation);
        Self::Result(tape, tape.borrow().len() - 1)
    }

    fn map(self, op: Unary, on_constant: fn(f64) -> f64) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(on_constant(value)),
            Self::Result(tape, _) => Self::record(tape, Operation::Unary(op, self.value())),
        }
    }

    fn combine(self, right: Self, op: Binary) -> Self {
        match (self, right) {
            (Self::Result(tape, _), _) | (_, Self::Result(tape, _)) => {
                Self::record(tape, Operation::Binary(op, self.value(), right.value()))
            }
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(match op {
                Binary::Add => a + b,
                Binary::Sub => a - b,
                Binary::Mul => a * b,
                Binary::Div => a / b,
                Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => f64::NAN,
                Binary::Min => a.min(b),
                Binary::Max => a.max(b),
            }),
        }
    }
}

impl Sealed for Traced<'_> {}

impl Real for Traced<'_> {
    fn constant(value: f64) -> Self {
        Self::Constant(value)
    }

    fn sqrt(self) -> Self {
        self.map(Unary::Sqrt, f64::sqrt)
    }

    fn abs(self) -> Self {
        self.map(Unary::Abs, f64::abs)
    }

    fn sign(self) -> Self {
        self.map(Unary::Sign, |value| f64::from(value > 0.0) - f64::from(value < 0.0))
    }

    fn min(self, other: Self) -> Self {
        self.combine(other, Binary::Min)
    }

    fn max(self, other: Self) -> Self {
        self.combine(other, Binary::Max)
    }

    fn select(self, if_positive: Self, otherwise: Self) -> Self {
        match self {
            Self::Constant(condition) if condition > 0.0 => if_positive,
            Self::Constant(_) => otherwise,
            Self::Result(tape, condition) => Self::record(
                tape,
                Operation::Select(condition, if_positive.value(), otherwise.value()),
            ),
        }
    }
}

impl std::ops::Neg for Traced<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Unary::Neg, |value| -value)
    }
}

operator!([] Traced<'_>, Add::add, AddAssign::add_assign, Binary::Add);
operator!([] Traced<'_>, Sub::sub, SubAssign::sub_assign, Binary::Sub);
operator!([] Traced<'_>, Mul::mul, MulAssign::mul_assign, Binary::Mul);
operator!([] Traced<'_>, Div::div, DivAssign::div_assign, Binary::Div);
