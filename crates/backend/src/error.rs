use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use crate::Mismatch;

/// The result of a backend call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in the backend.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("libtorch: {0}")]
    Torch(String),

    #[error("{0}")]
    Panic(String),

    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, cause: std::io::Error },

    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, cause: std::io::Error },

    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    BadFile { path: PathBuf, reason: String },

    #[error("{} has format {found}, and this version reads up to format {known}: upgrade gradkiln", path.display())]
    #[non_exhaustive]
    NewerFormat { path: PathBuf, found: u32, known: u32 },

    #[error("{origin} does not fit the model:\n{mismatch}")]
    #[non_exhaustive]
    Mismatch { origin: String, mismatch: Box<Mismatch> },

    #[error("the saved state's `{key}` {reason}")]
    #[non_exhaustive]
    BadState { key: String, reason: String },

    #[error("two tensors are registered as `{0}`: give each its own name")]
    DuplicateName(String),

    #[error("device `{requested}`: {reason}")]
    #[non_exhaustive]
    Device { requested: String, reason: String },

    /// A forward pass has no ONNX form.
    #[error("cannot export to ONNX: {0}")]
    Export(String),

    #[error("{0}")]
    Cuda(String),

    /// The processes of a fit cannot reach each other.
    #[error("{0}")]
    Cluster(String),

    /// One process of a fit has failed. `status` is the exit status that stands for it.
    #[error("rank {rank}: {reason}")]
    #[non_exhaustive]
    Rank { rank: usize, reason: String, status: u8 },

    #[error("{0}")]
    BadArgument(String),
}

impl Error {
    /// Drops the C++ stack trace, which tells a user nothing.
    pub(crate) fn torch(message: &str) -> Self {
        let cause = message.split("\nException raised from").next().unwrap_or(message);
        Self::Torch(cause.trim().to_owned())
    }

    /// Its text for a C++ exception, which comes back to Rust as libtorch's.
    pub(crate) fn into_cause(self) -> String {
        match self {
            Self::Panic(message) | Self::Torch(message) => message,
            other => other.to_string(),
        }
    }

    #[doc(hidden)]
    pub fn bad_file(path: &Path, reason: impl Into<String>) -> Self {
        Self::BadFile { path: path.to_owned(), reason: reason.into() }
    }

    #[doc(hidden)]
    pub fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.to_owned(), cause }
    }

    #[doc(hidden)]
    pub fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Write { path: path.to_owned(), cause }
    }

    /// Refuses a file whose format is `found`, if that is above the newest `known` one.
    #[doc(hidden)]
    pub fn check_format(path: &Path, found: u32, known: u32) -> Result<()> {
        match found > known {
            true => Err(Self::NewerFormat { path: path.to_owned(), found, known }),
            false => Ok(()),
        }
    }

    /// Whether the caller's files or settings are at fault, rather than the machine or the code.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Torch(_)
                | Self::Panic(_)
                | Self::Cuda(_)
                | Self::Cluster(_)
                | Self::Rank { .. }
                | Self::Write { .. }
        )
    }
}

impl From<tch::TchError> for Error {
    fn from(error: tch::TchError) -> Self {
        match error {
            tch::TchError::Torch(message) => Self::torch(&message),
            other => Self::Torch(other.to_string()),
        }
    }
}

/// Runs `body`, and turns a panic into an error. `tch` panics on a bad shape or when memory runs out.
///
/// The gradient mode is put back, which `tch::no_grad` fails to do after a panic.
pub fn catch_panic<T>(body: impl FnOnce() -> T) -> Result<T> {
    let _restore = crate::GradMode::unchanged();
    catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        let message = match payload.downcast_ref::<String>() {
            Some(message) => message,
            None => payload.downcast_ref::<&str>().copied().unwrap_or("a panic with no message"),
        };
        // `tch` unwraps its errors, so libtorch's message arrives in its debug form.
        match message.split_once("`Err` value: Torch(\"") {
            Some((_, quoted)) => Error::torch(
                &quoted.trim_end_matches("\")").replace("\\n", "\n").replace("\\\"", "\""),
            ),
            None => Error::Panic(message.to_owned()),
        }
    })
}

/// Panics as a `tch` operation does, so that `catch_panic` reads both alike.
pub(crate) fn or_panic<T>(outcome: Result<T>) -> T {
    outcome.map_err(|error| tch::TchError::Torch(error.to_string())).unwrap()
}
