//! What can go wrong in set-up alone, and what mends it.

use std::path::PathBuf;
use std::{fmt, io};

use crate::{Error, LIBTORCH_VERSION, LibtorchError};

/// Why libtorch could not be set up.
#[derive(Debug)]
pub enum SetupError {
    Libtorch(LibtorchError),
    NoCuda { root: PathBuf },
    NoBuild { flavor: &'static str },
    CudaUnavailable { problem: String },
    NoCompiler { compiler: String },
    StaleBuild { problem: String },
    Project { path: PathBuf, cause: io::Error },
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Libtorch(error) => error.fmt(f),
            Self::NoCuda { root } => write!(
                f,
                "the libtorch in {} has no CUDA: unset LIBTORCH and LIBTORCH_USE_PYTORCH, or point \
                 them at a CUDA build",
                root.display()
            ),
            Self::NoBuild { flavor } => write!(
                f,
                "there is no {flavor} libtorch to download for {} on {}: install or build PyTorch \
                 {LIBTORCH_VERSION}, and set LIBTORCH to its folder",
                std::env::consts::OS,
                std::env::consts::ARCH
            ),
            Self::NoCompiler { compiler } => write!(
                f,
                "a C++17 compiler is needed, and `{compiler}` does not run: install one \
                 (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), or set CXX"
            ),
            Self::StaleBuild { problem } => write!(
                f,
                "cannot remove what was built against the previous libtorch: {problem}. \
                 Run `cargo clean`, and then this again"
            ),
            Self::CudaUnavailable { problem } => write!(
                f,
                "cannot download libtorch with CUDA: {problem}. Mend that, set LIBTORCH to a CUDA \
                 build of version {LIBTORCH_VERSION}, or do without: give `--device cpu` to \
                 `cargo xtask setup` or to `gradkiln-setup`"
            ),
            Self::Project { path, cause } => write!(f, "cannot write {}: {cause}", path.display()),
        }
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Self {
        Self::Setup(error)
    }
}
