//! The data that one trial of a search has read, for the next.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gradkiln_backend::Device;
use gradkiln_data::{self as data, Batch, Dataset, Draw};

type Entry = (String, Box<dyn Any>);

/// Holds one value, so that its memory is that of one run. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct DataCache(Rc<RefCell<Option<Entry>>>);

impl DataCache {
    /// Another key empties it, before other data is read.
    pub(crate) fn get<T: Any + Clone>(&self, key: &str) -> Option<T> {
        self.0.borrow_mut().take_if(|(known, _)| known != key);
        self.0.borrow().as_ref()?.1.downcast_ref().cloned()
    }

    pub(crate) fn put(&self, key: String, value: impl Any) {
        self.0.replace(Some((key, Box::new(value))));
    }
}

/// A data set with several owners, and a fingerprint that is computed once.
pub(crate) struct SharedDataset<B> {
    dataset: Arc<Mutex<Box<dyn Dataset<Batch = B>>>>,
    fingerprint: Option<u32>,
}

impl<B: Batch + 'static> SharedDataset<B> {
    pub(crate) fn new(dataset: Box<dyn Dataset<Batch = B>>) -> Self {
        Self { fingerprint: dataset.fingerprint(), dataset: Arc::new(Mutex::new(dataset)) }
    }

    pub(crate) fn boxed(&self) -> Box<dyn Dataset<Batch = B>> {
        Box::new(Self { dataset: self.dataset.clone(), fingerprint: self.fingerprint })
    }

    fn lock(&self) -> MutexGuard<'_, Box<dyn Dataset<Batch = B>>> {
        self.dataset.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<B: Batch + 'static> Dataset for SharedDataset<B> {
    type Batch = B;

    fn examples(&self) -> usize {
        self.lock().examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> data::Result<B> {
        self.lock().batch(indices, draw)
    }

    fn prefetch(&self, indices: &[usize], draw: Draw) {
        self.lock().prefetch(indices, draw);
    }

    fn to_device(&self, device: Device) -> data::Result<Option<Box<dyn Dataset<Batch = B>>>> {
        self.lock().to_device(device)
    }

    fn fingerprint(&self) -> Option<u32> {
        self.fingerprint
    }
}
