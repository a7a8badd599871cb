use std::path::{Path, PathBuf};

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

impl Error {
    pub(crate) fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub(crate) fn bad_file(path: &Path, reason: impl Into<String>) -> Self {
        Self::BadFile { path: path.to_owned(), reason: reason.into() }
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}
