//! A step's forward and backward passes as a CUDA graph.
//!
//! The update stays outside the graph, so schedules, clipping and loss scaling work as ever. What
//! the task logs is computed inside it, and added to the ledgers after each replay.

use gradkiln_backend::gpu::{self, Graph};
use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{GradMode, Kind, Param, Params, Tensor, set_grad};
use gradkiln_data::Batch;
use gradkiln_optim::Optimizer;

use super::gradients::Abort;
use crate::context::Ledger;
use crate::error::require;
use crate::{Context, Error, Result, Task};

/// The ordinary steps before a capture, in which libraries make their plans and workspaces.
const WARM_UP: usize = 3;

/// A fit whose batches keep changing their shape gains nothing from further captures.
const MOST_CAPTURES: usize = 8;

#[derive(Default)]
pub(super) struct Replay {
    captured: Option<Captured>,
    captures: usize,
    /// The form of the latest steps, and how many in a row have had it.
    streak: (Form, usize),
    /// How many of the optimizer's parameters are known to be the task's.
    covered: usize,
}

/// What two steps must have in common to be the same work.
#[derive(Clone, Default, PartialEq)]
struct Form {
    examples: Vec<usize>,
    tensors: Vec<(Vec<i64>, Option<Kind>)>,
    trainable: Vec<bool>,
}

/// A graph, and the memory that it reads and writes.
struct Captured {
    graph: Graph,
    form: Form,
    inputs: Vec<Tensor>,
    loss: Tensor,
    grads: Vec<Option<Tensor>>,
    of_step: Ledger,
    of_epoch: Ledger,
}

impl Replay {
    /// Drops the graph, since the task may have changed.
    pub(super) fn forget(&mut self) {
        (self.captured, self.streak) = Default::default();
    }

    /// A replay hands out the gradients of the task's parameters, and the optimizer may gain others.
    pub(super) fn covers(&mut self, optimizer: &Optimizer, params: &Params) -> bool {
        let is_own = |param: &Param| params.parameters().any(|own| own.is_same(param));
        let count = optimizer.parameters().count();
        std::mem::replace(&mut self.covered, count) == count || optimizer.parameters().all(is_own)
    }

    /// Has the effect of `gradients`, by a replay once steps of this form have become the rule.
    pub(super) fn run<T: Task>(
        &mut self,
        task: &mut T,
        window: &mut [T::Batch],
        cx: &mut Context,
        mut gradients: impl FnMut(&mut T, &[T::Batch], &mut Context) -> Result<Tensor, Abort>,
    ) -> Result<Tensor, Abort> {
        let tensors = tensors_of(window);
        let form = Form {
            examples: window.iter().map(Batch::examples).collect(),
            tensors: tensors.iter().map(|tensor| (tensor.size(), tensor.f_kind().ok())).collect(),
            trainable: task.params().parameters().map(Param::is_trainable).collect(),
        };
        let earlier = if self.streak.0 == form { self.streak.1 } else { 0 };
        self.streak = (form, earlier + 1);
        let form = &self.streak.0;

        let is_captured = self.captured.as_ref().is_some_and(|captured| captured.form == *form);
        if !is_captured && earlier >= WARM_UP && self.captures < MOST_CAPTURES {
            (self.captured, self.captures) = (None, self.captures + 1);
            match Captured::of(task, window, cx, form, &mut gradients) {
                Ok(captured) => self.captured = Some(captured),
                Err(error) => {
                    gpu::warn(format!("steps are not replayed as a CUDA graph: {error}"));
                    self.captures = MOST_CAPTURES;
                }
            }
        }
        match self.captured.as_mut().filter(|captured| captured.form == *form) {
            Some(captured) => Ok(captured.replay(task.params(), &tensors, cx)?),
            None => gradients(task, window, cx),
        }
    }
}

impl Captured {
    /// Whether it succeeds or fails, it leaves no gradient, no log and no random number used.
    fn of<T: Task>(
        task: &mut T,
        window: &mut [T::Batch],
        cx: &mut Context,
        form: &Form,
        gradients: impl FnOnce(&mut T, &[T::Batch], &mut Context) -> Result<Tensor, Abort>,
    ) -> Result<Self> {
        let device = task.params().device();
        let clear_grads = |task: &T| task.params().parameters().try_for_each(Param::clear_grad);
        // A batch may share its memory with the data set, so the graph gets its own.
        let originals = tensors_of(window);
        let inputs = catch_panic(|| Vec::from_iter(originals.iter().map(Tensor::copy)))?;
        clear_grads(task)?;
        gpu::release_memory(device)?;
        let free_before = gpu::free_memory(device)?;

        let mut inner = Context::new(cx.stage());
        (inner.epoch, inner.step, inner.optimizer) = (cx.epoch, cx.step, cx.optimizer.clone());
        inner.latest = cx.latest.clone();
        put_tensors(window, &inputs);
        let outcome = Graph::capture(device, || match gradients(task, window, &mut inner) {
            Ok(loss) => Ok(loss),
            Err(Abort::Failed(error)) => Err(error),
            Err(Abort::NonFinite) => Err(Error::Setting("the loss is not on the GPU".into())),
        });
        put_tensors(window, &originals);
        let grads = task.params().parameters().map(Param::grad).collect();
        clear_grads(task)?;

        let (graph, loss) = outcome?;
        require(!inner.was_consulted.get(), "`step` looks at the step, the epoch or a value")?;
        let (of_step, of_epoch) = (inner.of_step, inner.of_epoch);
        require(
            !of_step.has_host_numbers() && !of_epoch.has_host_numbers(),
            "`step` logs a number that is not on the GPU",
        )?;
        // Validation and a short batch cannot use the graph's memory.
        require(
            gpu::free_memory(device)? >= free_before / 2,
            "it would hold more than half of the free memory",
        )?;
        Ok(Self { graph, form: form.clone(), inputs, loss, grads, of_step, of_epoch })
    }

    fn replay(&mut self, params: &Params, tensors: &[Tensor], cx: &mut Context) -> Result<Tensor> {
        let _no_grad = GradMode::set(false);
        for (input, tensor) in self.inputs.iter_mut().zip(tensors) {
            input.f_copy_(tensor)?;
        }
        self.graph.replay()?;
        for (param, grad) in params.parameters().zip(&self.grads) {
            set_grad(param.tensor(), grad.as_ref())?;
        }
        cx.of_step.absorb(&self.of_step)?;
        cx.of_epoch.absorb(&self.of_epoch)?;
        Ok(self.loss.shallow_clone())
    }
}

fn tensors_of(window: &mut [impl Batch]) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    for batch in window {
        batch.visit(&mut |tensor| tensors.push(tensor.shallow_clone()));
    }
    tensors
}

fn put_tensors(window: &mut [impl Batch], tensors: &[Tensor]) {
    let mut tensors = tensors.iter();
    for batch in window {
        batch.visit(&mut |place| {
            tensors.next().into_iter().for_each(|it| *place = it.shallow_clone())
        });
    }
}
