//! Logging steps while the host runs ahead of a GPU.
//!
//! Reading a step's values at once would let the GPU run dry, so they are reported at the next
//! logged step. That rule depends on no timing, so every process and every launch follows it alike.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use gradkiln_backend::gpu::{self, Marker};

use super::Fit;
use crate::context::Ledger;
use crate::{Record, Result, Stage, Task, Values, ValuesKind};

/// The steps that may be queued. Each holds the memory of its batches.
const MOST_AHEAD: usize = 3;

/// What the host has left to a GPU.
#[derive(Default)]
pub(super) struct Backlog {
    /// The ends of the latest steps.
    steps: VecDeque<Marker>,
    unreported: Option<Logged>,
}

struct Logged {
    values: Values,
    ledger: Ledger,
    written: Marker,
}

impl<T: Task> Fit<'_, T> {
    /// Notes the end of a step's work, and lets the host get only so far ahead.
    pub(super) fn keep_pace(&mut self) -> Result<()> {
        let Some(Backlog { steps, .. }) = &mut self.backlog else { return Ok(()) };
        steps.push_back(Marker::now(self.task.params().device())?);
        let oldest = (steps.len() > MOST_AHEAD).then(|| steps.pop_front()).flatten();
        Ok(oldest.map_or(Ok(()), |oldest| oldest.wait())?)
    }

    /// Reports this step's values with `further` ones, or on a GPU those of the logged step before.
    pub(super) fn log_step(&mut self, further: BTreeMap<String, f64>) -> Result<()> {
        let (values, mut ledger) = (self.values(ValuesKind::Step, further), Ledger::default());
        ledger.absorb(&self.cx.of_step)?;
        let logged = Logged { values, ledger, written: Marker::now(self.task.params().device())? };
        let due = match &mut self.backlog {
            Some(backlog) => backlog.unreported.replace(logged),
            None => Some(logged),
        };
        self.report(due)
    }

    /// Waits until the GPU has done every step, and reports what is left to report.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let Some(backlog) = &mut self.backlog else { return Ok(()) };
        let (started, Backlog { steps, unreported }) = (Instant::now(), std::mem::take(backlog));
        if let Some(latest) = steps.back() {
            latest.wait()?;
            self.progress.train_seconds += started.elapsed().as_secs_f64();
        }
        self.report(unreported)
    }

    fn report(&mut self, logged: Option<Logged>) -> Result<()> {
        gpu::take_warnings().iter().try_for_each(|warning| self.emit(Record::Warning(warning)))?;
        let Some(Logged { mut values, ledger, written }) = logged else { return Ok(()) };
        values
            .values
            .extend(written.read(|| ledger.joint_values(&self.settings.world, Stage::Train))?);
        self.stop_unless_finite(&values);
        self.emit(Record::Values(&values))
    }
}
