use std::path::PathBuf;

use gradkiln_backend::tch::TchError;

/// The result of reading or loading data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, cause: std::io::Error },

    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    BadFile { path: PathBuf, reason: String },

    #[error("{0}")]
    BadArgument(String),

    #[error(transparent)]
    Backend(#[from] gradkiln_backend::Error),

    /// A failure in a data set of your own.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

impl From<gradkiln_inputs::Error> for Error {
    fn from(error: gradkiln_inputs::Error) -> Self {
        match error {
            gradkiln_inputs::Error::Read { path, cause } => Self::Read { path, cause },
            gradkiln_inputs::Error::BadFile { path, reason } => Self::BadFile { path, reason },
            other => Self::BadArgument(other.to_string()),
        }
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}
