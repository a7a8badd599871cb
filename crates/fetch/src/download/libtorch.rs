//! Finding or downloading a libtorch.

mod pins;
mod platform;
mod python;
mod wheels;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::checksum::Checksum;
use super::remote::{Failures, Remote};
use super::{Error, Fetcher, archive};
use crate::{Libtorch, LibtorchError, Release};
use platform::Platform;

const GROUP: &str = "libtorch";
/// The folder that `LIBTORCH` names. A wheel's libraries look for `nvidia` beside it.
const ROOT: &str = "torch";
/// The first major version of NVIDIA's driver that runs CUDA 13.
const MIN_DRIVER: u32 = 580;

/// Which devices a libtorch has to support.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// The CPU. A libtorch with CUDA will do, if one is installed.
    Cpu,
    /// The CPU and NVIDIA's GPUs.
    Cuda,
}

impl Flavor {
    /// The flavor named `cpu` or `cuda`.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Cpu, Self::Cuda].into_iter().find(|flavor| flavor.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }

    /// A PyTorch from pip lacks some of CUDA's headers, so a download is better where there is one.
    fn is_supported_by(self, pytorch: &Libtorch) -> bool {
        let headers = pytorch.root().with_file_name("nvidia").join("cu13/include/crt");
        self == Self::Cpu
            || pytorch.has_cuda()
                && (headers.exists() || Platform::current(pytorch.release(), self).is_err())
    }
}

impl Fetcher {
    pub(super) fn libtorch(
        &self,
        release: Release,
        flavor: Option<Flavor>,
    ) -> Result<Libtorch, Error> {
        let flavor = flavor.unwrap_or_else(|| self.flavor_for_this_machine(release));
        let name = format!("{}-{}", release.libtorch, flavor.name());
        let folder = self.cache_dir().join(GROUP).join(name);
        if !folder.exists()
            && let Some(installed) = python::installed_pytorch(release)
            && flavor.is_supported_by(&installed)
        {
            return Ok(installed);
        }
        self.publish(GROUP, &folder, |staging| self.download_into(staging, release, flavor))?;
        open(&folder, release, &folder)
    }

    fn flavor_for_this_machine(&self, release: Release) -> Flavor {
        let Some(driver) = driver_version() else {
            return Flavor::Cpu;
        };
        let (flavor, consequence) = if driver < MIN_DRIVER {
            (Flavor::Cpu, format!("the CPU is used, since CUDA 13 needs driver {MIN_DRIVER}"))
        } else if let Err(error) = Platform::current(release, Flavor::Cuda) {
            (Flavor::Cpu, error.to_string())
        } else {
            (Flavor::Cuda, "taking libtorch with CUDA (set-up's `--device cpu` needs none)".into())
        };
        self.reporter.say(format_args!("Found NVIDIA's driver {driver}: {consequence}"));
        flavor
    }

    fn download_into(
        &self,
        staging: &Path,
        release: Release,
        flavor: Flavor,
    ) -> Result<Vec<PathBuf>, Error> {
        let platform = Platform::current(release, flavor)?;
        let zip = platform.zip.as_deref().filter(|_| flavor == Flavor::Cpu);
        let downloads = self.downloads(GROUP);
        let mut failures = Failures::new();

        let has_zip = zip.is_some_and(|zip| downloads.join(zip).exists());
        if !has_zip
            && let Some(used) = self.unpack_wheels(&platform, flavor, staging, &mut failures)?
        {
            return Ok(used);
        }
        if let Some(zip) = zip
            && let Some(used) = self.unpack_zip(zip, release, staging, &mut failures)?
        {
            return Ok(vec![used]);
        }
        let files = match (zip, flavor) {
            (Some(zip), _) => vec![zip.to_owned()],
            (None, Flavor::Cpu) => platform.wheels().map(|wheel| wheel.file.clone()).collect(),
            (None, Flavor::Cuda) => {
                return Err(Error::Setup(format!(
                    "cannot download libtorch with CUDA: {}. Fix that, set LIBTORCH to a CUDA \
                     build of version {}, or do without: give `--device cpu` to \
                     `cargo xtask setup` or to `gradkiln-setup`",
                    failures.join("; "),
                    release.libtorch
                )));
            }
        };
        Err(Error::Unavailable { failures, files, folder: downloads })
    }

    fn unpack_zip(
        &self,
        file: &str,
        release: Release,
        staging: &Path,
        failures: &mut Failures,
    ) -> Result<Option<PathBuf>, Error> {
        let digest = self.libtorch_zip_sha256.as_deref();
        let checksum = digest.map_or(Checksum::ZipCrcs, Checksum::Sha256);
        let origins = &["https://download.pytorch.org/libtorch/cpu"];
        let remote = Remote { group: GROUP, file, checksum, origins };
        let Some(zip) = self.fetch(&remote, failures)? else { return Ok(None) };
        self.reporter.say(format_args!("Unpacking {file}"));
        archive::unpack(&zip, staging, |parts| match parts {
            ["libtorch", "include" | "lib" | "build-version", ..] => {
                Some([&[ROOT], &parts[1..]].concat())
            }
            _ => None,
        })?;
        // A zip with no digest could hold any version.
        open(staging, release, &zip)?;
        Ok(Some(zip))
    }
}

/// The libtorch in one of our folders. If it is broken, the fix is to delete `origin`.
fn open(folder: &Path, release: Release, origin: &Path) -> Result<Libtorch, Error> {
    Libtorch::at(folder.join(ROOT), Some(release)).map_err(|error| {
        let problem = match error {
            LibtorchError::WrongVersion { found, .. } => {
                format!("it holds libtorch {found}, not {}", release.libtorch)
            }
            _ => "it lacks libtorch's headers or libraries".to_owned(),
        };
        Error::corrupt(origin, problem)
    })
}

/// `nvidia-smi` also answers in containers and under WSL, where `/proc` may not show the driver.
fn driver_version() -> Option<u32> {
    let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
    let output = Command::new("nvidia-smi").args(query).output().ok()?;
    String::from_utf8_lossy(&output.stdout).split('.').next()?.trim().parse().ok()
}
