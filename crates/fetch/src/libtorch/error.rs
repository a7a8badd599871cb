//! Why a libtorch cannot be used, and what mends it.

use std::fmt;
use std::path::PathBuf;

use super::LIBTORCH_VERSION;

const SET_UP: &str =
    "run `cargo xtask setup` in gradkiln's checkout, or `gradkiln-setup init` in your own project";

/// Why a libtorch cannot be used. It displays as one line that ends with the fix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LibtorchError {
    /// Nothing in the environment says where libtorch is.
    NotSetUp,
    /// A folder lacks libtorch's files.
    #[non_exhaustive]
    Missing {
        /// `"headers"` or `"libraries"`.
        what: &'static str,
        /// Where they should be.
        folder: PathBuf,
    },
    /// It is not of [`LIBTORCH_VERSION`].
    #[non_exhaustive]
    WrongVersion {
        /// Its folder.
        root: PathBuf,
        /// Its version.
        found: String,
    },
    /// A variable that has to hold an absolute path does not.
    #[non_exhaustive]
    RelativePath {
        /// The variable's name.
        variable: &'static str,
        /// Its value.
        path: PathBuf,
    },
    /// `LIBTORCH_USE_PYTORCH` is set, and Python has no PyTorch.
    #[non_exhaustive]
    NoPytorch {
        /// The interpreter that was asked.
        python: &'static str,
    },
}

impl fmt::Display for LibtorchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSetUp => write!(f, "libtorch is not set up: {SET_UP}"),
            Self::Missing { what, folder } => write!(
                f,
                "libtorch's {what} are not in {}: unset LIBTORCH if you have set it, and {SET_UP}",
                folder.display()
            ),
            Self::WrongVersion { root, found } => write!(
                f,
                "the libtorch in {} is version {found}, and gradkiln needs {LIBTORCH_VERSION}: \
                 unset LIBTORCH and LIBTORCH_USE_PYTORCH, and {SET_UP}",
                root.display()
            ),
            Self::RelativePath { variable, path } => write!(
                f,
                "{variable} is `{}`, which builds cannot find from their own folders: \
                 make it an absolute path, or unset it",
                path.display()
            ),
            Self::NoPytorch { python } => write!(
                f,
                "LIBTORCH_USE_PYTORCH is set, and `{python}` has no PyTorch: run \
                 `{python} -m pip install torch=={LIBTORCH_VERSION}`, or unset it and {SET_UP}"
            ),
        }
    }
}

impl std::error::Error for LibtorchError {}
