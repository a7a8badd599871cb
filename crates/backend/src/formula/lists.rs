//! The general path: replays a traced formula with libtorch's multi-tensor operations.

use super::Operands;
use super::trace::{Operation, Program, Value};
use crate::shim::{self, Binary, Unary};
use crate::tensors::upcast_half;
use crate::{Result, Tensor};

/// Each operation makes a temporary for its whole list, so lists end at about this many elements.
const LIST_ELEMENTS: usize = 1 << 24;

pub(super) fn run(program: &Program, operands: &[Operands], skip: Option<&Tensor>) -> Result<()> {
    // Multi-tensor kernels want one device and one type.
    let mut elements = 0;
    let lists = operands.chunk_by(|a, b| {
        elements += a.weight.numel();
        let alike = a.weight.device() == b.weight.device()
            && a.weight.f_kind().ok() == b.weight.f_kind().ok();
        if !alike || elements >= LIST_ELEMENTS {
            elements = 0;
            return false;
        }
        true
    });
    lists.into_iter().try_for_each(|list| run_list(program, list, skip))
}

fn run_list(program: &Program, operands: &[Operands], skip: Option<&Tensor>) -> Result<()> {
    let column =
        |index| operands.iter().filter_map(|each| each.tensors().nth(index)).collect::<Vec<_>>();

    let mut results: Vec<Vec<Tensor>> = Vec::with_capacity(program.operations.len());
    for (index, operation) in program.operations.iter().enumerate() {
        results.push(match *operation {
            Operation::Input => {
                column(index).into_iter().map(upcast_half).collect::<Result<_>>()?
            }
            Operation::Unary(op, argument) => {
                shim::foreach_unary(op, &list_of(argument, &results)?)?
            }
            Operation::Binary(op, left, right) => binary(op, left, right, &results)?,
            Operation::Select(condition, yes, no) => {
                select(&results[condition], &list_of(yes, &results)?, &list_of(no, &results)?)?
            }
        });
        let still_needed = |earlier| {
            program.outputs.contains(&Value::Result(earlier))
                || program.operations[index + 1..].iter().any(|later| later.reads(earlier))
        };
        for earlier in (program.outputs.len()..=index).filter(|&earlier| !still_needed(earlier)) {
            results[earlier].clear();
        }
    }

    let mut writes = Vec::new();
    for (input, &output) in program.outputs.iter().enumerate() {
        match output {
            Value::Result(source) if source == input => {}
            // One input becomes another, and may be overwritten before that.
            Value::Result(source) if source < program.outputs.len() => {
                writes.push((input, shim::foreach_scalar(Binary::Mul, &results[source], 1.0)?));
            }
            _ => writes.push((input, list_of(output, &results)?)),
        }
    }
    if let Some(skip) = skip.map(|skip| skip.f_reshape([0; 0])?.f_ne(0.0)).transpose()? {
        for (input, values) in &mut writes {
            for (value, before) in values.iter_mut().zip(&results[*input]) {
                *value = before.f_where_self(&skip.f_to_device(before.device())?, value)?;
            }
        }
    }
    writes.iter().try_for_each(|(input, values)| shim::foreach_copy(&column(*input), values))
}

/// The tensors of a value. A constant takes the shapes of the weights.
fn list_of(value: Value, results: &[Vec<Tensor>]) -> Result<Vec<Tensor>> {
    match value {
        Value::Result(index) => Ok(results[index].iter().map(Tensor::shallow_clone).collect()),
        Value::Constant(value) => {
            results[0].iter().map(|weight| Ok(weight.f_full_like(value)?)).collect()
        }
    }
}

fn binary(op: Binary, left: Value, right: Value, results: &[Vec<Tensor>]) -> Result<Vec<Tensor>> {
    match (left, right) {
        (_, Value::Constant(right)) => shim::foreach_scalar(op, &list_of(left, results)?, right),
        (Value::Result(left), Value::Result(right)) => {
            shim::foreach_binary(op, &results[left], &results[right])
        }
        // libtorch takes a scalar on the right only.
        (Value::Constant(left), Value::Result(right)) => match op {
            Binary::Sub => {
                let negated = shim::foreach_unary(Unary::Neg, &results[right])?;
                shim::foreach_scalar(Binary::Add, &negated, left)
            }
            Binary::Div => {
                let reciprocals = shim::foreach_unary(Unary::Reciprocal, &results[right])?;
                shim::foreach_scalar(Binary::Mul, &reciprocals, left)
            }
            commutative => shim::foreach_scalar(commutative, &results[right], left),
        },
    }
}

/// libtorch has no multi-tensor comparison, so this goes tensor by tensor.
fn select(conditions: &[Tensor], yes: &[Tensor], no: &[Tensor]) -> Result<Vec<Tensor>> {
    let choices = conditions.iter().zip(yes.iter().zip(no));
    choices.map(|(condition, (yes, no))| Ok(yes.f_where_self(&condition.f_gt(0.0)?, no)?)).collect()
}
