//! Threads that work through a list in the background, and hand back its results in order.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// A pool of its own, so that its size is a setting. It starts on first use, and clones share it.
#[derive(Clone, Debug)]
pub(super) struct Workers {
    count: usize,
    pool: Arc<OnceLock<Option<ThreadPool>>>,
}

/// Work under way. Dropping it cancels the items that have not started.
#[derive(Debug)]
pub(super) struct Job<T> {
    results: Receiver<Vec<T>>,
    _keep_alive: Arc<()>,
}

impl Default for Workers {
    fn default() -> Self {
        Self::new(std::thread::available_parallelism().map_or(1, usize::from).min(16))
    }
}

impl Workers {
    pub(super) fn new(count: usize) -> Self {
        Self { count, pool: Arc::default() }
    }

    /// `None` if the caller has to do the work: no thread is wanted, or none can be started.
    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.count);
            // Without a handler a panic aborts the process. With one, `Job::wait` reports it.
            builder.thread_name(|index| format!("decode-{index}")).panic_handler(drop).build().ok()
        };
        self.pool.get_or_init(|| (self.count > 0).then(start).flatten()).as_ref()
    }

    /// Does `work` on each index, and waits for it.
    pub(super) fn map<T: Send>(
        &self,
        indices: &[usize],
        work: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        match self.pool() {
            Some(pool) => pool.install(|| indices.par_iter().map(|&index| work(index)).collect()),
            None => indices.iter().map(|&index| work(index)).collect(),
        }
    }

    /// Starts `work` on each index, if there are threads for it.
    pub(super) fn start<T: Send + 'static>(
        &self,
        indices: Vec<usize>,
        work: impl Fn(usize) -> T + Send + Sync + 'static,
    ) -> Option<Job<T>> {
        let (sender, results) = sync_channel(1);
        let keep_alive = Arc::new(());
        let watch = Arc::downgrade(&keep_alive);
        self.pool()?.spawn(move || {
            let items =
                indices.par_iter().map(|&index| (watch.strong_count() > 0).then(|| work(index)));
            if let Some(results) = items.collect() {
                // The job may have been dropped since its last item started.
                sender.send(results).ok();
            }
        });
        Some(Job { results, _keep_alive: keep_alive })
    }
}

impl<T> Job<T> {
    pub(super) fn wait(self) -> Result<Vec<T>> {
        self.results.recv().map_err(|_| Error::Other("a decoding thread panicked".into()))
    }
}
