use std::path::Path;

use gradkiln_backend as backend;
use gradkiln_data::inputs;

/// The result of building a recipe, running it, or using its model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    /// A recipe, a flag or a path that cannot be used as it is.
    #[error("{0}")]
    BadInput(String),

    #[error("cannot write the output: {0}")]
    Output(std::io::Error),

    #[error("the job `{name}` failed: {cause}")]
    Job { name: String, cause: Box<dyn std::error::Error + Send + Sync> },

    #[error(transparent)]
    Backend(#[from] backend::Error),

    #[error(transparent)]
    Data(#[from] gradkiln_data::Error),

    #[error(transparent)]
    Fetch(#[from] gradkiln_fetch::Error),

    #[error(transparent)]
    Metric(#[from] gradkiln_metrics::Error),

    #[error(transparent)]
    Optim(#[from] gradkiln_optim::Error),

    #[error(transparent)]
    Search(#[from] gradkiln_search::Error),

    #[error(transparent)]
    Train(#[from] gradkiln_train::Error),
}

impl Error {
    /// Whether the user's settings or files are at fault, rather than the machine or the network.
    pub fn is_bad_input(&self) -> bool {
        use {
            gradkiln_data::Error as Data, gradkiln_optim::Error as Optim,
            gradkiln_search::Error as Search, gradkiln_train::Error as Train,
        };
        match self {
            Self::Backend(error)
            | Self::Data(Data::Backend(error))
            | Self::Optim(Optim::Backend(error))
            | Self::Train(
                Train::Backend(error)
                | Train::Data(Data::Backend(error))
                | Train::Optim(Optim::Backend(error)),
            ) => error.is_bad_input(),
            Self::Search(error) => matches!(
                error,
                Search::Param { .. }
                    | Search::Setting { .. }
                    | Search::Address(_)
                    | Search::Study { .. }
            ),
            Self::Fetch(gradkiln_fetch::Error::HubName { .. }) => true,
            Self::Output(_)
            | Self::Job { .. }
            | Self::Fetch(_)
            | Self::Train(Train::Task { .. } | Train::OutOfMemory { .. } | Train::Other(_)) => {
                false
            }
            _ => true,
        }
    }

    /// An error of a job's own code. Ours keep their type, and so their exit status.
    pub(crate) fn of_job(name: &str, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        (cause.downcast::<Self>().map(|error| *error))
            .or_else(|cause| cause.downcast().map(|error| Self::Data(*error)))
            .or_else(|cause| cause.downcast::<inputs::Error>().map(|error| Self::from(*error)))
            .or_else(|cause| cause.downcast().map(|error| Self::Backend(*error)))
            .unwrap_or_else(|cause| Self::Job { name: name.into(), cause })
    }

    pub(crate) fn bad_file(path: &Path, reason: impl std::fmt::Display) -> Self {
        backend::Error::bad_file(path, reason.to_string()).into()
    }

    pub(crate) fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| backend::Error::unreadable(path)(cause).into()
    }

    pub(crate) fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| backend::Error::unwritable(path)(cause).into()
    }
}

impl From<inputs::Error> for Error {
    fn from(error: inputs::Error) -> Self {
        Self::Data(error.into())
    }
}

impl From<backend::tch::TchError> for Error {
    fn from(error: backend::tch::TchError) -> Self {
        Self::Backend(error.into())
    }
}

pub(crate) fn require(condition: bool, message: impl Into<String>) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::BadInput(message.into())) }
}
