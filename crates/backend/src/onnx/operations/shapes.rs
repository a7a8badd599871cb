//! Operations that arrange elements anew.

use crate::Kind;
use crate::onnx::call::{Argument, Call, Translated, fixed, known, unsupported};
use crate::onnx::graph::Attribute::Text;
use crate::onnx::size::Size;
use crate::onnx::wire::Wire;

pub(super) fn reshape<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (input, shape) = (call.tensor("self")?, call.result_shape());
    if input.kind != call.kind() {
        return unsupported("for another kind");
    }
    let is_same = shape == call.shape("self") && known(shape).is_ok();
    if is_same { Ok(input) } else { call.reshape(input, shape) }
}

pub(super) fn unsqueeze<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(call.input()?.unsqueeze(call.int("dim")?.rem_euclid(call.rank("self") + 1)))
}

pub(super) fn permute<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let axes = call.ints("dims")?.into_iter().map(|axis| axis.rem_euclid(call.rank("self")));
    Ok(call.input()?.permute(axes.collect()))
}

pub(super) fn transpose<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(call.input()?.transpose(call.rank("self").max(1), [call.int("dim0")?, call.int("dim1")?]))
}

/// Along a new axis if it `stacks`.
pub(super) fn join<'g>(call: &Call<'g>, stacks: bool) -> Translated<Wire<'g>> {
    let axis = call.int("dim")?.rem_euclid(call.result_shape().len() as i64);
    let parts = call.tensors("tensors")?.into_iter().map(|(part, _)| part.cast(call.kind()));
    let parts = parts.map(|part| if stacks { part.unsqueeze(axis) } else { part });
    Ok(Wire::concat(&Vec::from_iter(parts), axis))
}

pub(super) fn split<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let axis = call.axis()?;
    if call.results.len() == 1 && call.has("split_size") {
        // A larger input would have more parts.
        fixed(&call.shape("self")[axis as usize..][..1])?;
    }
    let sides = call.results[..=call.result].iter().map(|(_, shape)| shape[axis as usize]);
    let sides = known(&Vec::from_iter(sides))?;
    let end = sides.iter().fold(Size::from(0), |end, side| end + *side);
    let part = call.input()?.slice(axis, [end - sides[call.result], end], 1);
    if call.results.len() == 1 { call.input() } else { Ok(part) }
}

pub(super) fn flip<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    call.ints("dims")?.into_iter().try_fold(call.input()?, |input, axis| {
        let axis = axis.rem_euclid(call.rank("self"));
        let side = known(&call.shape("self")[axis as usize..][..1])?[0];
        Ok(input
            .gather(axis, call.graph.number(side - 1.into(), Kind::Int64) - call.graph.range(side)))
    })
}

pub(super) fn repeat<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let repeats = call.sizes("repeats")?;
    let input =
        (call.rank("self")..repeats.len() as i64).fold(call.input()?, |it, _| it.unsqueeze(0));
    Ok(input.with("Tile", call.graph.sizes(&repeats)))
}

/// Repeats each index of an `axis`, to give the `result` shape.
pub(super) fn interleave<'g>(
    call: &Call<'g>,
    input: Wire<'g>,
    axis: usize,
    repeats: i64,
    result: &[Option<Size>],
) -> Translated<Wire<'g>> {
    let mut factors = vec![1; result.len() + 1];
    factors[axis + 1] = repeats;
    call.reshape(input.unsqueeze(axis as i64 + 1).with("Expand", call.graph.ints(&factors)), result)
}

pub(super) fn repeat_interleave<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    interleave(
        call,
        call.input()?,
        call.axis()? as usize,
        call.int("repeats")?,
        call.result_shape(),
    )
}

/// libtorch lists both ends of the last axis first, and ONNX the starts of all axes.
pub(super) fn pad<'g>(call: &Call<'g>, name: &str, mode: &'static str) -> Translated<Wire<'g>> {
    let (given, rank) = (call.ints(name)?, call.rank("self") as usize);
    if given.iter().any(|&amount| amount < 0) {
        return unsupported("with negative padding");
    }
    let mut pads = vec![0; 2 * rank];
    for (axis, pair) in (0..rank).rev().zip(given.chunks_exact(2)) {
        (pads[axis], pads[rank + axis]) = (pair[0], pair[1]);
    }
    let others =
        Vec::from_iter([call.graph.ints(&pads)].into_iter().chain(call.optional("value")?));
    Ok(call.input()?.apply("Pad", &others, &[("mode", Text(mode))]))
}

pub(super) fn arange<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let mut values = call.graph.range(known(call.result_shape())?[0]).cast(call.kind());
    if call.has("step") && call.float("step") != Ok(1.0) {
        values = values * call.operand("step")?;
    }
    let starts_at_zero =
        matches!(call.get("start"), Argument::Absent) || call.float("start") == Ok(0.0);
    Ok(if starts_at_zero { values } else { values + call.operand("start")? })
}
