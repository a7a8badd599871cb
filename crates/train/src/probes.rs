//! Short fits that find a setting, and leave the task as it was.

use gradkiln_backend::internal::{memory_of, resident_peak_of};
use gradkiln_backend::{Param, gpu, options};
use gradkiln_data::Loader;
use gradkiln_optim::Optimizer;

use crate::error::require;
use crate::task::guarded;
use crate::{Error, Result, Task, Trainer};

options! {
    /// The learning rates that [`Trainer::find_lr`] tries, which grow by one factor.
    pub struct LrRange {
        /// That of the first step.
        start: f64 = 1e-7,
        /// That of the last step, unless the loss explodes sooner.
        end: f64 = 10.0,
        /// The number of steps.
        steps: u64 = 100,
    }
}

/// The loss as the learning rate grows (Smith, 2017).
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct LrCurve {
    /// That of each step.
    pub lrs: Vec<f64>,
    /// The loss before each step.
    pub losses: Vec<f64>,
    /// Their mean over five steps on either side.
    pub smoothed: Vec<f64>,
    /// A tenth of the learning rate at the lowest smoothed loss. `None` if the loss never fell.
    pub suggestion: Option<f64>,
}

impl LrCurve {
    const REACH: usize = 5;

    fn new(lrs: Vec<f64>, losses: Vec<f64>) -> Self {
        let around = |step: usize| {
            &losses[step.saturating_sub(Self::REACH)..losses.len().min(step + Self::REACH + 1)]
        };
        let smoothed = Vec::from_iter(
            (0..losses.len()).map(around).map(|near| near.iter().sum::<f64>() / near.len() as f64),
        );
        let lowest = (0..losses.len()).min_by(|&a, &b| smoothed[a].total_cmp(&smoothed[b]));
        let suggestion = lowest.filter(|&step| step > Self::REACH).map(|step| lrs[step] / 10.0);
        Self { lrs, losses, smoothed, suggestion }
    }
}

impl Trainer {
    /// Trains with a learning rate that grows in each step, and then puts the task back as it was.
    ///
    /// It uses up `optimizer`, whose groups keep their proportions. This trainer gives the seed,
    /// the accumulation, the precision and the processes.
    pub fn find_lr<T: Task>(
        &self,
        task: &mut T,
        mut optimizer: Optimizer,
        train: &Loader<T::Batch>,
        range: LrRange,
    ) -> Result<LrCurve> {
        let LrRange { start, end, steps } = range;
        require(
            0.0 < start && start < end && end.is_finite() && steps >= 2,
            "the learning rates must rise from above 0, over at least 2 steps",
        )?;
        optimizer.set_schedule(|_: u64| 1.0)?;
        let (base, first) = (optimizer.lr(), optimizer.steps());
        require(
            base > 0.0,
            "the optimizer needs a learning rate above 0, which the search scales",
        )?;
        let lr = move |step: u64| start * (end / start).powf(step as f64 / (steps - 1) as f64);
        optimizer.set_schedule(move |step: u64| lr(step.saturating_sub(first)) / base)?;

        let mut losses = Vec::new();
        restoring(task, |task| {
            let mut trainer = self.probe(steps).world(&self.settings.world);
            let mut fit = trainer.fit(task, &mut optimizer, train, None)?;
            while let Some(loss) = fit
                .next_step()?
                .map(|step| step.value("train/loss"))
                .transpose()?
                .filter(|it| it.is_finite())
            {
                losses.push(loss);
                if loss - losses[0] > 3.0 * losses[0].abs() && losses.len() as u64 > steps / 4 {
                    break;
                }
            }
            Ok(())
        })?;
        require(
            !losses.is_empty(),
            "the first loss is not finite, so no learning rate can be tried",
        )?;
        Ok(LrCurve::new((0..losses.len() as u64).map(lr).collect(), losses))
    }

