//! Where the time of a fit goes.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::{Duration, Instant};

use gradkiln_backend::Device;
use gradkiln_backend::gpu::{self, Marker};
use gradkiln_backend::profile::time_operations;

/// The time of the steps of one launch, and of what was due between them. It prints as a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// The number of optimizer steps.
    pub steps: u64,
    /// In the order in which they first ended.
    pub phases: Vec<Phase>,
}

/// One part of the loop.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Phase {
    /// `data`, `forward`, `backward`, `all-reduce`, `update`, `logging`, `validation` or `checkpoint`.
    pub name: &'static str,
    /// Its wall time.
    pub time: Duration,
    /// The name, calls and time of each operation in it, the longest first. On a GPU there are none.
    pub operations: Vec<(String, u64, Duration)>,
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (total, steps) =
            (self.phases.iter().map(|it| it.time).sum::<Duration>(), self.steps.max(1) as f64);
        let cells = |time: Duration| {
            format!(
                "{:>10.3} {:>6.1}%",
                time.as_secs_f64() * 1e3 / steps,
                100.0 * time.div_duration_f64(total)
            )
        };
        write!(
            out,
            "{:<36} {:>10} {:>7} {:>10}",
            format!("profile of {} steps", self.steps),
            "ms a step",
            "share",
            "calls"
        )?;
        for Phase { name, time, operations } in &self.phases {
            write!(out, "\n{name:<36} {}", cells(*time))?;
            for (name, calls, time) in operations.iter().take(8).filter(|it| it.2 > total / 100) {
                write!(out, "\n  {name:<34} {} {calls:>10}", cells(*time))?;
            }
        }
        write!(out, "\n{:<36} {}", "all", cells(total))
    }
}

/// Does nothing unless it is on.
pub(crate) struct Profiler {
    profile: Option<RefCell<Profile>>,
    device: Device,
    /// The time of the phases within the one that is running.
    nested: Cell<Duration>,
}

impl Profiler {
    pub(crate) fn new(is_on: bool, device: Device) -> Self {
        Self { profile: is_on.then(RefCell::default), device, nested: Cell::default() }
    }

    pub(crate) fn time<T, E: From<gradkiln_backend::Error>>(
        &self,
        name: &'static str,
        body: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(profile) = &self.profile else { return body() };
        let wait = || Marker::now(self.device)?.wait();
        wait()?;
        let (started, outer) = (Instant::now(), self.nested.take());
        // On a GPU an operation's time would be that of its launch.
        let (outcome, operations) = if gpu::is_gpu(self.device) {
            (body(), Default::default())
        } else {
            time_operations(body)?
        };
        wait()?;

        let (time, phases) = (started.elapsed(), &mut profile.borrow_mut().phases);
        let index = phases.iter().position(|it| it.name == name).unwrap_or(phases.len());
        phases.resize_with(phases.len().max(index + 1), || Phase { name, ..Phase::default() });
        let phase = &mut phases[index];
        phase.time += time.saturating_sub(self.nested.replace(outer + time));
        for (name, (calls, time)) in operations {
            match phase.operations.iter_mut().find(|it| it.0 == name) {
                Some(known) => (known.1, known.2) = (known.1 + calls, known.2 + time),
                None => phase.operations.push((name, calls, time)),
            }
        }
        outcome
    }

    pub(crate) fn count_step(&self) {
        self.profile.iter().for_each(|profile| profile.borrow_mut().steps += 1);
    }

    pub(crate) fn profile(&self) -> Option<Profile> {
        let mut profile = self.profile.as_ref()?.borrow().clone();
        profile
            .phases
            .iter_mut()
            .for_each(|it| it.operations.sort_by_key(|it| std::cmp::Reverse(it.2)));
        Some(profile)
    }
}
