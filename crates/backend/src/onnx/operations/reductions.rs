//! Operations along one or more axes.

use crate::Kind;
use crate::onnx::call::{Argument, Call, Translated, known, unsupported};
use crate::onnx::graph::Attribute::Int;
use crate::onnx::wire::Wire;

/// None stands for all.
fn axes(call: &Call) -> Translated<Vec<i64>> {
    let (given, rank) = (call.ints("dim")?, call.rank("self"));
    let axes = given.iter().map(|axis| axis.rem_euclid(rank.max(1)));
    Ok(if given.is_empty() { (0..rank).collect() } else { axes.collect() })
}

fn reduce_wire<'g>(call: &Call, wire: Wire<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    Ok(wire.reduce(operator, &axes(call)?, call.flag("keepdim")))
}

pub(super) fn reduce<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    reduce_wire(call, call.input()?, operator)
}

pub(super) fn truth<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    let ones = call.operand_as("self", Kind::Bool)?.cast(Kind::Float);
    Ok(reduce_wire(call, ones, operator)?.compare("Greater", 0.0))
}

pub(super) fn position<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    let input = call.tensor("self")?;
    let (input, axis) =
        if call.has("dim") { (input, call.axis()?) } else { (input.reshape(&[-1]), 0) };
    let found = input.apply(operator, &[], &[("axis", Int(axis)), ("keepdims", Int(1))]);
    call.reshape(found.of_kind(Kind::Int64), call.result_shape())
}

/// Of two tensors, of all elements, or along an axis with the positions as a second result.
pub(super) fn extreme<'g>(
    call: &Call<'g>,
    [of_pairs, along_axes, of_positions]: [&'static str; 3],
) -> Translated<Wire<'g>> {
    match (call.optional("other")?, call.result) {
        (Some(other), _) => Ok(call.input()?.with(of_pairs, other)),
        (None, 0) => reduce(call, along_axes),
        (None, _) => position(call, of_positions),
    }
}

pub(super) fn softmax<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    Ok(call.input()?.apply(operator, &[], &[("axis", Int(call.axis()?))]))
}

pub(super) fn log_sum_exp<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let shifted = call.input()? - call.input()?.reduce("ReduceMax", &axes(call)?, true);
    Ok(reduce_wire(call, shifted.map("Exp"), "ReduceSum")?.map("Log") + reduce(call, "ReduceMax")?)
}

pub(super) fn norm<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (x, order) = (call.input()?, call.float_or("p", call.float_or("ord", 2.0)?)?);
    match order {
        1.0 => reduce_wire(call, x.map("Abs"), "ReduceSum"),
        2.0 => Ok(reduce_wire(call, x * x, "ReduceSum")?.map("Sqrt")),
        f64::INFINITY => reduce_wire(call, x.map("Abs"), "ReduceMax"),
        _ => unsupported("but for the orders 1, 2 and infinity"),
    }
}

pub(super) fn variance<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (x, axes) = (call.input()?, axes(call)?);
    let is_biased = matches!(call.get("unbiased"), Argument::Bool(false));
    let correction = call.float_or("correction", if is_biased { 0.0 } else { 1.0 })?;
    let sides = known(&Vec::from_iter(axes.iter().map(|&axis| call.shape("self")[axis as usize])))?;
    let sides = sides.into_iter().map(|side| call.graph.number(side, x.kind));
    let count = sides.fold(call.graph.scalar(1.0, x.kind), |count, side| count * side);
    let deviations = x - x.reduce("ReduceMean", &axes, true);
    Ok(reduce_wire(call, deviations * deviations, "ReduceSum")? / (count - correction))
}

/// The largest or the smallest in order, and their positions.
pub(super) fn top<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let axis = call.axis()?;
    let count = call.graph.sizes(&known(&call.result_shape()[axis as usize..][..1])?);
    let is_descending = call.flag("largest") || call.flag("descending");
    let attributes = [("axis", Int(axis)), ("largest", Int(is_descending.into()))];
    let outputs = call.tensor("self")?.apply_for::<2>("TopK", &[Some(count)], &attributes);
    Ok(outputs[call.result].of_kind(call.kind()))
}
