//! Operations on single elements and on pairs.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use crate::Kind;
use crate::onnx::call::{Argument, Call, Translated, unsupported};
use crate::onnx::wire::Wire;

fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Half | Kind::BFloat16 | Kind::Float | Kind::Double)
}

/// The operand `name` times any `alpha`.
pub(super) fn scaled<'g>(call: &Call<'g>, name: &str) -> Translated<Wire<'g>> {
    let operand = call.operand(name)?;
    Ok(if call.float("alpha") == Ok(1.0) { operand } else { operand * call.operand("alpha")? })
}

pub(super) fn multiply<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let operator = if call.kind() == Kind::Bool { "And" } else { "Mul" };
    Ok(call.input()?.with(operator, call.operand("other")?))
}

pub(super) fn divide<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    // ONNX rounds a quotient of integers towards zero, and libtorch has both ways.
    let kind = if is_float(call.kind()) { call.kind() } else { Kind::Double };
    let quotient = call.operand_as("self", kind)? / call.operand_as("other", kind)?;
    Ok(match call.text("rounding_mode") {
        "floor" => quotient.map("Floor"),
        "trunc" => quotient.map("Abs").map("Floor") * quotient.map("Sign"),
        _ => quotient,
    })
}

/// With the sign of the divisor.
pub(super) fn modulo<'g>(x: Wire<'g>, divisor: Wire<'g>) -> Wire<'g> {
    x - (x / divisor).map("Floor") * divisor
}

pub(super) fn remainder<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(modulo(call.operand_as("self", Kind::Double)?, call.operand_as("other", Kind::Double)?))
}

pub(super) fn add_product<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    let term = call.operand("tensor1")?.with(operator, call.operand("tensor2")?);
    Ok(call.input()? + term * call.operand("value")?)
}

pub(super) fn lerp<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    Ok(call.input()? + (call.operand("end")? - call.input()?) * call.operand("weight")?)
}

pub(super) fn power<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let base = call.input()?;
    Ok(match call.float("exponent") {
        Ok(2.0) => base * base,
        _ => base.with("Pow", call.operand("exponent")?),
    })
}

pub(super) fn round<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    if call.has("decimals") {
        unsupported("with `decimals`")
    } else {
        Ok(call.input()?.map("Round"))
    }
}

pub(super) fn clamp<'g>(call: &Call<'g>, [low, high]: [&str; 2]) -> Translated<Wire<'g>> {
    let raised = call.optional(low)?.into_iter().fold(call.input()?, |x, low| x.with("Max", low));
    Ok(call.optional(high)?.into_iter().fold(raised, |x, high| x.with("Min", high)))
}

pub(super) fn nan_to_num<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let input = call.input()?;
    let largest = if call.kind() == Kind::Double { f64::MAX } else { f32::MAX.into() };
    let cases = [
        (input.map("IsNaN").of_kind(Kind::Bool), call.float_or("nan", 0.0)?),
        (input.compare("Greater", largest), call.float_or("posinf", largest)?),
        (input.compare("Less", -largest), call.float_or("neginf", -largest)?),
    ];
    let replace = |rest, (found, value): (Wire<'g>, f64)| {
        found.choose(call.graph.scalar(value, call.kind()), rest)
    };
    Ok(cases.into_iter().fold(input, replace))
}

/// ONNX Runtime has `Sinh` only for `f32`.
pub(super) fn sinh<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let x = call.input()?;
    Ok(if x.kind == Kind::Double { (x.map("Exp") - (-x).map("Exp")) * 0.5 } else { x.map("Sinh") })
}

/// Likewise.
pub(super) fn asinh<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let x = call.input()?;
    let by_logarithm = || (x.map("Abs") + (x * x + 1.0).map("Sqrt")).map("Log") * x.map("Sign");
    Ok(if x.kind == Kind::Double { by_logarithm() } else { x.map("Asinh") })
}

pub(super) fn gelu<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let x = call.input()?;
    let odd_part = match call.text("approximate") {
        "tanh" => ((x + x * x * x * 0.044715) * FRAC_2_PI.sqrt()).map("Tanh"),
        _ => (x / FRAC_1_SQRT_2.recip()).map("Erf"),
    };
    Ok(x * (odd_part + 1.0) * 0.5)
}

pub(super) fn elu<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let x = call.input()?;
    let below = ((x * call.float("input_scale")?).map("Exp") - 1.0) * call.float("alpha")?;
    Ok(x.compare("Greater", 0.0).choose(x, below) * call.float("scale")?)
}

pub(super) fn leaky<'g>(call: &Call<'g>, slope: &str) -> Translated<Wire<'g>> {
    let x = call.input()?;
    Ok(x.compare("Greater", 0.0).choose(x, x * call.operand(slope)?))
}

pub(super) fn hard_sigmoid(x: Wire) -> Wire {
    (x / 6.0 + 0.5).with("Max", 0.0).with("Min", 1.0)
}

/// In a form that cannot overflow.
pub(super) fn softplus(x: Wire) -> Wire {
    x.map("Relu") + ((-x.map("Abs")).map("Exp") + 1.0).map("Log")
}

pub(super) fn scaled_softplus<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (x, beta) = (call.input()?, call.float("beta")?);
    Ok((x * beta).compare("Greater", call.float("threshold")?).choose(x, softplus(x * beta) / beta))
}

/// In the kind that libtorch compares in: a float before an integer, and a tensor's before a number's.
pub(super) fn compare<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    let priority = |name| {
        let kind = match call.get(name) {
            Argument::Tensor(wire, _) => wire.kind,
            Argument::Float(_) => Kind::Double,
            _ => Kind::Int64,
        };
        ((is_float(kind), kind != Kind::Bool, call.rank(name) > 0, kind.elt_size_in_bytes()), kind)
    };
    let kind = match std::cmp::max_by_key(priority("other"), priority("self"), |it| it.0).1 {
        Kind::Bool | Kind::Uint8 | Kind::Int8 | Kind::Int16 => Kind::Int,
        other => other,
    };
    Ok(call.operand_as("self", kind)?.compare(operator, call.operand_as("other", kind)?))
}

pub(super) fn logical<'g>(call: &Call<'g>, operator: &'static str) -> Translated<Wire<'g>> {
    if call.kind() != Kind::Bool {
        return unsupported("for integers");
    }
    Ok(call.input()?.apply(operator, call.optional("other")?.as_slice(), &[]))
}
