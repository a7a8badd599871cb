//! A job's examples.

use gradkiln_backend::Device;
use gradkiln_data::{self as data, Batch, Dataset, Draw};

type Boxed<B> = Box<dyn Dataset<Batch = B>>;

/// The examples to train on, and any to validate and test on. The run batches and shuffles them.
pub struct Splits<B> {
    pub(crate) train: Boxed<B>,
    pub(crate) val: Option<Boxed<B>>,
    pub(crate) test: Option<Boxed<B>>,
}

gradkiln_backend::debug_fields!([B] Splits<B> {});

impl<B: Batch + 'static> Splits<B> {
    /// Training examples alone.
    pub fn new(train: impl Dataset<Batch = B> + 'static) -> Self {
        Self { train: Box::new(train), val: None, test: None }
    }

    /// The examples that stopping and a search watch.
    #[must_use]
    pub fn val(self, val: impl Dataset<Batch = B> + 'static) -> Self {
        Self { val: Some(Box::new(val)), ..self }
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
        Splits { train: map(self.train), val: self.val.map(map), test: self.test.map(map) }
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
