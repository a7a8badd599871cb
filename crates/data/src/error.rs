use gradkiln_backend::tch::TchError;

/// The result of reading or loading data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a setting that cannot be used.
    #[error(transparent)]
    Input(#[from] gradkiln_inputs::Error),

    /// A failure of libtorch or of a device.
    #[error(transparent)]
    Backend(#[from] gradkiln_backend::Error),

    /// A failure in a data set of your own.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}
