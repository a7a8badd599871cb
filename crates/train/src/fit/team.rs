//! The part of a fit that joins its processes: one start, one gradient, and one decision to stop.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gradkiln_backend::collectives::{Reducer, World};
use gradkiln_backend::{Param, Params, State, Tensor};
use gradkiln_optim::Optimizer;

use super::Fit;
use super::gradients::Abort;
use crate::checkpoints::Store;
use crate::error::require;
use crate::identity::Identity;
use crate::{Result, Task};

/// What one process alone may come to know, and all must act on at the same step.
#[derive(Clone, Copy)]
pub(super) enum Vote {
    Requested,
    Interrupted,
    OutOfTime,
    CheckpointOverdue,
    NonFinite,
}

impl Vote {
    const BETWEEN_STEPS: [Self; 4] =
        [Self::Requested, Self::Interrupted, Self::OutOfTime, Self::CheckpointOverdue];

    fn bit(self, is_cast: bool) -> u8 {
        u8::from(is_cast) << self as u8
    }
}

/// What a fit keeps when it has several processes.
#[derive(Default)]
pub(super) struct Team {
    /// By the index of the optimizer.
    reducers: BTreeMap<usize, Reducer>,
    /// This process's votes for the step that is under way.
    cast: u8,
    /// The votes of any process at the latest count.
    carried: u8,
}

impl<T: Task> Fit<'_, T> {
    /// Alone, whether this holds now. Otherwise, whether it held anywhere at the latest count.
    pub(super) fn is_agreed(&self, vote: Vote) -> bool {
        self.team
            .as_ref()
            .map_or_else(|| self.holds(vote), |team| team.carried & vote.bit(true) != 0)
    }

    fn holds(&self, vote: Vote) -> bool {
        match vote {
            Vote::Requested => self.is_stop_requested,
            Vote::Interrupted => self.settings.interrupt.load(Ordering::Relaxed),
            Vote::OutOfTime => {
                self.settings.max_time.is_some_and(|limit| self.launched_at.elapsed() >= limit)
            }
            Vote::CheckpointOverdue => self.store.as_ref().is_some_and(Store::is_overdue),
            Vote::NonFinite => false,
        }
    }

    /// Casts the votes that the next step's gradients carry, at no cost of their own.
    pub(super) fn cast_votes(&mut self) {
        let Some(team) = self.team.take() else { return };
        let cast = Vote::BETWEEN_STEPS.iter().map(|&vote| vote.bit(self.holds(vote))).sum();
        self.team = Some(Team { cast, ..team });
    }

    /// Counts the votes now, by a collective of their own.
    pub(super) fn count_votes(&mut self) -> Result<()> {
        let own = Vote::BETWEEN_STEPS.map(|vote| f64::from(self.holds(vote)));
        let Some(team) = &mut self.team else { return Ok(()) };
        let counts = Vote::BETWEEN_STEPS.into_iter().zip(self.settings.world.sum(own)?);
        team.carried = counts.map(|(vote, count)| vote.bit(count > 0.0)).sum();
        Ok(())
    }

    /// Refuses processes that would not take the same steps, and gives all rank 0's weights.
    pub(super) fn join_team(&mut self) -> Result<()> {
        let (settings, world, params) = (self.settings, &self.settings.world, self.task.params());
        if world.size() == 1 {
            return Ok(());
        }
        let (batch_size, size) = (self.train.batch_size(), world.size());
        require(
            batch_size >= size,
            format!(
                "the batch size is the total over all processes, and {batch_size} is too few for {size}"
            ),
        )?;

        let described = self.identity.iter().flat_map(Identity::described);
        let mut facts =
            BTreeMap::from_iter(described.map(|(subject, fact)| (subject.to_owned(), fact)));
        facts.insert(
            "the number of the model's elements".into(),
            params.element_count().to_string(),
        );
        facts.insert("the course of the fit".into(), settings.course(self.train.batches()));
        facts.insert("the precision".into(), format!("{:?}", settings.precision));
        let device = if params.device().is_cuda() { "a GPU" } else { "the CPU" };
        facts.insert("the device".into(), device.into());
        let mut own = State::new();
        own.put("facts", &facts)?;
        let all = world.gather(&own)?;
        let first: BTreeMap<String, String> = all[0].get("facts")?;
        for (rank, other) in all.iter().enumerate() {
            for (subject, fact) in other.get::<BTreeMap<String, String>>("facts")? {
                let expected = first.get(&subject).map_or("absent", String::as_str);
                require(
                    fact == expected,
                    format!("{subject} is {expected} on rank 0, but {fact} on rank {rank}"),
                )?;
            }
        }

        params.load_state(&world.broadcast(|| params.state())?)?;
        self.team = Some(Team::default());
        Ok(())
    }
}

impl Team {
    /// Starts one optimizer's update, in which this process has `examples` of about `expected`.
    pub(super) fn exchange<'a>(
        &'a mut self,
        world: &'a World,
        model: &Params,
        (index, optimizer): (usize, &Optimizer),
        (examples, expected): (usize, usize),
    ) -> Result<Exchange<'a>> {
        // The caller may have frozen or added parameters since the last step.
        let trained = || optimizer.parameters().filter(|param| Param::is_trainable(param));
        let reducer = match self.reducers.remove(&index).filter(|kept| kept.covers(trained())) {
            Some(kept) => kept,
            None => Reducer::new(world, model, trained())?,
        };
        let reducer = self.reducers.entry(index).or_insert(reducer);
        reducer.begin(examples, expected)?;
        Ok(Exchange {
            world,
            reducer,
            examples,
            expected,
            needs_loss: optimizer.evaluates_repeatedly(),
            cast: self.cast,
            carried: &mut self.carried,
        })
    }
}

/// One optimizer's update, as far as it concerns the other processes.
pub(super) struct Exchange<'a> {
    world: &'a World,
    pub(super) reducer: &'a mut Reducer,
    examples: usize,
    expected: usize,
    /// L-BFGS decides by the loss, so every process must give it the same one.
    needs_loss: bool,
    cast: u8,
    carried: &'a mut u8,
}

impl Exchange<'_> {
    /// Turns this process's gradients and `loss` into those of all the examples.
    pub(super) fn combine(&mut self, loss: Result<Tensor, Abort>) -> Result<Tensor, Abort> {
        if let Err(Abort::Failed(_)) = loss {
            return loss;
        }
        *self.carried = self.reducer.finish(self.cast | Vote::NonFinite.bit(loss.is_err()))?;
        if *self.carried & Vote::NonFinite.bit(true) != 0 {
            return Err(Abort::NonFinite);
        }
        if !self.needs_loss {
            return loss;
        }
        self.reducer.begin(self.examples, self.expected)?;
        let examples = self.examples as f64;
        let own = if self.examples == 0 { 0.0 } else { f64::try_from(&loss?)? * examples };
        let [sum, examples] = self.world.sum([own, examples])?;
        Ok(Tensor::from(sum / examples))
    }
}
