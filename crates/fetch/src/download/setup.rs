//! Getting libtorch for a build.

mod project;

use super::{Error, Fetcher, Flavor};
use crate::Libtorch;
pub use project::LINK;

/// Gets libtorch with a fetcher. Where no flavor is given, NVIDIA's driver decides.
#[derive(Debug)]
pub struct Setup(Fetcher);

impl Setup {
    /// With the settings of the environment. It reports on standard error.
    pub fn from_env() -> Result<Self, Error> {
        Ok(Self(Fetcher::from_env()?.verbose(true)))
    }

    /// The libtorch that `LIBTORCH` or `LIBTORCH_USE_PYTORCH` chooses, even if that is an error.
    /// With neither, that of [`find_or_download`](Self::find_or_download).
    pub fn libtorch(&self, flavor: Option<Flavor>) -> Result<Libtorch, Error> {
        match Libtorch::from_env().map_err(|error| Error::Setup(error.to_string()))? {
            Some(chosen) if flavor == Some(Flavor::Cuda) && !chosen.has_cuda() => {
                Err(Error::Setup(format!(
                    "the libtorch in {} has no CUDA: unset LIBTORCH and LIBTORCH_USE_PYTORCH, or \
                     point them at a CUDA build",
                    chosen.root().display()
                )))
            }
            Some(chosen) => Ok(chosen),
            None => self.find_or_download(flavor),
        }
    }

    /// A libtorch from the first of these: the cache, an installed PyTorch of the right version,
    /// the official wheels, the official zip.
    pub fn find_or_download(&self, flavor: Option<Flavor>) -> Result<Libtorch, Error> {
        self.0.libtorch(flavor)
    }
}
