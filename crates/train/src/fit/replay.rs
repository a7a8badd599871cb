//! When a step's forward and backward passes are replayed as a CUDA graph.
//!
//! The task's `step` runs exactly once in every step, and the graph does its work only if that is
//! the captured work. So what is decided here changes the speed, and never a result.
//!
//! The update stays outside the graph, so schedules, clipping and loss scaling work as ever. What
//! the task logs is computed inside it, and added to the ledgers afterwards.

use gradkiln_backend::gpu::{self, Graph, Trace};
use gradkiln_backend::{Device, GradMode, Kind, Tensor};
use gradkiln_data::Batch;

use super::gradients::Abort;
use crate::error::require;
use crate::{Context, Error, Result};

/// A graph outlasts one step that differs, and is dropped after this many in a row.
const MOST_MISSES: usize = 2;

/// Tracing costs time, so it ends after this many steps that have led to no lasting graph.
const MOST_TRACES: usize = 16;

/// The replays after which a graph has been worth its capture.
const LASTING: usize = 100;

#[derive(Default)]
pub(super) struct Replay {
    /// The shapes of the step before.
    latest: Shapes,
    /// The shapes that have become the rule, and the memory from which their steps take the batch.
    inputs: Option<(Shapes, Vec<Tensor>)>,
    phase: Phase,
    traces: usize,
}

#[derive(Clone, Default, PartialEq)]
struct Shapes {
    examples: Vec<usize>,
    tensors: Vec<(Vec<i64>, Option<Kind>)>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Untraced,
    /// A step is captured when it has the trace of the one before.
    Traced(Trace),
    Captured {
        graph: Graph,
        replays: usize,
        misses: usize,
    },
    Stopped,
}

impl Replay {
    /// Runs `gradients`, whose work a graph does once it has become the same in every step.
    pub(super) fn run<B: Batch>(
        &mut self,
        device: Device,
        window: &mut [B],
        cx: &mut Context,
        gradients: impl FnOnce(&[B], &mut Context) -> Result<Tensor, Abort>,
    ) -> Result<Tensor, Abort> {
        if matches!(self.phase, Phase::Stopped) {
            return gradients(window, cx);
        }
        let originals = tensors_of(window);
        let Some(inputs) = self.load_inputs(window, &originals).unwrap_or_else(|error| {
            self.stop(&error);
            None
        }) else {
            cx.was_consulted.set(false);
            let loss = gradients(window, cx);
            check_context(cx, false).unwrap_or_else(|error| self.stop(&error));
            return loss;
        };

        // The sums of the epoch so far are other tensors in every step.
        let mut inner = Context::new(cx.stage());
        (inner.epoch, inner.step, inner.optimizer) = (cx.epoch, cx.step, cx.optimizer.clone());
        inner.latest = cx.latest.clone();
        inner.earlier = Some(std::mem::take(&mut cx.of_epoch));
        let step = || {
            // The task may keep or change its batch, and the inputs are written again.
            put_tensors(window, &copies(&inputs)?);
            let loss = gradients(window, &mut inner);
            put_tensors(window, &originals);
            loss
        };
        let outcome = self.replay_or_trace(device, step);
        cx.of_epoch = inner.earlier.take().unwrap_or_default();
        let (loss, trace) = outcome?;
        cx.of_step.absorb(&inner.of_step)?;
        cx.of_epoch.absorb(&inner.of_epoch)?;
        let loss = loss?;
        check_context(&inner, true)
            .and_then(|()| trace.map_or(Ok(()), |trace| self.capture_if_repeated(device, trace)))
            .unwrap_or_else(|error| self.stop(&error));
        Ok(loss)
    }

    /// Copies the batch to memory that stays in its place, unless its shapes are an exception.
    ///
    /// The first step of some shapes is always one, so libraries have made their plans for them.
    fn load_inputs(
        &mut self,
        window: &[impl Batch],
        tensors: &[Tensor],
    ) -> Result<Option<Vec<Tensor>>> {
        require(!tensors.iter().any(Tensor::requires_grad), "a batch needs a gradient")?;
        let shapes = Shapes {
            examples: window.iter().map(Batch::examples).collect(),
            tensors: tensors.iter().map(|tensor| (tensor.size(), tensor.f_kind().ok())).collect(),
        };
        let is_repeated = std::mem::replace(&mut self.latest, shapes) == self.latest;
        match &mut self.inputs {
            Some((usual, inputs)) if *usual == self.latest => {
                let _no_grad = GradMode::set(false);
                inputs.iter_mut().zip(tensors).try_for_each(|(to, from)| to.f_copy_(from))?;
            }
            _ if is_repeated => {
                self.phase = Phase::Untraced;
                self.inputs = Some((self.latest.clone(), copies(tensors)?));
            }
            _ => return Ok(None),
        }
        Ok(self.inputs.as_ref().map(|(_, all)| all.iter().map(Tensor::shallow_clone).collect()))
    }

    fn replay_or_trace<R>(
        &mut self,
        device: Device,
        step: impl FnOnce() -> R,
    ) -> Result<(R, Option<Trace>)> {
        let Phase::Captured { graph, replays, misses } = &mut self.phase else {
            let (outcome, trace) = Trace::record(device, step)?;
            return Ok((outcome, Some(trace)));
        };
        let (outcome, is_replayed) = graph.run(step)?;
        (*replays, *misses) = if is_replayed { (*replays + 1, 0) } else { (*replays, *misses + 1) };
        if *replays >= LASTING {
            self.traces = 0;
        }
        if *misses == MOST_MISSES {
            self.phase = Phase::Untraced;
        }
        Ok((outcome, None))
    }

    fn capture_if_repeated(&mut self, device: Device, trace: Trace) -> Result<()> {
        trace.obstacle().map_or(Ok(()), |reason| Err(Error::Setting(reason)))?;
        self.traces += 1;
        require(self.traces <= MOST_TRACES, "the numbers or tensors of `step` keep changing")?;
        if !matches!(&self.phase, Phase::Traced(before) if before.matches(&trace)?) {
            self.phase = Phase::Traced(trace);
            return Ok(());
        }

        gpu::release_memory(device)?;
        let free_before = gpu::free_memory(device)?;
        let graph = Graph::capture(trace)?;
        // Validation and a short batch cannot use the graph's memory.
        require(
            gpu::free_memory(device)? >= free_before / 2,
            "it would hold more than half of the free memory",
        )?;
        self.phase = Phase::Captured { graph, replays: 0, misses: 0 };
        Ok(())
    }

    fn stop(&mut self, reason: &Error) {
        gpu::warn(format!("steps are not replayed as a CUDA graph: {reason}"));
        (self.phase, self.inputs) = (Phase::Stopped, None);
    }
}

fn check_context(cx: &Context, has_one_step: bool) -> Result<()> {
    require(!cx.was_consulted.get(), "`step` looks at the step, the epoch or a value")?;
    let logs_host_numbers = || cx.of_step.has_host_numbers() || cx.of_epoch.has_host_numbers();
    require(!(has_one_step && logs_host_numbers()), "`step` logs a number that is not on the GPU")
}

fn copies(tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    let copy = |tensor: &Tensor| {
        let mut copy = tensor.f_empty_like()?;
        copy.f_copy_(tensor)?;
        Ok(copy)
    };
    tensors.iter().map(copy).collect()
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
