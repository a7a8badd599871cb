//! What the task has logged, and its way to the sinks.
//!
//! The host runs ahead of a GPU. Reading a step's values at once would leave the GPU idle, so they
//! are reported at the next logged step. That depends on no timing, so it is the same in every
//! process and every launch.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use gradkiln_backend::gpu::{self, Marker};
use gradkiln_backend::{Device, GradMode, Kind, Params, State, Tensor};

use super::progress::Progress;
use crate::context::Accumulators;
use crate::sinks::Sink;
use crate::trainer::Settings;
use crate::{Context, Picture, Record, Result, Stage, Values, ValuesKind};

/// Each step that is queued on a GPU holds the memory of its batches.
const MAX_QUEUED_STEPS: usize = 3;

pub(super) struct FitLogger<'a> {
    settings: &'a Settings,
    /// Only rank 0 has any.
    pub(super) sinks: &'a mut [Box<dyn Sink>],
    /// The context of the training steps.
    pub(super) cx: Context,
    device: Device,
    /// The weights before a step that is monitored.
    weights_before: Option<State>,
    /// `None` on a CPU, which has done a step when the host has.
    queue: Option<GpuQueue>,
}

#[derive(Default)]
struct GpuQueue {
    step_ends: VecDeque<Marker>,
    unreported: Option<LoggedStep>,
}

struct LoggedStep {
    values: Values,
    accumulators: Accumulators,
    computed: Marker,
}

impl<'a> FitLogger<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        sinks: &'a mut [Box<dyn Sink>],
        device: Device,
    ) -> Self {
        let sinks = if settings.world.is_main() { sinks } else { &mut [] };
        let (cx, queue) = (Context::new(Stage::Train), gpu::is_gpu(device).then(GpuQueue::default));
        Self { settings, sinks, cx, device, weights_before: None, queue }
    }

    /// The context for a call into the task at this point of the fit.
    pub(super) fn context(&mut self, progress: &Progress) -> &mut Context {
        (self.cx.epoch, self.cx.step) = (progress.epoch, progress.steps);
        &mut self.cx
    }

    pub(super) fn emit(&mut self, record: Record) -> Result<()> {
        if let Record::Values(values) = record {
            self.cx.latest.extend(values.values.clone());
        }
        self.sinks.iter_mut().try_for_each(|sink| sink.write(record))
    }

    pub(super) fn emit_images(&mut self, progress: &Progress) -> Result<()> {
        for (name, images) in std::mem::take(&mut self.cx.images) {
            if !self.sinks.is_empty() {
                self.emit(Record::Picture(&Picture::new(name, progress.steps, &images)?))?;
            }
        }
        Ok(())
    }

    pub(super) fn begin_step(&mut self, params: &Params, progress: &Progress) -> Result<()> {
        let is_logged = (progress.steps + 1).is_multiple_of(self.settings.log_every);
        self.weights_before =
            (is_logged && self.settings.monitor).then(|| params.state()).transpose()?;
        self.cx.is_logged = is_logged;
        self.cx.step_values.clear();
        Ok(())
    }

    /// Reports the step that has just ended, and lets the host get only so far ahead of a GPU.
    pub(super) fn log_step(&mut self, params: &Params, progress: &mut Progress) -> Result<()> {
        if let Some(GpuQueue { step_ends, .. }) = &mut self.queue {
            step_ends.push_back(Marker::now(self.device)?);
            if step_ends.len() > MAX_QUEUED_STEPS
                && let Some(oldest) = step_ends.pop_front()
            {
                oldest.wait()?;
            }
        }
        self.emit(Record::Progress { epoch: progress.epoch, step: progress.steps })?;
        self.emit_images(progress)?;
        if !progress.steps.is_multiple_of(self.settings.log_every) {
            return Ok(());
        }
        let monitored = self.weights_before.take().map(|before| magnitudes(params, &before));
        self.log_step_values(monitored.transpose()?.unwrap_or_default(), progress)
    }

    /// Reports a step whose loss is not finite, which stops the fit.
    pub(super) fn log_divergence(&mut self, progress: &mut Progress) -> Result<()> {
        self.log_step_values(BTreeMap::new(), progress)?;
        self.flush(progress)
    }

    /// The values of the latest step, whether it is a logged one or not.
    pub(super) fn step_values(&mut self, progress: &mut Progress) -> Result<Values> {
        self.flush(progress)?;
        let values = self.cx.step_values.global_values(&self.settings.world, Stage::Train)?;
        Ok(progress.values(ValuesKind::Step, values))
    }

    /// Waits until the GPU has done every step, and reports what is left to report.
    pub(super) fn flush(&mut self, progress: &mut Progress) -> Result<()> {
        let Some(queue) = &mut self.queue else { return Ok(()) };
        let (started, GpuQueue { step_ends, unreported }) = (Instant::now(), std::mem::take(queue));
        if let Some(latest) = step_ends.back() {
            latest.wait()?;
            progress.train_seconds += started.elapsed().as_secs_f64();
        }
        self.report(unreported, progress)
    }

    /// Reports this step's values with `extra` ones, or on a GPU those of the logged step before.
    fn log_step_values(
        &mut self,
        extra: BTreeMap<String, f64>,
        progress: &mut Progress,
    ) -> Result<()> {
        let (values, mut accumulators) =
            (progress.values(ValuesKind::Step, extra), Accumulators::default());
        accumulators.merge(&self.cx.step_values)?;
        let step = LoggedStep { values, accumulators, computed: Marker::now(self.device)? };
        let due = match &mut self.queue {
            Some(queue) => queue.unreported.replace(step),
            None => Some(step),
        };
        self.report(due, progress)
    }

    fn report(&mut self, step: Option<LoggedStep>, progress: &mut Progress) -> Result<()> {
        gpu::take_warnings().iter().try_for_each(|warning| self.emit(Record::Warning(warning)))?;
        let Some(LoggedStep { mut values, accumulators, computed }) = step else { return Ok(()) };
        let read = || accumulators.global_values(&self.settings.world, Stage::Train);
        values.values.extend(computed.read(read)?);
        progress.stop_unless_finite(&values);
        self.emit(Record::Values(&values))
    }
}

/// The mean absolute value of each parameter, of its gradient, and of its change since `before`.
fn magnitudes(params: &Params, before: &State) -> Result<BTreeMap<String, f64>> {
    let _no_grad = GradMode::set(false);
    let mean_abs = |tensor: &Tensor| f64::try_from(tensor.f_abs()?.f_mean(Kind::Double)?);
    let mut values = BTreeMap::new();
    for param in params.parameters() {
        let (name, weight) = (param.name(), param.tensor());
        values.insert(format!("weight/{name}"), mean_abs(weight)?);
        values.insert(format!("update/{name}"), mean_abs(&weight.f_sub(before.tensor(name)?)?)?);
        if let Some(grad) = param.grad() {
            values.insert(format!("grad/{name}"), mean_abs(&grad)?);
        }
    }
    Ok(values)
}
