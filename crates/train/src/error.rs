use std::collections::BTreeMap;
use std::path::PathBuf;

use gradkiln_backend::gpu;
use gradkiln_backend::internal::suggest;
use gradkiln_backend::tch::TchError;

/// The result of a call to the trainer.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a fit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("{0}")]
    Setting(String),

    #[error("`{name}` is not logged; {advice}")]
    #[non_exhaustive]
    NotLogged { name: String, advice: String },

    #[error("`{name}` cannot be logged: {reason}")]
    #[non_exhaustive]
    BadLog { name: String, reason: String },

    /// An error or a panic in the task's own code.
    #[error("{location}: {cause}")]
    #[non_exhaustive]
    Task { location: String, cause: Box<dyn std::error::Error + Send + Sync> },

    #[error("out of memory at a batch size of {batch_size}: {}\n{cause}", smaller_batches(*batch_size, *accumulate))]
    #[non_exhaustive]
    OutOfMemory { batch_size: usize, accumulate: usize, cause: String },

    #[error("cannot resume from {}: {reason}", path.display())]
    #[non_exhaustive]
    Resume { path: PathBuf, reason: String },

    #[error(transparent)]
    Backend(#[from] gradkiln_backend::Error),

    #[error(transparent)]
    Data(#[from] gradkiln_data::Error),

    #[error(transparent)]
    Metric(#[from] gradkiln_metrics::Error),

    #[error(transparent)]
    Optim(#[from] gradkiln_optim::Error),

    /// A failure in a sink of your own.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Says so if this is libtorch running out of memory, whichever error carries it.
    pub(crate) fn or_out_of_memory(self, batch_size: usize, accumulate: usize) -> Self {
        let cause = self.to_string();
        if matches!(self, Self::OutOfMemory { .. }) || !gpu::is_out_of_memory(&cause) {
            return self;
        }
        Self::OutOfMemory { batch_size, accumulate, cause }
    }
}

fn smaller_batches(batch_size: usize, accumulate: usize) -> String {
    match batch_size {
        ..2 => "it needs a smaller model, or a 16-bit `--precision`".into(),
        _ => format!(
            "try `--batch-size {} --accumulate {}`, which takes each step in smaller parts",
            batch_size.div_ceil(2),
            accumulate.saturating_mul(2)
        ),
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}

/// Why the forward and backward passes of a step gave no loss.
pub(crate) enum StepError {
    NonFiniteLoss,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for StepError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The value of `name`, or an error that says what is logged instead.
pub(crate) fn look_up(values: &BTreeMap<String, f64>, name: &str) -> Result<f64> {
    values.get(name).copied().ok_or_else(|| Error::NotLogged {
        name: name.into(),
        advice: suggest(name, values.keys().map(String::as_str)),
    })
}

pub(crate) fn require(holds: bool, message: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Setting(message.into())) }
}

pub(crate) fn unwritable(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    |cause| gradkiln_backend::Error::unwritable(path)(cause).into()
}
