//! A job's examples.

use gradkiln_backend::Device;
use gradkiln_data::{self as data, Batch, Dataset, Draw, Sampler};

type Boxed<B> = Box<dyn Dataset<Batch = B>>;
type MakeSampler = Box<dyn FnOnce(usize) -> data::Result<Box<dyn Sampler>>>;

/// The examples to train on, and any to validate and test on. The run batches and shuffles them.
pub struct Splits<B> {
    pub(crate) train: Boxed<B>,
    pub(crate) val: Option<Boxed<B>>,
    pub(crate) test: Option<Boxed<B>>,
    pub(crate) named_val: Vec<(String, Boxed<B>)>,
    pub(crate) sampler: Option<MakeSampler>,
}

gradkiln_backend::debug_fields!([B] Splits<B> {});

impl<B: Batch + 'static> Splits<B> {
    /// Training examples alone.
    pub fn new(train: impl Dataset<Batch = B> + 'static) -> Self {
        Self { train: Box::new(train), val: None, test: None, named_val: Vec::new(), sampler: None }
    }

    /// The examples that stopping and a search watch.
    #[must_use]
    pub fn val(self, val: impl Dataset<Batch = B> + 'static) -> Self {
        Self { val: Some(Box::new(val)), ..self }
    }

    /// A further validation set, whose values are `val/NAME/…`.
    #[must_use]
    pub fn also_val(mut self, name: &str, val: impl Dataset<Batch = B> + 'static) -> Self {
        self.named_val.push((name.into(), Box::new(val)));
        self
    }

    /// Chooses the training batches by the sampler that `make` returns for the recipe's batch size.
    #[must_use]
    pub fn sampler<S: Sampler + 'static>(
        self,
        make: impl FnOnce(usize) -> data::Result<S> + 'static,
    ) -> Self {
        Self { sampler: Some(Box::new(|batch_size| Ok(Box::new(make(batch_size)?)))), ..self }
    }

    /// The examples that are scored once, at the end.
    #[must_use]
    pub fn test(self, test: impl Dataset<Batch = B> + 'static) -> Self {
        Self { test: Some(Box::new(test)), ..self }
    }

    /// The same examples, with `convert` applied to each batch of every split.
    pub fn map<C: Batch + 'static>(
        self,
        convert: impl Fn(B) -> C + Clone + Send + 'static,
    ) -> Splits<C> {
        let map = |dataset| Mapped::boxed(dataset, convert.clone());
        let named_val = self.named_val.into_iter().map(|(name, set)| (name, map(set))).collect();
        Splits {
            train: map(self.train),
            val: self.val.map(map),
            test: self.test.map(map),
            named_val,
            sampler: self.sampler,
        }
    }
}

/// A data set with a function applied to each batch.
pub(crate) struct Mapped<B, F> {
    dataset: Boxed<B>,
    convert: F,
}

impl<B: Batch + 'static, C: Batch, F: Fn(B) -> C + Clone + Send + 'static> Mapped<B, F> {
    pub(crate) fn boxed(dataset: Boxed<B>, convert: F) -> Boxed<C> {
        Box::new(Self { dataset, convert })
    }
}

impl<B: Batch + 'static, C: Batch, F: Fn(B) -> C + Clone + Send + 'static> Dataset
    for Mapped<B, F>
{
    type Batch = C;

    fn examples(&self) -> usize {
        self.dataset.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> data::Result<C> {
        self.dataset.batch(indices, draw).map(&self.convert)
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        self.dataset.prefetch(indices, draw);
    }

    fn to_device(&self, device: Device) -> data::Result<Option<Boxed<C>>> {
        Ok(self.dataset.to_device(device)?.map(|moved| Self::boxed(moved, self.convert.clone())))
    }

    fn fingerprint(&self) -> Option<u32> {
        self.dataset.fingerprint()
    }
}
