//! Why a libtorch cannot be used.

use std::fmt;
use std::path::PathBuf;

use super::Release;

const SET_UP: &str =
    "run `cargo xtask setup` in gradkiln's checkout, or `gradkiln-setup init` in your own project";

/// Why a libtorch cannot be used. It displays as one line that ends with the fix.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum LibtorchError {
    NotSetUp,
    Missing { what: &'static str, folder: PathBuf },
    WrongVersion { root: PathBuf, found: String, wanted: Option<Release> },
    RelativePath { variable: &'static str, path: PathBuf },
    NoPytorch { python: &'static str, version: &'static str },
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
            Self::WrongVersion { root, found, wanted } => {
                let need = match wanted {
                    Some(Release { tch, libtorch, .. }) => format!("`tch` {tch} needs {libtorch}"),
                    None => {
                        let versions = Release::ALL.map(|release| release.libtorch);
                        format!("gradkiln needs {}", versions.join(" or "))
                    }
                };
                write!(
                    f,
                    "the libtorch in {} is version {found}, and {need}: unset LIBTORCH and \
                     LIBTORCH_USE_PYTORCH if you have set them, and {SET_UP}",
                    root.display()
                )
            }
            Self::RelativePath { variable, path } => write!(
                f,
                "{variable} is `{}`, which builds cannot find from their own folders: \
                 make it an absolute path, or unset it",
                path.display()
            ),
            Self::NoPytorch { python, version } => write!(
                f,
                "LIBTORCH_USE_PYTORCH is set, and `{python}` has no PyTorch: run \
                 `{python} -m pip install torch=={version}`, or unset it and {SET_UP}"
            ),
        }
    }
}

impl std::error::Error for LibtorchError {}
