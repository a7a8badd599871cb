use std::path::{Path, PathBuf};

use gradkiln_inputs as inputs;

/// The result of opening a model or predicting with it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, cause: std::io::Error },

    /// One of the model's files is cut short, or is not what its name says.
    #[error("{}: it is damaged: {reason}", path.display())]
    #[non_exhaustive]
    Damaged { path: PathBuf, reason: String },

    #[error("{} is not the card of {}: use the one that was exported with it", card.display(), model.display())]
    #[non_exhaustive]
    CardOfAnotherModel { card: PathBuf, model: PathBuf },

    #[error("{} has format {found}, and this version reads up to format {known}: upgrade gradkiln-infer", path.display())]
    #[non_exhaustive]
    NewerFormat { path: PathBuf, found: u64, known: u32 },

    #[error("{message}")]
    #[non_exhaustive]
    MissingColumn { column: String, message: String },

    /// Any other fault of an input, such as a word among numbers or a broken picture.
    #[error("{0}")]
    BadInput(String),

    #[error("cannot run the model: {0}")]
    Runtime(String),

    #[error("cannot write the output: {0}")]
    Output(std::io::Error),
}

impl Error {
    /// Whether the caller's files or values are at fault, rather than the machine or the code.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Runtime(_) | Self::Output(_))
    }

    pub(crate) fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn damaged(path: &Path, reason: impl std::fmt::Display) -> Self {
        Self::Damaged { path: path.into(), reason: format!("{reason:#}") }
    }
}

impl From<inputs::Error> for Error {
    fn from(error: inputs::Error) -> Self {
        let message = error.to_string();
        match error {
            inputs::Error::Read { path, cause } => Self::Read { path, cause },
            inputs::Error::MissingColumn { column, .. } => Self::MissingColumn { column, message },
            _ => Self::BadInput(message),
        }
    }
}