    /// The largest batch of one process with which two steps fit in memory, up to all the examples.
    /// It uses up `optimizer`, and puts the task and the batch size of `train` back.
    ///
    /// A GPU is tried until it runs out. A CPU would end the process, so there the memory of smaller batches
    /// is measured, on Linux, and scaled to `max_bytes` or else to 80% of the machine's or the container's.
    pub fn largest_batch_size<T: Task>(
        &self,
        task: &mut T,
        mut optimizer: Optimizer,
        train: &mut Loader<T::Batch>,
        max_bytes: Option<u64>,
    ) -> Result<usize> {
        let (device, before) = (task.params().device(), train.batch_size());
        let budget = max_bytes
            .or(memory_of(device).map(|bytes| bytes / 5 * 4))
            .filter(|_| !gpu::is_gpu(device));
        let is_measured = budget.is_some() && resident_peak_of(|| ()).1.is_some();
        require(
            is_measured || gpu::is_gpu(device),
            "this system does not tell how much memory a step takes",
        )?;
        require(
            max_bytes.is_none() || budget.is_some(),
            "a GPU is filled, so a limit on the bytes would do nothing",
        )?;
        // Steps that move no weight cannot diverge, and take the same memory.
        optimizer.set_schedule(|_: u64| 0.0)?;
        let most = if train.is_stream() { 1 << 20 } else { train.examples() };
        let found = restoring(task, |task| {
            largest_fitting(most, budget, |size| {
                train.set_batch_size(size)?;
                let (outcome, peak) = resident_peak_of(|| {
                    self.probe(2).fit(task, &mut optimizer, train, None)?.finish()
                });
                optimizer.zero_grad()?;
                gpu::release_memory(device)?;
                match outcome {
                    Err(Error::OutOfMemory { .. }) if size > 1 => Ok(None),
                    outcome => outcome.map(|_| Some(peak.unwrap_or(0))),
                }
            })
        });
        train.set_batch_size(before)?;
        found
    }

    fn probe(&self, steps: u64) -> Self {
        let own = &self.settings;
        let trainer =
            Self::new().seed(own.seed).accumulate(own.accumulate).precision(own.precision);
        trainer.interrupt(own.interrupt.clone()).replay(false).max_epochs(u64::MAX).max_steps(steps)
    }
}

fn restoring<T: Task, R>(task: &mut T, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
    let location = || "the task could not save or load its state".into();
    let (weights, state) = (task.params().state()?, guarded(location, || task.save_state())?);
    let outcome = body(task);
    task.params().parameters().try_for_each(Param::clear_grad)?;
    task.params().load_state(&weights)?;
    guarded(location, || task.load_state(&state))?;
    outcome
}

/// `peak_at` gives the bytes at a size, or `None` if memory ran out. No size is tried that might pass the `budget`.
fn largest_fitting(
    most: usize,
    budget: Option<u64>,
    mut peak_at: impl FnMut(usize) -> Result<Option<u64>>,
) -> Result<usize> {
    let (mut fits, mut fails, mut least) = (0, most + 1, None);
    while fails - fits > 1 {
        let size = if fails > most { (2 * fits).clamp(1, most) } else { fits.midpoint(fails) };
        let Some(peak) = peak_at(size)? else {
            fails = size;
            continue;
        };
        fits = size;
        let Some(budget) = budget else { continue };
        let least = *least.get_or_insert(peak);
        require(
            least <= budget,
            format!("one example takes {} MB, and there are {} MB", least >> 20, budget >> 20),
        )?;
        let (grown, room) = (peak.saturating_sub(least), budget - least);
        if grown > room / 8 {
            return Ok(
                (1 + ((size - 1) as f64 * room as f64 / grown as f64) as usize).min(fails - 1)
            );
        }
    }
    Ok(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_the_limit_and_stays_below_a_budget() -> Result<()> {
        for limit in [1, 2, 77, 999, 1000, 5000] {
            assert_eq!(
                largest_fitting(1000, None, |size| Ok((size <= limit).then_some(0)))?,
                limit.min(1000)
            );
        }
        let bytes = |size: usize| {
            assert!(size <= 300);
            Ok(Some(4000 + 20 * size as u64))
        };
        assert_eq!(largest_fitting(1000, Some(10_010), bytes)?, 300);
        assert!(largest_fitting(1000, Some(4000), bytes).is_err());
        Ok(())
    }
}
