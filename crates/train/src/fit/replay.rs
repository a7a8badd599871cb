//! When a step's forward and backward passes are replayed as a CUDA graph.
//!
//! The task's `step` runs exactly once in every step, and the graph does its work only if that is
//! the captured work. So what is decided here changes the speed, and never a result.
//!
//! The update stays outside the graph, so schedules, clipping and loss scaling work as ever. What
//! the task logs is computed inside it, and merged into the context afterwards.

use gradkiln_backend::gpu::{self, Graph, Trace};
use gradkiln_backend::{Device, GradMode, Kind, Tensor};
use gradkiln_data::Batch;

use crate::error::{StepError, require};
use crate::trainer::Settings;
use crate::{Context, Error, Optimizers, Result, Task};

/// A graph survives one step that differs, and is dropped after this many in a row.
const MAX_MISSES: usize = 2;

/// Tracing costs time, so it ends after this many steps without a graph that breaks even.
const MAX_TRACES: usize = 16;

/// The replays after which a graph has been worth its capture.
const BREAK_EVEN_REPLAYS: usize = 100;

pub(super) struct Replay {
    device: Device,
    /// The shapes of the step before.
    latest: Shapes,
    /// The usual shapes, and the static tensors into which batches of those shapes are copied.
    inputs: Option<(Shapes, Vec<Tensor>)>,
    phase: Phase,
    traces: usize,
}

#[derive(Clone, Default, PartialEq)]
struct Shapes {
    examples: Vec<usize>,
    tensors: Vec<(Vec<i64>, Option<Kind>)>,
}

enum Phase {
    Untraced,
    /// A step is captured when it has the trace of the one before.
    Traced(Trace),
    Captured {
        graph: Graph,
        replays: usize,
        misses: usize,
    },
    Off,
}

impl Replay {
    pub(super) fn new(settings: &Settings, task: &impl Task, optimizers: &Optimizers) -> Self {
        let device = task.params().device();
        // Other optimizers and processes would act in the middle of the graph.
        let is_simple = settings.world.size() == 1
            && matches!(optimizers.iter().as_slice(), [only] if !only.inner.evaluates_repeatedly() && only.inner.curvature().is_none());
        let is_on = settings.replay
            && !settings.profile
            && task.is_replayable()
            && is_simple
            && gpu::is_gpu(device);
        let phase = if is_on { Phase::Untraced } else { Phase::Off };
        Self { device, latest: Shapes::default(), inputs: None, phase, traces: 0 }
    }

    /// Runs `forward_backward`, whose work a graph does once it has become the same in every step.
    pub(super) fn run<B: Batch>(
        &mut self,
        batches: &mut [B],
        cx: &mut Context,
        forward_backward: impl FnOnce(&[B], &mut Context) -> Result<Tensor, StepError>,
    ) -> Result<Tensor, StepError> {
        if matches!(self.phase, Phase::Off) {
            return forward_backward(batches, cx);
        }
        let originals = tensors_of(batches);
        let Some(inputs) = self.load_inputs(batches, &originals).unwrap_or_else(|error| {
            self.stop(&error);
            None
        }) else {
            cx.was_read.set(false);
            let loss = forward_backward(batches, cx);
            check_context(cx, false).unwrap_or_else(|error| self.stop(&error));
            return loss;
        };

        // The sums of the epoch so far are different tensors in every step.
        let mut inner = cx.fork(cx.stage());
        inner.earlier = Some(std::mem::take(&mut cx.epoch_values));
        let step = || {
            // The task may keep or change its batch, and the inputs are written again.
            put_tensors(batches, &copies(&inputs)?);
            let loss = forward_backward(batches, &mut inner);
            put_tensors(batches, &originals);
            loss
        };
        let outcome = self.replay_or_trace(step);
        cx.epoch_values = inner.earlier.take().unwrap_or_default();
        cx.images.append(&mut inner.images);
        let (loss, trace) = outcome?;
        cx.step_values.merge(&inner.step_values)?;
        cx.epoch_values.merge(&inner.epoch_values)?;
        let loss = loss?;
        check_context(&inner, true)
            .and_then(|()| trace.map_or(Ok(()), |trace| self.capture_if_repeated(trace)))
            .unwrap_or_else(|error| self.stop(&error));
        Ok(loss)
    }

    /// Copies the batches into the static tensors, unless their shapes are unusual.
    ///
    /// New shapes always count as unusual once, so that libraries make their plans before a trace.
    fn load_inputs(
        &mut self,
        batches: &[impl Batch],
        tensors: &[Tensor],
    ) -> Result<Option<Vec<Tensor>>> {
        require(!tensors.iter().any(Tensor::requires_grad), "a batch needs a gradient")?;
        let shapes = Shapes {
            examples: batches.iter().map(Batch::examples).collect(),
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

    fn replay_or_trace<R>(&mut self, step: impl FnOnce() -> R) -> Result<(R, Option<Trace>)> {
        let Phase::Captured { graph, replays, misses } = &mut self.phase else {
            let (outcome, trace) = Trace::record(self.device, step)?;
            return Ok((outcome, Some(trace)));
        };
        let (outcome, is_replayed) = graph.run(step)?;
        (*replays, *misses) = if is_replayed { (*replays + 1, 0) } else { (*replays, *misses + 1) };
        if *replays >= BREAK_EVEN_REPLAYS {
            self.traces = 0;
        }
        if *misses == MAX_MISSES {
            self.phase = Phase::Untraced;
        }
        Ok((outcome, None))
    }

    fn capture_if_repeated(&mut self, trace: Trace) -> Result<()> {
        if let Some(reason) = trace.obstacle() {
            return Err(Error::Setting(reason));
        }
        self.traces += 1;
        require(self.traces <= MAX_TRACES, "the numbers or tensors of `step` keep changing")?;
        if !matches!(&self.phase, Phase::Traced(before) if before.matches(&trace)?) {
            self.phase = Phase::Traced(trace);
            return Ok(());
        }

        gpu::release_memory(self.device)?;
        let free_before = gpu::free_memory(self.device)?;
        let graph = Graph::capture(trace)?;
        // Validation and a short batch cannot use the graph's memory.
        require(
            gpu::free_memory(self.device)? >= free_before / 2,
            "it would hold more than half of the free memory",
        )?;
        self.phase = Phase::Captured { graph, replays: 0, misses: 0 };
        Ok(())
    }

    fn stop(&mut self, reason: &Error) {
        // CUDA's errors go on with advice on debugging kernels.
        let reason = reason.to_string();
        let cause = reason.lines().next().unwrap_or_default();
        gpu::warn(format!("steps are not replayed as a CUDA graph: {cause}"));
        (self.phase, self.inputs) = (Phase::Off, None);
    }
}

fn check_context(cx: &Context, has_one_step: bool) -> Result<()> {
    require(
        !cx.was_read.get(),
        "`step` looks at the step, the epoch or a value, or logs an image",
    )?;
    let logs_host_numbers =
        || cx.step_values.has_host_numbers() || cx.epoch_values.has_host_numbers();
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

fn tensors_of(batches: &mut [impl Batch]) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    for batch in batches {
        batch.visit(&mut |tensor| tensors.push(tensor.shallow_clone()));
    }
    tensors
}

fn put_tensors(batches: &mut [impl Batch], tensors: &[Tensor]) {
    let mut tensors = tensors.iter();
    for batch in batches {
        batch.visit(&mut |slot| {
            if let Some(tensor) = tensors.next() {
                *slot = tensor.shallow_clone();
            }
        });
    }
}
