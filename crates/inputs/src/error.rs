use std::path::{Path, PathBuf};

/// The result of reading or encoding data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with a file or a setting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },

    #[error("{}: {reason}", path.display())]
    BadFile { path: PathBuf, reason: String },

    #[error("{}: it has no column {}; {advice}", path.display(), crate::messages::quoted(column))]
    #[non_exhaustive]
    MissingColumn { path: PathBuf, column: String, advice: String },

    #[error("{0}")]
    BadArgument(String),
}

#[doc(hidden)]
impl Error {
    pub fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub fn bad_file(path: &Path, reason: impl Into<String>) -> Self {
        Self::BadFile { path: path.to_owned(), reason: reason.into() }
    }
}

/// Returns a formatted error: about a file if its path comes first, and otherwise about an argument.
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($text:literal $($values:tt)*) => {
        return Err($crate::Error::BadArgument(format!($text $($values)*)).into())
    };
    ($path:expr, $($message:tt)+) => {
        return Err($crate::Error::bad_file($path, format!($($message)+)).into())
    };
}

/// Returns the error of [`bail`] unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::bail!($($error)+)
        }
    };
}

#[doc(hidden)]
pub fn check_indices(indices: &[usize], examples: usize) -> Result<()> {
    for &index in indices {
        ensure!(index < examples, "there is no example {index} among {examples}");
    }
    Ok(())
}
