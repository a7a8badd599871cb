//! Runs one element-wise formula over many tensors.
//!
//! A formula is generic over [`Real`]. With `Lanes` it is compiled into one vector loop
//! (`fused`). With `Traced` it records its operations, which `lists` replays with libtorch's
//! multi-tensor calls, and which `source` turns into a CUDA kernel for `generated` to launch.

mod fused;
mod generated;
mod lanes;
mod lists;
mod real;
mod source;
mod trace;

pub use real::Real;

use crate::error::catch_panic;
use crate::vector_unit::VectorUnit;
use crate::{Device, Error, GradMode, Result, Tensor, gpu};

/// The most state tensors that a formula can have for each weight.
const MAX_SLOTS: usize = 6;

/// A weight, its gradient and its slots.
const MAX_COLUMNS: usize = 2 + MAX_SLOTS;

/// An update of one weight and its state, from its gradient.
pub trait Formula: Sync {
    /// Updates one element. Mark it `#[inline(always)]`, so that it gets the loop's instructions.
    fn apply<R: Real>(&self, weight: &mut R, grad: R, state: &mut [R]);
}

/// The tensors that a formula works on for one weight. All have the same shape.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a> {
    weight: &'a Tensor,
    grad: &'a Tensor,
    state: &'a [Tensor],
}

impl<'a> Operands<'a> {
    /// `weight` and `state` will be written in place, and `grad` only read.
    pub fn new(weight: &'a Tensor, grad: &'a Tensor, state: &'a [Tensor]) -> Self {
        Self { weight, grad, state }
    }

    /// The weight, the gradient, then the state.
    fn tensors(&self) -> impl Iterator<Item = &'a Tensor> + use<'a> {
        [self.weight, self.grad].into_iter().chain(self.state)
    }

    fn check_shapes(&self) -> Result<()> {
        let expected = self.weight.size();
        match self.tensors().skip(1).map(Tensor::size).find(|found| *found != expected) {
            Some(found) => Err(Error::BadArgument(format!(
                "a gradient or state of shape {found:?} cannot update a weight of shape {expected:?}"
            ))),
            None => Ok(()),
        }
    }
}

/// How a formula is run. The results agree to rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpdatePath {
    /// One pass for dense `f32` tensors, which on a GPU is a generated kernel, and tensor lists for
    /// the rest.
    #[default]
    Fastest,
    /// libtorch's multi-tensor operations, which work for every device, type and layout.
    TensorList,
}

/// Applies `formula` to every element of every entry of `operands`.
///
/// Half-precision tensors are computed in `f32` and rounded once.
pub fn apply_formula(
    formula: &impl Formula,
    operands: &[Operands],
    path: UpdatePath,
) -> Result<()> {
    apply_formula_unless(formula, operands, path, None)
}

/// As [`apply_formula`], but changes nothing if the one `f32` in `skip` is not zero. That is decided
/// on the device, so nothing waits for it.
pub fn apply_formula_unless(
    formula: &impl Formula,
    operands: &[Operands],
    path: UpdatePath,
    skip: Option<&Tensor>,
) -> Result<()> {
    let slots = operands.first().map_or(0, |first| first.state.len());
    if slots > MAX_SLOTS || operands.iter().any(|each| each.state.len() != slots) {
        return Err(Error::BadArgument(format!(
            "a formula takes the same number of state tensors for each weight, and at most {MAX_SLOTS}"
        )));
    }

    let _no_grad = GradMode::set(false);
    let may_fuse = path == UpdatePath::Fastest && skip.is_none() && gpu::is_host(Device::Cpu);
    let (mut spans, mut others) = (Vec::with_capacity(operands.len()), Vec::new());
    for &each in operands {
        if may_fuse && let Some(span) = fused::Span::of(each)? {
            spans.push(span);
        } else {
            each.check_shapes()?;
            others.push(each);
        }
    }
    if !others.is_empty() {
        let program = catch_panic(|| trace::Program::of(formula, slots))?;
        if path == UpdatePath::Fastest {
            others = generated::run(&program, others, skip)?;
        }
        lists::run(&program, &others, skip)?;
    }
    fused::run(formula, &spans, VectorUnit::best())
}
