//! Gradients as results, which leave each tensor's own `grad` alone.

use super::node::wants_grad;
use crate::{Error, Result, Tensor, gpu};

/// The gradient of the sum of `output` by `input`. It can be part of a loss, or be differentiated again.
///
/// Where each row of `output` follows from that row of `input` alone, it is each row's derivative.
pub fn gradient(output: &Tensor, input: &Tensor) -> Result<Tensor> {
    Ok(gradients(output, &[input])?.remove(0))
}

/// As [`gradient`], for several inputs in one pass. One that `output` does not depend on gets zeros.
pub fn gradients(output: &Tensor, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
    differentiate(output, inputs, true)
}

/// As [`gradients`], but faster, as the results cannot be differentiated.
pub fn gradient_values(output: &Tensor, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
    differentiate(output, inputs, false)
}

fn differentiate(output: &Tensor, inputs: &[&Tensor], create_graph: bool) -> Result<Vec<Tensor>> {
    // Zeros would be a wrong answer here.
    if let Some(input) = inputs.iter().find(|input| !wants_grad(input)) {
        return Err(Error::BadArgument(match input.requires_grad() {
            true => "gradients are off here, as in validation: hold `GradMode::set(true)` from the forward pass on".into(),
            false => "an input has no gradient: call `set_requires_grad(true)` on it before the forward pass".into(),
        }));
    }
    gpu::stop_tracing(c"`step` takes a gradient")?;
    let found = match output.requires_grad() && !inputs.is_empty() {
        true => Tensor::f_run_backward(&[output], inputs, true, create_graph)?,
        false => inputs.iter().map(|_| Tensor::new()).collect(),
    };
    let or_zeros = |(grad, input): (Tensor, &&Tensor)| {
        if grad.defined() { Ok(grad) } else { input.f_zeros_like() }
    };
    Ok(found.into_iter().zip(inputs).map(or_zeros).collect::<Result<_, _>>()?)
}
