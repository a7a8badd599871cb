use super::indexing::triangle_mask;
use super::shapes::interleave;
use crate::Kind;
use crate::onnx::call::{Call, Translated, fixed, known, unsupported};
use crate::onnx::graph::Attribute::Int;
use crate::onnx::wire::Wire;

/// What a hidden key adds to a score. Infinity would make NaN of a row in which all are hidden.
const HIDDEN: f64 = -1e30;

pub(super) fn attention<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    if call.float("dropout_p")? > 0.0 {
        return unsupported("with dropout: call the network with `train` false");
    }
    let rank = call.rank("query");
    let last = rank as usize - 1;
    let depth = fixed(&call.shape("query")[last..])?[0];
    let queries = call.operand("query")? * call.float_or("scale", (depth as f64).sqrt().recip())?;
    let mut scores = queries.with("MatMul", for_each_head(call, "key")?.transpose(rank, [-2, -1]));
    let penalty = |is_seen: Wire<'g>| is_seen.choose(call.graph.scalar(0.0, call.kind()), HIDDEN);

    if call.flag("is_causal") {
        let sides = known(&["query", "key"].map(|name| call.shape(name)[last - 1]))?;
        scores =
            scores + penalty(triangle_mask(call, [sides[0], sides[1]], 0.into(), "LessOrEqual"));
    }
    let mask = call.tensor("attn_mask").ok();
    if let Some(mask) = mask {
        scores =
            scores + if mask.kind == Kind::Bool { penalty(mask) } else { mask.cast(call.kind()) };
    }
    let weights = scores.apply("Softmax", &[], &[("axis", Int(rank - 1))]);
    let mixed = weights.with("MatMul", for_each_head(call, "value")?);
    // libtorch gives zeros to a query that sees no key.
    Ok(mask.filter(|mask| mask.kind == Kind::Bool).map_or(mixed, |mask| {
        mixed * mask.cast(call.kind()).reduce("ReduceMax", &[call.rank("attn_mask") - 1], true)
    }))
}

/// The keys or the values, repeated for the query heads that share them.
fn for_each_head<'g>(call: &Call<'g>, name: &str) -> Translated<Wire<'g>> {
    if !call.flag("enable_gqa") {
        return call.operand(name);
    }
    let (axis, mut shape) = (call.rank(name) as usize - 3, call.shape(name).to_vec());
    let heads = fixed(&[call.shape("query")[axis], shape[axis]])?;
    shape[axis] = Some(heads[0].into());
    interleave(call, call.operand(name)?, axis, heads[0] / heads[1], &shape)
}
