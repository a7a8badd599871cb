//! The errors of downloads. Each message ends with the fix.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{error, fmt};

/// The result of a fetch.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be fetched. Its text gives the cause and the fix.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An environment variable is missing or malformed.
    #[non_exhaustive]
    Setting {
        /// The variable's name.
        variable: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or folder could not be read or written, for instance because the disk is full.
    #[non_exhaustive]
    Io {
        /// What was tried, such as `"write"`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
    /// No source gave a good copy.
    #[non_exhaustive]
    Unavailable {
        /// Each source that was tried, with why it failed.
        failures: Vec<String>,
        /// The files that a user can supply instead.
        files: Vec<String>,
        /// Where to put them.
        folder: PathBuf,
    },
    /// A file or folder on this machine is not what it should be.
    #[non_exhaustive]
    Corrupt {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// This is not how a model on the Hugging Face hub is named.
    #[non_exhaustive]
    HubName {
        /// What was given.
        name: String,
    },
    /// A model could not be got from the Hugging Face hub, nor from its cache.
    #[non_exhaustive]
    Hub {
        /// The model, as it was asked for.
        model: String,
        /// The cause, and the fix.
        problem: String,
    },
    /// Only set-up, which is not part of the API, fails in this way.
    #[doc(hidden)]
    Setup(String),
}

impl Error {
    /// For `map_err`.
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(super) fn corrupt(path: &Path, problem: impl fmt::Display) -> Self {
        Self::Corrupt { path: path.to_owned(), problem: problem.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { variable, problem } => write!(f, "{variable} {problem}"),
            Self::Io { action, path, cause } => {
                let fix = io_fix(cause.kind());
                write!(f, "cannot {action} {}: {cause}{fix}", path.display())
            }
            Self::Unavailable { failures, files, folder } => {
                writeln!(f, "the download failed:")?;
                for failure in failures {
                    writeln!(f, "  {failure}")?;
                }
                write!(
                    f,
                    "Check the network, set GRADKILN_MIRROR to a server that has the files, \
                     or put them in {} by hand:",
                    folder.display()
                )?;
                files.iter().try_for_each(|file| write!(f, "\n  {file}"))
            }
            Self::Corrupt { path, problem } => {
                write!(f, "cannot use {}: {problem}. Delete it, and run this again", path.display())
            }
            Self::HubName { name } => write!(
                f,
                "{name:?} is not the name of a model on the Hugging Face hub: write OWNER/NAME or \
                 OWNER/NAME@REVISION, with letters, digits, `-`, `_` and `.` between them, as in \
                 timm/resnet18.a1_in1k"
            ),
            Self::Hub { model, problem } => write!(f, "cannot get the model {model}: {problem}"),
            Self::Setup(message) => f.write_str(message),
        }
    }
}

fn io_fix(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            ". Free some space, or set GRADKILN_CACHE to a folder on a larger disk"
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::NotADirectory => {
            ". Fix that, or set GRADKILN_CACHE to a folder that you can write to"
        }
        _ => "",
    }
}

// The text already holds the cause, so a `source` would have it printed twice.
impl error::Error for Error {}
