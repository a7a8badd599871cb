use gradkiln_backend::internal::tensor_from_array;
use gradkiln_backend::ndarray::{ArrayBase, Data, Dimension};
use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::{State, Tensor};

use crate::metric::Pair;
use crate::{Error, Metric, Packed, Result, Statistic};

/// A metric with the state of all the batches that it has seen.
#[derive(Clone, Debug, Default)]
pub struct Running<M> {
    metric: M,
    seen: Option<Packed>,
}

impl<M: Metric> Running<M> {
    /// Starts with no data.
    pub fn new(metric: M) -> Self {
        Self { metric, seen: None }
    }

    /// The definition that this accumulates.
    pub fn metric(&self) -> &M {
        &self.metric
    }

    /// Accumulates a batch, and returns the value of that batch alone.
    ///
    /// An invalid batch is left out, so the value so far is unchanged. One whose examples
    /// are all ignored gives [`Error::NoData`].
    pub fn forward(&mut self, input: M::Input<'_>) -> Result<M::Value> {
        let batch = self.named(self.metric.observe(input))?;
        let value = self.named(self.metric.value(&batch));
        if matches!(value, Ok(_) | Err(Error::NoData)) {
            self.accumulate(batch.pack())?;
        }
        value
    }

    /// Accumulates a batch without synchronizing with its device.
    ///
    /// A bad shape is reported here. A bad value, such as a label out of range, is recorded in the
    /// state and reported by [`compute`](Self::compute).
    pub fn update(&mut self, input: M::Input<'_>) -> Result<()> {
        let batch = self.named(self.metric.observe(input))?;
        self.accumulate(batch.pack())
    }

    /// The value of all batches so far, as if they had been one.
    pub fn compute(&self) -> Result<M::Value> {
        let seen = self.seen.clone().ok_or(Error::NoData)?;
        self.named(M::State::unpack(seen).and_then(|state| self.metric.value(&state)))
    }

    /// Forgets every batch.
    pub fn reset(&mut self) {
        self.seen = None;
    }

    /// Accumulates all that `other` has seen. Either may be empty, or on another device.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let settings = |metric: &M| (metric.sharing_key(), metric.layout());
        if settings(&self.metric) != settings(&other.metric) {
            let reason = "cannot merge with a metric that has other settings";
            return self.named(Err(Error::BadState(reason.to_owned())));
        }
        let merged = match (&mut self.seen, &other.seen) {
            (_, None) => Ok(()),
            (Some(ours), Some(theirs)) => ours.merge_copy(theirs),
            (None, Some(theirs)) => theirs.deep_clone().map(|copy| self.seen = Some(copy)),
        };
        self.named(merged)
    }

    /// A bit-exact copy of the state, on the CPU.
    pub fn state(&self) -> Result<State> {
        let mut saved = State::new();
        saved.put("metric", &M::KEY)?;
        saved.put("layout", &self.metric.layout())?;
        saved.put("empty", &self.seen.is_none())?;
        if let Some(seen) = &self.seen {
            saved.put_part("seen", &self.named(seen.to_state())?);
        }
        Ok(saved)
    }

    /// Replaces the state by one from [`state`](Self::state). An error changes nothing.
    pub fn load_state(&mut self, saved: &State) -> Result<()> {
        self.seen = self.named(self.read(saved))?;
        Ok(())
    }

    fn read(&self, saved: &State) -> Result<Option<Packed>> {
        let owner: String = saved.get("metric")?;
        if owner != M::KEY && !owner.is_empty() && !M::KEY.is_empty() {
            return Err(Error::BadState(format!("the saved state belongs to `{owner}`")));
        }
        if saved.get("empty")? {
            return Ok(None);
        }
        let (theirs, ours) = (saved.get::<String>("layout")?, self.metric.layout());
        if theirs != ours {
            let reason = format!("the saved state has other settings: `{theirs}`, not `{ours}`");
            return Err(Error::BadState(reason));
        }
        Ok(Some(M::State::from_state(&saved.part("seen"))?.pack()))
    }

    fn accumulate(&mut self, batch: Packed) -> Result<()> {
        let Some(seen) = &mut self.seen else {
            self.seen = Some(batch);
            return Ok(());
        };
        let merged = seen.merge_from(batch);
        self.named(merged)
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.in_metric(self.metric.name()))
    }
}

impl<M: for<'a> Metric<Input<'a> = Pair<'a>>> Running<M> {
    /// [`forward`](Self::forward), for a pair of arrays or views.
    pub fn forward_arrays(
        &mut self,
        predictions: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
        targets: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
    ) -> Result<M::Value> {
        self.forward((&to_tensor(predictions)?, &to_tensor(targets)?))
    }

    /// [`update`](Self::update), for a pair of arrays or views.
    pub fn update_arrays(
        &mut self,
        predictions: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
        targets: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
    ) -> Result<()> {
        self.update((&to_tensor(predictions)?, &to_tensor(targets)?))
    }
}

/// A CPU tensor with the shape and elements of `array`, whatever its layout in memory.
pub fn to_tensor(array: &ArrayBase<impl Data<Elem: Element>, impl Dimension>) -> Result<Tensor> {
    Ok(tensor_from_array(array)?)
}
