//! The values that wait for the server, and the thread that sends them.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::client::{Client, Failure, MAX_POINTS, Point, RemoteRun};

/// About 100 MB. Past it the oldest are dropped.
const MAX_WAITING: usize = 1_000_000;
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long the end of a fit waits for each answer of a server that has been answering, and for any other.
const PATIENCE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(1)];

/// Dropping it ends the run with its `status`.
pub(super) struct Outbox {
    shared: Arc<Shared>,
    pub(super) status: &'static str,
}

struct Shared {
    client: Client,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    points: VecDeque<Point>,
    ends_as: Option<&'static str>,
    /// The exchanges that have succeeded since the last one that failed.
    successes: u64,
    is_delivered: Option<bool>,
}

impl Outbox {
    pub(super) fn start(client: Client) -> Self {
        let shared = Arc::new(Shared { client, queue: Mutex::default(), changed: Condvar::new() });
        let sender = shared.clone();
        std::thread::spawn(move || sender.deliver());
        Self { shared, status: "FAILED" }
    }

    pub(super) fn push(&self, points: impl Iterator<Item = Point>) {
        let waiting = &mut self.shared.lock().points;
        waiting.extend(points);
        waiting.drain(..waiting.len().saturating_sub(MAX_WAITING));
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        let (shared, mut queue) = (&self.shared, self.shared.lock());
        queue.ends_as = Some(self.status);
        shared.changed.notify_all();
        while queue.is_delivered.is_none() {
            let before = queue.successes;
            let waited = shared.changed.wait_timeout_while(
                queue,
                PATIENCE[usize::from(before == 0)],
                |it| it.successes <= before && it.is_delivered.is_none(),
            );
            let (after, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            queue = after;
            if wait.timed_out() {
                break;
            }
        }
        if queue.is_delivered != Some(true) {
            shared.warn("lacks the end of this run, as it has not taken it in time");
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn warn(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "warning: MLflow at {:?} {text}", self.client.api);
    }

    fn deliver(&self) {
        let (mut run, mut batch, mut pause) = (None, Vec::new(), PAUSE);
        let is_delivered = loop {
            let ends_as = self.lock().ends_as;
            match (self.send_all(&mut run, &mut batch, ends_as), ends_as) {
                (Ok(()), None) => pause = PAUSE,
                (Ok(()), Some(_)) => break true,
                (Err(Failure { reason, .. }), _) => {
                    if pause == PAUSE {
                        self.warn(&format!(
                            "cannot be used ({reason}); training goes on, and its values wait"
                        ));
                    }
                    (self.lock().successes, pause) = (0, LONGEST_PAUSE.min(2 * pause));
                    if ends_as.is_some() {
                        break false;
                    }
                }
            }
            drop(self.changed.wait_timeout_while(self.lock(), pause, |it| it.ends_as.is_none()));
        };
        self.lock().is_delivered = Some(is_delivered);
        self.changed.notify_all();
    }

    /// After a failure, `batch` holds what has to be sent again.
    fn send_all(
        &self,
        run: &mut Option<RemoteRun>,
        batch: &mut Vec<Point>,
        ends_as: Option<&str>,
    ) -> Result<(), Failure> {
        let run = match run {
            Some(run) => run,
            None => {
                let experiment = self.counted(self.client.experiment_id())?;
                run.insert(self.counted(self.client.open_run(&experiment))?)
            }
        };
        loop {
            if batch.is_empty() {
                let waiting = &mut self.lock().points;
                batch.extend(waiting.drain(..waiting.len().min(MAX_POINTS)));
            }
            if batch.is_empty() {
                return ends_as.map_or(Ok(()), |status| self.client.end(run, status));
            }
            match self.counted(self.client.log(run, batch)) {
                // It would be refused for ever, and hold up all that follows.
                Err(Failure { status: Some(400), reason }) => {
                    self.warn(&format!("has refused {} values: {reason}", batch.len()))
                }
                outcome => outcome?,
            }
            // A fit that logs faster than the server takes it gets full requests.
            if std::mem::take(batch).len() < MAX_POINTS && ends_as.is_none() {
                return Ok(());
            }
        }
    }

    fn counted<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        self.lock().successes += u64::from(outcome.is_ok());
        self.changed.notify_all();
        outcome
    }
}
