//! A sink for an MLflow tracking server. A thread of its own does the talking, so no step waits.

mod client;
mod outbox;

use std::time::{SystemTime, UNIX_EPOCH};

use gradkiln_backend::State;
use gradkiln_train::sinks::Sink;
use gradkiln_train::{self as train, Record, StopReason};

use crate::Result;
use client::{Client, Point};
use outbox::Outbox;

/// Sends a fit's values to MLflow, as one run that a resumed fit goes on with.
///
/// While the server is down the values wait in memory, and a warning goes to standard error.
/// Credentials come from `MLFLOW_TRACKING_TOKEN`, or `MLFLOW_TRACKING_USERNAME` and `MLFLOW_TRACKING_PASSWORD`.
pub struct Mlflow {
    client: Client,
    outbox: Option<Outbox>,
}

gradkiln_backend::debug_fields!([] Mlflow { client });

impl Mlflow {
    /// For the server at `url`, such as `http://localhost:5000`, and the experiment `gradkiln`. It sends nothing yet.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { client: Client::new(url, new_key())?, outbox: None })
    }

    /// The experiment, which is made if there is none of this name.
    #[must_use]
    pub fn experiment(mut self, name: &str) -> Self {
        self.client.experiment = name.into();
        self
    }

    /// The run's name. By default the server makes one up.
    #[must_use]
    pub fn run_name(mut self, name: &str) -> Self {
        self.client.run_name = name.into();
        self
    }

    /// Adds settings, which MLflow shows as the run's parameters. A resumed run keeps its first ones.
    #[must_use]
    pub fn params(
        mut self,
        params: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Self {
        self.client
            .params
            .extend(params.into_iter().map(|(key, value)| (key.to_string(), value.to_string())));
        self
    }
}

impl Sink for Mlflow {
    fn write(&mut self, record: Record) -> train::Result<()> {
        match (record, &mut self.outbox) {
            (Record::Start(_), outbox) => *outbox = Some(Outbox::start(self.client.clone())),
            (Record::Values(values), Some(outbox)) => {
                outbox.push(
                    values.scalars().map(|(name, value)| Point::now(name, value, values.step)),
                );
            }
            (Record::End(summary), Some(outbox)) => {
                // They are of the final weights, which may be earlier ones, so they belong to no curve.
                outbox.push(summary.metrics.iter().map(|(name, value)| {
                    Point::now(&format!("final/{name}"), *value, summary.steps)
                }));
                outbox.status = match summary.stop_reason {
                    StopReason::NonFinite => "FAILED",
                    StopReason::Interrupted => "KILLED",
                    _ => "FINISHED",
                };
                (self.outbox, self.client.key) = (None, new_key());
            }
            _ => {}
        }
        Ok(())
    }

    fn name(&self) -> String {
        "mlflow".into()
    }

    fn save_state(&mut self) -> train::Result<State> {
        let mut state = State::new();
        state.put("key", &self.client.key)?;
        Ok(state)
    }

    fn load_state(&mut self, state: &State) -> train::Result<()> {
        if state.contains("key") {
            self.client.key = format!(
                "{:x}",
                u128::from_str_radix(&state.get::<String>("key")?, 16).unwrap_or_default()
            );
        }
        Ok(())
    }
}

/// What finds the run again. The server's own id may come only after the first checkpoint, or never.
fn new_key() -> String {
    let nanoseconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    format!("{nanoseconds:x}{:08x}", std::process::id())
}
