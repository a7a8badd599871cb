use std::any::TypeId;
use std::collections::BTreeMap;

use crate::metric::Pair;
use crate::{Error, Metric, Packed, Result, Statistic, Value};

/// Metrics of the same pair of tensors, as one metric whose value is a map.
///
/// Members that observe the same statistic, such as precision and recall in one problem, compute
/// and store it once.
///
/// ```
/// use gradkiln_metrics::tch::Tensor;
/// use gradkiln_metrics::{Collection, Mae, Mse, Rmse, Running};
///
/// let errors = Collection::new().prefix("val_").with(Mse)?.with(Rmse)?.with_key("l1", Mae)?;
/// let batch = (&Tensor::from_slice(&[3.0]), &Tensor::from_slice(&[1.0]));
/// let values = Running::new(errors).forward(batch)?;
/// assert_eq!([values["val_mse"], values["val_rmse"], values["val_l1"]], [4.0, 2.0, 2.0]);
/// # Ok::<(), gradkiln_metrics::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Collection {
    prefix: String,
    /// Each group's first member observes for all of it.
    groups: Vec<Vec<Member>>,
}

impl Collection {
    /// A collection with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts `prefix` before every key, as it is.
    #[must_use]
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Adds a metric under its [name](Metric::name), which must be new.
    pub fn with<M>(self, metric: M) -> Result<Self>
    where
        M: for<'a> Metric<Input<'a> = Pair<'a>> + Send,
    {
        self.with_key(metric.name(), metric)
    }

    /// Adds a metric under `key`, which must be new.
    pub fn with_key<M>(mut self, key: impl Into<String>, metric: M) -> Result<Self>
    where
        M: for<'a> Metric<Input<'a> = Pair<'a>> + Send,
    {
        let key = key.into();
        if self.groups.iter().flatten().any(|member| member.key == key) {
            return Err(duplicate_key(&key));
        }
        let shares = metric.sharing_key().map(|shared| (TypeId::of::<M::State>(), shared));
        let layout = format!("{} {}", metric.name(), metric.layout()).trim_end().to_owned();
        let member = Member { key, layout, shares, metric: Box::new(metric) };
        let mut groups = self.groups.iter_mut();
        match groups.find(|group| member.shares.is_some() && group[0].shares == member.shares) {
            Some(group) => group.push(member),
            None => self.groups.push(vec![member]),
        }
        Ok(self)
    }
}

impl Metric for Collection {
    const KEY: &str = "collection";
    type Input<'a> = Pair<'a>;
    type State = Packed;
    type Value = BTreeMap<String, f64>;

    fn observe(&self, input: Self::Input<'_>) -> Result<Packed> {
        let states = self.groups.iter().map(|group| {
            group[0].metric.observe_packed(input).map_err(|error| error.in_metric(&group[0].key))
        });
        states.collect::<Result<_>>().map(Packed::group)
    }

    fn value(&self, state: &Packed) -> Result<Self::Value> {
        let mut values = BTreeMap::new();
        for (group, state) in self.groups.iter().zip(state.parts(self.groups.len())?) {
            for Member { key, metric, .. } in group {
                let entries = metric.entries(key, state).map_err(|error| error.in_metric(key))?;
                for (key, value) in entries {
                    if values.insert(format!("{}{key}", self.prefix), value).is_some() {
                        return Err(duplicate_key(&key));
                    }
                }
            }
        }
        Ok(values)
    }

    fn layout(&self) -> String {
        Vec::from_iter(self.groups.iter().map(|group| group[0].layout.as_str())).join(", ")
    }

    fn sharing_key(&self) -> Option<String> {
        let keys = self.groups.iter().map(|group| group[0].shares.as_ref());
        keys.collect::<Option<Vec<_>>>().map(|keys| format!("{keys:?}"))
    }
}

fn duplicate_key(key: &str) -> Error {
    Error::Setting(format!("two metrics have the key `{key}`: give one another, by `with_key`"))
}

#[derive(Clone)]
struct Member {
    key: String,
    layout: String,
    shares: Option<(TypeId, String)>,
    metric: Box<dyn AnyMetric>,
}

impl Clone for Box<dyn AnyMetric> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }
}

gradkiln_backend::debug_fields!([] Member { key });

/// A metric with the types of its state and value erased.
trait AnyMetric: Send {
    fn observe_packed(&self, input: Pair) -> Result<Packed>;
    fn entries(&self, key: &str, state: &Packed) -> Result<Vec<(String, f64)>>;
    fn boxed(&self) -> Box<dyn AnyMetric>;
}

impl<M: for<'a> Metric<Input<'a> = Pair<'a>> + Send> AnyMetric for M {
    fn observe_packed(&self, input: Pair) -> Result<Packed> {
        self.observe(input).map(Statistic::pack)
    }

    fn entries(&self, key: &str, state: &Packed) -> Result<Vec<(String, f64)>> {
        Ok(self.value(&M::State::unpack(state.clone())?)?.entries(key))
    }

    fn boxed(&self) -> Box<dyn AnyMetric> {
        Box::new(self.clone())
    }
}
