//! The errors of downloads. Each message ends with the fix.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{error, fmt};

/// The result of a fetch.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be fetched. Its text gives the cause and the fix.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Error {
    /// An environment `variable` is missing or malformed.
    #[non_exhaustive]
    Setting { variable: &'static str, problem: String },
    /// An `action` such as `"write"` failed on a file or folder, for instance on a full disk.
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// Every source failed, as `failures` says. A user can put the `files` in `folder` instead.
    #[non_exhaustive]
    Unavailable { failures: Vec<String>, files: Vec<String>, folder: PathBuf },
    /// A file or folder on this machine is not what it should be.
    #[non_exhaustive]
    Corrupt { path: PathBuf, problem: String },
    /// This is not how a model on the Hugging Face hub is named.
    #[non_exhaustive]
    HubName { name: String },
    /// A model could not be got from the Hugging Face hub, nor from its cache.
    #[non_exhaustive]
    Hub { model: String, problem: String },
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
