use crate::{Param, Storage, TrialRecord, TrialState, Value};

/// What a study tells the listener of [`on_event`](crate::StudyBuilder::on_event). It displays as
/// one line.
#[derive(Debug, derive_more::Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Event<'a> {
    /// This worker finished `trial`. `best` is the best so far, of all workers.
    #[display("{}", finished(trial, *best))]
    #[non_exhaustive]
    Finished { trial: &'a TrialRecord, best: Option<&'a TrialRecord> },
    /// This worker found `trial` without a heartbeat. `retry` replaces it, if retries are left.
    #[display("trial {trial} lost its worker, and {}", retried(*retry))]
    #[non_exhaustive]
    Lost { trial: usize, retry: Option<usize> },
    /// Another worker marked this one's `trial` as lost, so its result is dropped.
    #[display("trial {trial} was marked as lost, so its result is dropped")]
    #[non_exhaustive]
    Superseded { trial: usize },
    /// `trial` was enqueued with a value for `name`, and completed without asking for it.
    #[display("trial {trial} never asked for its enqueued parameter `{name}`")]
    #[non_exhaustive]
    UnusedParam { trial: usize, name: &'a str },
    /// No trial can start until the `running` trials of other workers go on, finish or are lost.
    #[display("waiting for other workers' trials ({running} running)")]
    #[non_exhaustive]
    WaitingForWorkers { running: usize },
    /// `storage` has not responded for a second, for `reason`.
    #[display("waiting for {storage}: {reason}")]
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

fn finished(trial: &TrialRecord, best: Option<&TrialRecord>) -> String {
    let shown = |param: &Param| match param.value() {
        Value::Float(value) => format!("{}={:?}", param.name, rounded(value)),
        value => format!("{}={value}", param.name),
    };
    let params: Vec<_> = trial.params.iter().map(shown).collect();
    let values = |trial: &TrialRecord| {
        Vec::from_iter(trial.values.iter().map(|value| format!("{:?}", rounded(*value)))).join(", ")
    };
    let broken = trial
        .constraints()
        .into_iter()
        .filter(|(_, excess)| *excess > 0.0)
        .map(|(name, _)| format!(", but breaks `{name}`"));
    let outcome = match trial.state {
        TrialState::Complete => {
            format!(
                "finished with value{} {}{}",
                if trial.values.len() > 1 { "s" } else { "" },
                values(trial),
                broken.collect::<String>()
            )
        }
        TrialState::Pruned => "was pruned".into(),
        TrialState::Rejected => format!("was rejected, as {}", trial.reason().unwrap_or_default()),
        _ => format!("failed: {}", trial.reason().unwrap_or_default()),
    };
    let mut line = format!("trial {} ({}) {outcome}", trial.number, params.join(", "));
    if let Some(best) = best {
        line += &format!("; the best is trial {} with {}", best.number, values(best));
    }
    line
}

fn retried(retry: Option<usize>) -> String {
    retry.map_or("has no retries left".into(), |retry| format!("is retried as trial {retry}"))
}

/// Five significant digits keep a trial's line readable.
fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}
