//! What L-BFGS remembers of the loss's curvature.

use std::collections::VecDeque;

use gradkiln_backend::{Param, State, Tensor};

use super::{dot, flatten};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Memory {
    pairs: VecDeque<Pair>,
    /// The latest move, and the gradient from before it.
    latest: Option<(Tensor, Tensor)>,
}

/// A move, and how it changed the gradient.
struct Pair {
    moved: Tensor,
    change: Tensor,
    curvature: f64,
}

impl Pair {
    fn new(moved: Tensor, change: Tensor) -> Result<Self> {
        Ok(Self { curvature: dot(&change, &moved)?, moved, change })
    }
}

impl Memory {
    pub(super) fn is_empty(&self) -> bool {
        self.latest.is_none()
    }

    pub(super) fn record_move(&mut self, grad: &Tensor, along: &Tensor, length: f64) -> Result<()> {
        self.latest = Some((along.f_mul_scalar(length)?, grad.shallow_clone()));
        Ok(())
    }

    /// Learns from the latest move, and applies the inverse Hessian by the two-loop recursion.
    pub(super) fn direction(&mut self, grad: &Tensor, capacity: usize) -> Result<Tensor> {
        if let Some((moved, grad_before)) = self.latest.take() {
            let pair = Pair::new(moved, grad.f_sub(&grad_before)?)?;
            // A pair without positive curvature would make the estimate indefinite.
            if pair.curvature > 1e-10 {
                self.pairs.push_back(pair);
                self.pairs.drain(..self.pairs.len().saturating_sub(capacity));
            }
        }

        let mut direction = grad.f_neg()?;
        let mut alphas = Vec::with_capacity(self.pairs.len());
        for pair in self.pairs.iter().rev() {
            let alpha = dot(&pair.moved, &direction)? / pair.curvature;
            direction = direction.f_sub_(&pair.change.f_mul_scalar(alpha)?)?;
            alphas.push(alpha);
        }
        if let Some(newest) = self.pairs.back() {
            direction =
                direction.f_mul_scalar_(newest.curvature / dot(&newest.change, &newest.change)?)?;
        }
        for (pair, alpha) in self.pairs.iter().zip(alphas.into_iter().rev()) {
            let correction = alpha - dot(&pair.change, &direction)? / pair.curvature;
            direction = direction.f_add_(&pair.moved.f_mul_scalar(correction)?)?;
        }
        Ok(direction)
    }

    pub(crate) fn state(&self, params: &[Param]) -> Result<State> {
        let mut state = State::new();
        state.put("layout", &layout(params))?;
        state.put("pairs", &self.pairs.len())?;
        for (index, pair) in self.pairs.iter().enumerate() {
            state.put_tensor(format!("moved.{index}"), &pair.moved)?;
            state.put_tensor(format!("change.{index}"), &pair.change)?;
        }
        if let Some((moved, grad)) = &self.latest {
            state.put_tensor("moved", moved)?;
            state.put_tensor("grad", grad)?;
        }
        Ok(state)
    }

    pub(crate) fn from_state(state: &State, params: &[Param]) -> Result<Self> {
        if state.get::<Vec<(String, usize)>>("layout")? != layout(params) {
            let problem = "L-BFGS needs its parameters in the same order and sizes";
            return Err(Error::BadState(problem.into()));
        }
        let like = flatten(params, |_| None)?;
        let vector = |key: &str| {
            let stored = state.tensor(key)?.f_to_device(like.device())?;
            Ok::<_, Error>(stored.f_to_kind(like.f_kind()?)?)
        };
        let pair = |index| {
            Pair::new(vector(&format!("moved.{index}"))?, vector(&format!("change.{index}"))?)
        };
        let pairs = (0..state.get::<usize>("pairs")?).map(pair).collect::<Result<_>>()?;
        let has_moved = state.tensors().contains_key("moved");
        let latest = if has_moved { Some((vector("moved")?, vector("grad")?)) } else { None };
        Ok(Self { pairs, latest })
    }
}

fn layout(params: &[Param]) -> Vec<(String, usize)> {
    params.iter().map(|param| (param.name().to_owned(), param.tensor().numel())).collect()
}
