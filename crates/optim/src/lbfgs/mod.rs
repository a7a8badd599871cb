//! L-BFGS, which treats all parameters as one vector and evaluates the loss itself.

mod line_search;
mod memory;

use gradkiln_backend::internal::upcast_half;
use gradkiln_backend::{GradMode, Param, Tensor, options};
use serde::{Deserialize, Serialize};

use line_search::{Probe, strong_wolfe};
pub(crate) use memory::Memory;

use crate::error::{at_least_one, non_negative};
use crate::{Error, Result};

options! {
    /// Limited-memory BFGS, as `torch.optim.LBFGS`. It suits full batches.
    /// The default learning rate is 1.
    ///
    /// Step it with [`Optimizer::step_with`](crate::Optimizer::step_with).
    pub struct Lbfgs {
        /// The maximum number of iterations in one step.
        max_iter: u64 = 20,
        /// The evaluations after which a step ends. By default a quarter more than `max_iter`.
        max_eval: Option<u64> = None,
        /// A step ends when no element of the gradient is larger.
        tolerance_grad: f64 = 1e-7,
        /// A step ends when the loss or the weights change by less.
        tolerance_change: f64 = 1e-9,
        /// The number of iterations remembered. Each takes twice the parameters' memory.
        history_size: u64 = 100,
        /// How far to go along each direction.
        line_search: LineSearch = LineSearch::None,
    }
}

/// How L-BFGS sizes an iteration's move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LineSearch {
    /// By the learning rate.
    None,
    /// By a search for a point that meets the strong Wolfe conditions.
    StrongWolfe,
}

impl Lbfgs {
    pub(crate) fn check(&self) -> Result<()> {
        at_least_one("max_iter", self.max_iter)?;
        at_least_one("history_size", self.history_size)?;
        at_least_one("max_eval", self.max_eval.unwrap_or(1))?;
        non_negative("tolerance_grad", self.tolerance_grad)?;
        non_negative("tolerance_change", self.tolerance_change)
    }

    pub(crate) fn step<E: From<Error>>(
        &self,
        memory: &mut Memory,
        params: &[Param],
        lr: f64,
        evaluate: &mut dyn FnMut() -> Result<Tensor, E>,
    ) -> Result<Tensor, E> {
        let mut objective = Objective { params, closure: evaluate, evaluations: 0 };
        let (first_loss, mut here) = objective.evaluate()?;
        let max_eval = self.max_eval.unwrap_or(self.max_iter.saturating_mul(5) / 4);

        for iteration in 1..=self.max_iter {
            if max_abs(&here.grad)? <= self.tolerance_grad || !here.loss.is_finite() {
                break;
            }
            let length =
                if memory.is_empty() { lr * l1_norm(&here.grad)?.recip().min(1.0) } else { lr };
            let direction = memory.direction(&here.grad, self.history_size as usize)?;
            let (slope, max_move) = (dot(&here.grad, &direction)?, max_abs(&direction)?);
            memory.record_move(&here.grad, &direction, length)?;
            if slope > -self.tolerance_change {
                break;
            }

            let start = flatten(params, |param| Some(param.tensor().shallow_clone()))?;
            let loss_before = here.loss;
            let length = if self.line_search == LineSearch::StrongWolfe {
                let origin =
                    Probe { length: 0.0, loss: here.loss, slope, grad: here.grad.shallow_clone() };
                let budget = max_eval.saturating_sub(objective.evaluations);
                let resolution = self.tolerance_change / max_move;
                let best = strong_wolfe(origin, length, resolution, budget, |length| {
                    set_weights(params, &start, &direction, length)?;
                    let (_, Point { loss, grad }) = objective.evaluate()?;
                    Ok::<_, E>(Probe { length, loss, slope: dot(&grad, &direction)?, grad })
                })?;
                memory.record_move(&here.grad, &direction, best.length)?;
                set_weights(params, &start, &direction, best.length)?;
                here = Point { loss: best.loss, grad: best.grad };
                best.length
            } else {
                set_weights(params, &start, &direction, length)?;
                if iteration < self.max_iter {
                    here = objective.evaluate()?.1;
                }
                length
            };

            let has_converged = max_move * length.abs() <= self.tolerance_change
                || (here.loss - loss_before).abs() < self.tolerance_change;
            if has_converged || objective.evaluations >= max_eval {
                break;
            }
        }
        Ok(first_loss)
    }
}

struct Point {
    loss: f64,
    grad: Tensor,
}

struct Objective<'a, E> {
    params: &'a [Param],
    closure: &'a mut dyn FnMut() -> Result<Tensor, E>,
    evaluations: u64,
}

impl<E: From<Error>> Objective<'_, E> {
    fn evaluate(&mut self) -> Result<(Tensor, Point), E> {
        self.params.iter().try_for_each(Param::clear_grad).map_err(Error::from)?;
        let loss = (self.closure)()?;
        self.evaluations = self.evaluations.saturating_add(1);
        let value = f64::try_from(&loss).map_err(Error::from)?;
        Ok((loss, Point { loss: value, grad: flatten(self.params, Param::grad)? }))
    }
}

/// One vector of a tensor for each parameter, with zeros where there is none.
fn flatten(params: &[Param], pick: impl Fn(&Param) -> Option<Tensor>) -> Result<Tensor> {
    let _no_grad = GradMode::set(false);
    let part = |param: &Param| {
        let tensor = pick(param).map_or_else(|| param.tensor().f_zeros_like(), Ok)?;
        Ok(upcast_half(&tensor)?.f_reshape(-1)?)
    };
    Ok(Tensor::f_cat(&params.iter().map(part).collect::<Result<Vec<_>>>()?, 0)?)
}

/// Sets the trainable parameters to `start + length * direction`.
fn set_weights(params: &[Param], start: &Tensor, direction: &Tensor, length: f64) -> Result<()> {
    let _no_grad = GradMode::set(false);
    let sizes: Vec<_> = params.iter().map(|param| param.tensor().numel() as i64).collect();
    let parts = start.f_add(&direction.f_mul_scalar(length)?)?.f_split_with_sizes(sizes, 0)?;
    for (param, part) in params.iter().zip(parts).filter(|(param, _)| param.is_trainable()) {
        param.tensor().shallow_clone().f_copy_(&part.f_view_as(param.tensor())?)?;
    }
    Ok(())
}

fn dot(a: &Tensor, b: &Tensor) -> Result<f64> {
    Ok(a.f_dot(b)?.f_double_value(&[])?)
}

fn max_abs(vector: &Tensor) -> Result<f64> {
    Ok(vector.f_abs()?.f_max()?.f_double_value(&[])?)
}

fn l1_norm(vector: &Tensor) -> Result<f64> {
    Ok(vector.f_abs()?.f_sum(None)?.f_double_value(&[])?)
}
