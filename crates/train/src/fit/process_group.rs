//! Data-parallel training: the same initial weights, one mean gradient, and one decision to stop.
//!
//! For a process that is alone, nothing here does anything.

use std::collections::BTreeMap;

use gradkiln_backend::collectives::{Reducer, World};
use gradkiln_backend::{Params, State, Tensor};
use gradkiln_data::{Batch, Loader};

use crate::Result;
use crate::error::{StepError, require};
use crate::identity::Identity;
use crate::optimizers::NamedOptimizer;
use crate::trainer::Settings;

bitflags::bitflags! {
    /// What one process alone may notice, and all must act on at the same step.
    #[derive(Clone, Copy, Default)]
    pub(super) struct Signals: u8 {
        const STOP_REQUESTED = 1;
        const INTERRUPTED = 1 << 1;
        const OUT_OF_TIME = 1 << 2;
        const CHECKPOINT_OVERDUE = 1 << 3;
        const NON_FINITE_LOSS = 1 << 4;
    }
}

pub(super) struct ProcessGroup<'a> {
    world: &'a World,
    /// The examples of a full step, over all processes.
    expected_examples: usize,
    /// By the index of the optimizer.
    reducers: BTreeMap<usize, Reducer>,
    update: Update,
    /// The signals that any process had at the latest all-reduce.
    agreed: Signals,
}

/// One optimizer's update, which is under way.
#[derive(Clone, Copy, Default)]
struct Update {
    optimizer: usize,
    examples: usize,
    /// L-BFGS decides by the loss, so every process must give it the same one.
    needs_loss: bool,
    /// This process's signals, which travel with its gradients at no cost of their own.
    signals: Signals,
}

impl<'a> ProcessGroup<'a> {
    /// Refuses processes that would not take the same steps, and gives all rank 0's weights.
    pub(super) fn join(
        settings: &'a Settings,
        identity: Option<&Identity>,
        params: &Params,
        train: &Loader<impl Batch>,
    ) -> Result<Self> {
        let (world, batch_size) = (&settings.world, train.batch_size());
        if let (size @ 2.., Some(identity)) = (world.size(), identity) {
            require(
                batch_size >= size,
                format!(
                    "the batch size is the total over all processes, and {batch_size} is too few for {size}"
                ),
            )?;
            let mut facts = BTreeMap::from(identity.described());
            facts.extend([
                ("the number of parameters", params.element_count().to_string()),
                ("the plan of the fit", settings.describe_plan(train.batches())),
                ("the precision", format!("{:?}", settings.precision)),
                ("the device", if params.device().is_cuda() { "a GPU" } else { "the CPU" }.into()),
            ]);
            require_equal_on_all_ranks(world, &facts)?;
            params.load_state(&world.broadcast(|| params.state())?)?;
        }
        let examples = if train.is_stream() { usize::MAX } else { train.examples() };
        let expected_examples = batch_size.saturating_mul(settings.accumulate).min(examples);
        let (reducers, update, agreed) = Default::default();
        Ok(Self { world, expected_examples, reducers, update, agreed })
    }

    /// The signals to act on: a lone process's `own`, or else those that all have agreed on.
    pub(super) fn agreed(&self, own: Signals) -> Signals {
        if self.world.size() == 1 { own } else { self.agreed }
    }

    /// Agrees on the signals now, by an all-reduce of their own.
    pub(super) fn synchronize(&mut self, own: Signals) -> Result<()> {
        let counts = self.world.sum([0, 1, 2, 3].map(|bit| f64::from((own.bits() >> bit) & 1)))?;
        let raised = Signals::all().iter().zip(counts).filter(|(_, count)| *count > 0.0);
        self.agreed = raised.map(|(signal, _)| signal).collect();
        Ok(())
    }

    /// Sets the signals for the next step's all-reduces to carry.
    pub(super) fn send_with_gradients(&mut self, own: Signals) {
        self.update.signals = own;
    }

    /// Starts one optimizer's update. A process without `batches` still takes part.
    pub(super) fn begin_all_reduce(
        &mut self,
        optimizer: &NamedOptimizer,
        params: &Params,
        batches: &[impl Batch],
    ) -> Result<()> {
        if self.world.size() == 1 {
            return Ok(());
        }
        let (index, examples) = (optimizer.index, batches.iter().map(Batch::weight).sum());
        let needs_loss = optimizer.inner.evaluates_repeatedly();
        self.update = Update { optimizer: index, examples, needs_loss, ..self.update };
        // The caller may have frozen or added parameters since the last step.
        let trained = || optimizer.inner.parameters().filter(|param| param.is_trainable());
        let reducer = match self.reducers.remove(&index).filter(|kept| kept.covers(trained())) {
            Some(kept) => kept,
            None => Reducer::new(self.world, params, trained())?,
        };
        Ok(self.reducers.entry(index).or_insert(reducer).begin(examples, self.expected_examples)?)
    }

    pub(super) fn reducer(&mut self) -> Option<&mut Reducer> {
        self.reducers.get_mut(&self.update.optimizer)
    }

    /// Turns this process's gradients and `loss` into those of all the examples.
    pub(super) fn all_reduce(
        &mut self,
        loss: Result<Tensor, StepError>,
    ) -> Result<Tensor, StepError> {
        let Update { optimizer, examples, needs_loss, signals } = self.update;
        let Some(reducer) = self.reducers.get_mut(&optimizer) else { return loss };
        let signals = match loss {
            Ok(_) => signals,
            Err(StepError::NonFiniteLoss) => signals | Signals::NON_FINITE_LOSS,
            Err(StepError::Failed(_)) => return loss,
        };
        self.agreed = Signals::from_bits_retain(reducer.finish(signals.bits())?);
        if self.agreed.contains(Signals::NON_FINITE_LOSS) {
            return Err(StepError::NonFiniteLoss);
        }
        if !needs_loss {
            return loss;
        }
        reducer.begin(examples, self.expected_examples)?;
        let own = if examples == 0 { 0.0 } else { f64::try_from(&loss?)? * examples as f64 };
        let [sum, examples] = self.world.sum([own, examples as f64])?;
        Ok(Tensor::from(sum / examples))
    }
}

/// `facts` holds a description of each subject that the processes must have in common.
fn require_equal_on_all_ranks(world: &World, facts: &BTreeMap<&str, String>) -> Result<()> {
    let mut own = State::new();
    own.put("facts", facts)?;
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
    Ok(())
}
