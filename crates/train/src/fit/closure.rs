//! The forward and backward passes that an optimizer asks for: PyTorch's `closure`.

use gradkiln_backend::collectives::Reducer;
use gradkiln_backend::internal::{non_finite_origin, non_finite_parameters, value_if_on_host};
use gradkiln_backend::{GradMode, Params, Random, State, Tensor, gpu};
use gradkiln_data::Batch;
use gradkiln_optim::{Curvature, LossScaler};

use super::model::Model;
use super::replay::Replay;
use crate::error::StepError;
use crate::optimizers::NamedOptimizer;
use crate::profile::Profiler;
use crate::task::guarded;
use crate::{Context, Result, Task};

/// One optimizer's part of a step.
///
/// L-BFGS calls it several times, and must see one function. So each call has the same random
/// numbers and buffers, and only the first one logs and leaves its changes in the buffers.
pub(super) struct Closure<'c, 'a, T: Task> {
    model: &'c mut Model<'a, T>,
    replay: &'c mut Replay,
    cx: &'c mut Context,
    profiler: &'c Profiler,
    /// Only for an optimizer that needs second derivatives.
    curvature: Option<Curvature>,
    /// Gives each optimizer and rank its own random numbers.
    random_stream: u64,
    was_called: bool,
    /// Only for L-BFGS: the buffers before and after the first call.
    buffers: Option<(State, Option<State>)>,
    _grad_mode: GradMode,
}

impl<'c, 'a, T: Task> Closure<'c, 'a, T> {
    pub(super) fn new(
        model: &'c mut Model<'a, T>,
        replay: &'c mut Replay,
        optimizer: &NamedOptimizer,
        cx: &'c mut Context,
        profiler: &'c Profiler,
    ) -> Result<Self> {
        let repeats = optimizer.inner.evaluates_repeatedly();
        let buffers = if repeats { Some((copy_buffers(model.params())?, None)) } else { None };
        let random_stream = optimizer.index as u64 | (model.settings.world.rank() as u64) << 32;
        cx.optimizer = (!optimizer.name.is_empty()).then(|| optimizer.name.clone());
        let _grad_mode = GradMode::set(true);
        let curvature = optimizer.inner.curvature();
        Ok(Self {
            model,
            replay,
            cx,
            profiler,
            curvature,
            random_stream,
            was_called: false,
            buffers,
            _grad_mode,
        })
    }

    /// Leaves the gradients of the mean loss over `batches`, and returns that loss.
    pub(super) fn forward_backward(
        &mut self,
        batches: &mut [T::Batch],
        scaler: Option<&LossScaler>,
        reducer: Option<&mut Reducer>,
    ) -> Result<Tensor, StepError> {
        let Self { model, cx, .. } = self;
        cx.is_muted = std::mem::replace(&mut self.was_called, true);
        if cx.is_muted
            && let Some((before, after)) = &mut self.buffers
        {
            if after.is_none() {
                *after = Some(copy_buffers(model.params())?);
            }
            restore_buffers(model.params(), before)?;
        }
        self.seed();
        let passes = Passes { profiler: self.profiler, scaler, curvature: self.curvature.as_ref() };
        self.replay.run(batches, self.cx, |batches, cx| {
            passes.accumulate(self.model, batches, cx, reducer)
        })
    }

    fn seed(&self) {
        Random::new(self.model.settings.seed, "step", self.random_stream, self.cx.step)
            .seed_libtorch();
    }

    /// Gives each process the second derivatives of all the examples.
    pub(super) fn all_reduce_curvature(&self, batches: &[T::Batch]) -> Result<()> {
        let (world, weight) = (&self.model.settings.world, batches.iter().map(Batch::weight).sum());
        let curvature = self.curvature.as_ref().filter(|_| world.size() > 1);
        Ok(curvature.map_or(Ok(()), |curvature| curvature.all_reduce(world, weight))?)
    }

    /// After a loss that is not finite in any process, runs the forward pass again to see where that begins.
    pub(super) fn explain_divergence(&mut self, batches: &[T::Batch]) -> Result<Option<String>> {
        let (params, mut cause) = (
            Vec::from_iter(self.model.params().parameters().cloned()),
            non_finite_parameters(self.model.params()),
        );
        self.cx.is_muted = true;
        self.seed();
        for batch in batches {
            // A failure here must not hide that the fit has diverged.
            cause = cause.or_else(|| {
                non_finite_origin(&params, || self.model.forward(batch, self.cx).ok()).ok()?
            });
        }
        let (world, mut own) = (&self.model.settings.world, State::new());
        if world.size() == 1 {
            return Ok(cause);
        }
        own.put("cause", &cause)?;
        Ok(world.gather(&own)?.iter().find_map(|rank| rank.get("cause").ok()?))
    }

    pub(super) fn finish(self) -> Result<()> {
        (self.cx.optimizer, self.cx.is_muted) = (None, false);
        match &self.buffers {
            Some((_, Some(after))) => restore_buffers(self.model.params(), after),
            _ => Ok(()),
        }
    }
}

struct Passes<'a> {
    profiler: &'a Profiler,
    scaler: Option<&'a LossScaler>,
    curvature: Option<&'a Curvature>,
}

impl Passes<'_> {
    /// Gradient accumulation. A `reducer` starts its all-reduce while the last backward pass runs.
    fn accumulate<T: Task>(
        &self,
        model: &mut Model<T>,
        batches: &[T::Batch],
        cx: &mut Context,
        mut reducer: Option<&mut Reducer>,
    ) -> Result<Tensor, StepError> {
        let Self { profiler, scaler, curvature } = *self;
        let weight: usize = batches.iter().map(Batch::weight).sum();
        let mut total: Option<Tensor> = None;
        for (batch, count) in batches.iter().zip(1..) {
            let loss = profiler.time("forward", || model.forward(batch, cx))?;
            if !cx.is_muted && value_if_on_host(&loss)?.is_some_and(|loss| !loss.is_finite()) {
                return Err(StepError::NonFiniteLoss);
            }
            let weighted = match batches.len() {
                1 => loss,
                _ => loss.f_mul_scalar(batch.weight() as f64 / weight as f64)?,
            };
            let scaled = scaler.map(|scaler| scaler.scale(&weighted)).transpose()?;
            let root = scaled.as_ref().unwrap_or(&weighted);
            let passes = || {
                curvature.map_or(Ok(()), |curvature| curvature.estimate(&weighted))?;
                Ok(gpu::backward(root)?)
            };
            let backward = || profiler.time("backward", || guarded(cx.location("step"), passes));
            match &mut reducer {
                Some(reducer) if count == batches.len() => reducer.overlap(backward)??,
                _ => backward()?,
            }
            total = Some(match total {
                Some(total) => total.f_add(&weighted.f_detach()?)?,
                None => weighted.f_detach()?,
            });
        }
        Ok(total.unwrap_or_default())
    }
}

fn copy_buffers(params: &Params) -> Result<State> {
    let mut state = State::new();
    params.buffers().try_for_each(|buffer| state.put_tensor(buffer.name(), buffer.tensor()))?;
    Ok(state)
}

fn restore_buffers(params: &Params, saved: &State) -> Result<()> {
    for buffer in params.buffers() {
        buffer.tensor().shallow_clone().f_copy_(saved.tensor(buffer.name())?)?;
    }
    Ok(())
}
