use std::fmt;

use crate::{Param, Storage, TrialRecord, TrialState, Value};

/// What a study tells the listener of [`on_event`](crate::StudyBuilder::on_event). It displays as
/// one line.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event<'a> {
    /// This worker finished `trial`. `best` is the best so far, of all workers.
    #[non_exhaustive]
    Finished { trial: &'a TrialRecord, best: Option<&'a TrialRecord> },
    /// This worker found `trial` without a heartbeat. `retry` replaces it, if retries are left.
    #[non_exhaustive]
    Lost { trial: usize, retry: Option<usize> },
    /// Another worker marked this one's `trial` as lost, so its result is dropped.
    #[non_exhaustive]
    Superseded { trial: usize },
    /// `trial` was enqueued with a value for `name`, and completed without asking for it.
    #[non_exhaustive]
    UnusedParam { trial: usize, name: &'a str },
    /// No trial can start until the `running` trials of other workers go on, finish or are lost.
    #[non_exhaustive]
    WaitingForWorkers { running: usize },
    /// `storage` has not responded for a second, for `reason`.
    #[non_exhaustive]
    WaitingForStorage { storage: &'a Storage, reason: &'a str },
}

impl Event<'_> {
    /// Whether something went wrong that the study has worked around.
    pub fn is_warning(&self) -> bool {
        match self {
            Self::Finished { trial, .. } => trial.state == TrialState::Failed,
            Self::WaitingForWorkers { .. } => false,
            _ => true,
        }
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished { trial, best } => finished(f, trial, *best),
            Self::Lost { trial, retry: Some(retry) } => {
                write!(f, "trial {trial} lost its worker, and is retried as trial {retry}")
            }
            Self::Lost { trial, retry: None } => {
                write!(f, "trial {trial} lost its worker, and has no retries left")
            }
            Self::Superseded { trial } => {
                write!(f, "trial {trial} was marked as lost, so its result is dropped")
            }
            Self::UnusedParam { trial, name } => {
                write!(f, "trial {trial} never asked for its enqueued parameter `{name}`")
            }
            Self::WaitingForWorkers { running } => {
                write!(f, "waiting for other workers' trials ({running} running)")
            }
            Self::WaitingForStorage { storage, reason } => {
                write!(f, "waiting for {storage}: {reason}")
            }
        }
    }
}

fn finished(
    f: &mut fmt::Formatter,
    trial: &TrialRecord,
    best: Option<&TrialRecord>,
) -> fmt::Result {
    let shown = |param: &Param| match param.value() {
        Value::Float(value) => format!("{}={:?}", param.name, rounded(value)),
        value => format!("{}={value}", param.name),
    };
    let params: Vec<_> = trial.params.iter().map(shown).collect();
    write!(f, "trial {} ({}) ", trial.number, params.join(", "))?;
    match (trial.state, trial.value) {
        (TrialState::Complete, Some(value)) => {
            write!(f, "finished with value {:?}", rounded(value))?
        }
        (TrialState::Pruned, _) => f.write_str("was pruned")?,
        _ => write!(f, "failed: {}", trial.reason().unwrap_or_default())?,
    }
    match best {
        Some(TrialRecord { number, value: Some(value), .. }) => {
            write!(f, "; the best is trial {number} with {:?}", rounded(*value))
        }
        _ => Ok(()),
    }
}

/// Five significant digits keep a trial's line readable.
fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}
