//! Operations that pick elements.

use super::elementwise::modulo;
use crate::Kind;
use crate::onnx::call::{Argument, Call, Translated, fixed, known, unsupported};
use crate::onnx::graph::Attribute::Int;
use crate::onnx::size::Size;
use crate::onnx::wire::Wire;

/// A position along the axis `dim`, of which a negative one counts from the end.
fn from_start(call: &Call, position: Size) -> Translated<Size> {
    Ok(match position.fixed() {
        Some(..0) => position + known(&call.shape("self")[call.axis()? as usize..][..1])?[0],
        _ => position,
    })
}

pub(super) fn slice<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let bounds = [call.size_or("start", 0)?, call.size_or("end", i64::MAX)?];
    let (axis, step) = (call.axis()?, call.int("step")?);
    if step == 1 || fixed(&call.shape("self")[axis as usize..][..1]).is_ok() {
        return Ok(call.input()?.slice(axis, bounds, step));
    }
    // tract has no step along a free axis.
    let (part, int) = (call.input()?.slice(axis, bounds, 1), |it: i64| call.graph.size(it.into()));
    let length = part.map("Shape").of_kind(Kind::Int64).gather(0, int(axis));
    Ok(part.gather(axis, int(0).apply("Range", &[length, int(step)], &[])))
}

pub(super) fn narrow<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let start = from_start(call, call.size("start")?)?;
    Ok(call.input()?.slice(call.axis()?, [start, start + call.size("length")?], 1))
}

pub(super) fn select<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(call.input()?.gather(call.axis()?, call.graph.size(call.size("index")?)))
}

pub(super) fn unbind<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(call.input()?.gather(call.axis()?, call.graph.size((call.result as i64).into())))
}

pub(super) fn index_select<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let indices = call.tensor("index")?;
    let indices = if call.rank("index") == 0 { indices.unsqueeze(0) } else { indices };
    Ok(call.input()?.gather(call.axis()?, indices))
}

pub(super) fn gather<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let axis = ("axis", Int(call.axis()?));
    Ok(call.input()?.apply("GatherElements", &[call.tensor("index")?], &[axis]))
}

pub(super) fn index<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let Argument::List(indices) = call.get("indices") else {
        return unsupported("without indices");
    };
    let given = (0..).zip(indices).filter(|(_, index)| !matches!(index, Argument::Absent));
    match Vec::from_iter(given)[..] {
        [(axis, Argument::Tensor(indices, _))]
            if matches!(indices.kind, Kind::Int64 | Kind::Int) =>
        {
            Ok(call.input()?.gather(axis, *indices))
        }
        _ => unsupported("but with one tensor of integers"),
    }
}

pub(super) fn one_hot<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let classes @ 0.. = call.int("num_classes")? else {
        return unsupported("without `num_classes`");
    };
    Ok(call
        .input()?
        .unsqueeze(call.rank("self"))
        .compare("Equal", call.graph.range(classes.into())))
}

/// Counts the sorted values below each one, as ONNX has no search.
pub(super) fn search_sorted<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    if call.has("sorter") {
        return unsupported("with a `sorter`");
    }
    let (sorted, rank) = (call.tensor("sorted_sequence")?, call.rank("self"));
    let values = call.operand_as("self", sorted.kind)?.unsqueeze(rank);
    let is_right = call.flag("right") || call.text("side") == "right";
    let sorted = sorted.unsqueeze(call.rank("sorted_sequence") - 1);
    let is_below = sorted.compare(if is_right { "LessOrEqual" } else { "Less" }, values);
    Ok(is_below.cast(Kind::Float).reduce("ReduceSum", &[rank], false))
}

/// Compares each column's number with that of the row plus the `diagonal`.
pub(super) fn triangle_mask<'g>(
    call: &Call<'g>,
    [rows, columns]: [Size; 2],
    diagonal: Size,
    operator: &'static str,
) -> Wire<'g> {
    let rows = call.graph.range(rows).unsqueeze(1) + call.graph.number(diagonal, Kind::Int64);
    call.graph.range(columns).compare(operator, rows)
}

pub(super) fn triangle<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    let sides = known(&call.shape("self")[call.rank("self") as usize - 2..])?;
    let is_kept = triangle_mask(call, [sides[0], sides[1]], call.size("diagonal")?, operator);
    Ok(is_kept.choose(call.input()?, 0.0))
}

/// The first half of an axis, times the sigmoid of the second.
pub(super) fn glu<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (x, axis) = (call.input()?, call.axis()?);
    let half = known(&call.result_shape()[axis as usize..][..1])?[0];
    Ok(x.slice(axis, [0.into(), half], 1) * x.slice(axis, [half, half + half], 1).map("Sigmoid"))
}

pub(super) fn roll<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (shifts, axes) = (call.ints("shifts")?, call.ints("dims")?);
    if axes.is_empty() {
        return unsupported("without `dims`");
    }
    shifts.into_iter().zip(axes).try_fold(call.input()?, |x, (shift, axis)| {
        let axis = axis.rem_euclid(call.rank("self"));
        let side = known(&call.shape("self")[axis as usize..][..1])?[0];
        let sources = call.graph.range(side).cast(Kind::Double) - shift as f64;
        Ok(x.gather(axis, modulo(sources, call.graph.number(side, Kind::Double)).cast(Kind::Int64)))
    })
}
