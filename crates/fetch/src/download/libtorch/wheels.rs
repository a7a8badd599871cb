//! Making a libtorch out of PyTorch's wheels.

use std::fs;
use std::path::{Path, PathBuf};

use super::platform::{Platform, Wheel};
use super::{Flavor, GROUP, ROOT, python};
use crate::download::archive::{self, Placement};
use crate::download::cache::create_empty;
use crate::download::checksum::Checksum;
use crate::download::remote::{Failures, Remote};
use crate::{Error, Fetcher};

impl Fetcher {
    /// Returns the downloads that it used, or `None`, with nothing unpacked, if one is unavailable.
    pub(super) fn unpack_wheels(
        &self,
        platform: &Platform,
        flavor: Flavor,
        staging: &Path,
        failures: &mut Failures,
    ) -> Result<Option<Vec<PathBuf>>, Error> {
        let (pinned, placement): (Vec<&Wheel>, Placement) = match flavor {
            Flavor::Cpu => (platform.wheels().collect(), keep_for_cpu),
            Flavor::Cuda => (vec![&platform.torch], keep_for_cuda),
        };
        let mut wheels = Vec::new();
        for wheel in pinned {
            let Some(path) = self.fetch_wheel(wheel, failures)? else {
                return Ok(None);
            };
            wheels.push(path);
        }
        if flavor == Flavor::Cuda {
            let Some(paths) = self.fetch_cuda_wheels(platform, failures)? else {
                return Ok(None);
            };
            wheels.extend(paths);
        }
        self.reporter.say("Unpacking libtorch");
        for wheel in &wheels {
            archive::unpack(wheel, staging, placement)?;
        }
        if flavor == Flavor::Cpu && !platform.nvidia.is_empty() {
            detach_from_cuda(staging)?;
        }
        Ok(Some(wheels))
    }

    fn fetch_wheel(
        &self,
        wheel: &Wheel,
        failures: &mut Failures,
    ) -> Result<Option<PathBuf>, Error> {
        let checksum = Checksum::Sha256(wheel.sha256);
        let remote = Remote { group: GROUP, file: &wheel.file, checksum, origins: &[] };
        if let Some(path) = self.fetch(&remote, failures)? {
            return Ok(Some(path));
        }

        // pip writes in place, so a killed one may leave half a file under the final name.
        let scratch = self.downloads(GROUP).join("pip");
        create_empty(&scratch)?;
        (self.reporter).say(format_args!("Downloading {} with pip", wheel.file));
        let (fetched, kept) = (scratch.join(&wheel.file), scratch.with_file_name(&wheel.file));
        let arguments = python::arguments_for(wheel);
        let mut path = None;
        if python::pip_download(&arguments, &scratch, self.reporter, failures)? {
            match checksum.verify(&fetched) {
                Ok(()) => {
                    fs::rename(&fetched, &kept).map_err(Error::io("write", &kept))?;
                    path = Some(kept);
                }
                Err(problem) => failures.push(format!("pip gave a bad {}: {problem}", wheel.file)),
            }
        }
        fs::remove_dir_all(&scratch).map_err(Error::io("delete", &scratch))?;
        Ok(path)
    }

    /// These have no pinned digests. pip checks them, and those of an earlier run, against its index.
    fn fetch_cuda_wheels(
        &self,
        platform: &Platform,
        failures: &mut Failures,
    ) -> Result<Option<Vec<PathBuf>>, Error> {
        // Whatever is in the folder is unpacked, so each release has its own.
        let folder = self.downloads(GROUP).join(format!("cuda-for-{}", platform.torch.file));
        (self.reporter).say("Downloading NVIDIA's libraries with pip: several gigabytes");
        if !python::pip_download(platform.cuda_requirements, &folder, self.reporter, failures)? {
            return Ok(None);
        }
        let entries = fs::read_dir(&folder).map_err(Error::io("read", &folder))?;
        let paths = entries.map(|entry| Ok(entry.map_err(Error::io("read", &folder))?.path()));
        paths.collect::<Result<_, _>>().map(Some)
    }
}

/// Replaces `libtorch.so`, which only loads the other libraries, with a linker script.
///
/// A CUDA build's asks for `libtorch_cuda.so`. It also exports bits of the C++ library, for which a
/// linker may keep it, as GNU ld always does, and the program would then not start.
fn detach_from_cuda(staging: &Path) -> Result<(), Error> {
    let path = staging.join(ROOT).join("lib/libtorch.so");
    fs::write(&path, "INPUT(-ltorch_cpu)\n").map_err(Error::io("write", &path))
}

fn keep_for_cuda<'a>(parts: &[&'a str]) -> Option<Vec<&'a str>> {
    let wanted = match parts {
        ["torch", "lib", library] => !library.contains("python"),
        ["torch", "include", ..] | ["torch", "version.py"] | ["nvidia", ..] => true,
        _ => is_license(parts),
    };
    wanted.then(|| parts.to_vec())
}

/// `torch-sys` links CUDA if it sees its library, so that has to be left out.
fn keep_for_cpu<'a>(parts: &[&'a str]) -> Option<Vec<&'a str>> {
    const UNNEEDED: [&str; 5] = ["cuda", "nvrtc", "shm", "python", "global_deps"];
    let wanted = match parts {
        ["torch", "lib", library] => !UNNEEDED.iter().any(|word| library.contains(word)),
        ["torch", "include", ..] | ["torch", "version.py"] => true,
        ["nvidia", .., library] => matches!(*library, "libcupti.so.13" | "libcudart.so.13"),
        _ => is_license(parts),
    };
    wanted.then(|| parts.to_vec())
}

/// Whoever redistributes the libraries has to include these.
fn is_license(parts: &[&str]) -> bool {
    let is_text = matches!(parts, [_, "licenses" | "License.txt" | "LICENSE" | "NOTICE", ..]);
    is_text && parts[0].ends_with(".dist-info")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::download::tests::{Fixture, sha256, zip_of};

    fn cached_wheel(fixture: &Fixture, file: &str, entries: &[(&str, &str)]) -> Wheel {
        let bytes = zip_of(entries);
        fixture.put(&format!("downloads/libtorch/{file}"), &bytes);
        Wheel { file: file.into(), sha256: sha256(&bytes).leak() }
    }

    #[test]
    fn what_is_cut_from_a_cuda_build_for_the_cpu_does_not_lead_back_to_cuda() {
        let fixture = Fixture::new();
        let torch = cached_wheel(&fixture, "torch.whl", &[("torch/lib/libtorch.so", "needs CUDA")]);
        let cupti = cached_wheel(&fixture, "cupti.whl", &[("nvidia/lib/libcupti.so.13", "")]);
        let platform = Platform { torch, nvidia: vec![cupti], cuda_requirements: &[], zip: None };

        let used = fixture.fetcher.unpack_wheels(
            &platform,
            Flavor::Cpu,
            &fixture.path("out"),
            &mut vec![],
        );
        assert_eq!(used.unwrap().unwrap().len(), 2);
        assert!(fixture.path("out/nvidia/lib/libcupti.so.13").exists());
        let libtorch = fs::read_to_string(fixture.path("out/torch/lib/libtorch.so")).unwrap();
        assert_eq!(libtorch, "INPUT(-ltorch_cpu)\n");
    }

    fn kept(placement: Placement, path: &str) -> bool {
        placement(&path.split('/').collect::<Vec<_>>()).is_some()
    }

    #[test]
    fn each_flavor_keeps_what_it_loads() {
        for (path, for_cpu, for_cuda) in [
            ("torch/include/c10/cuda/CUDAStream.h", true, true),
            ("torch/lib/libtorch_cpu.so", true, true),
            ("torch/lib/libarm_compute.so", true, true),
            ("torch/lib/torch_cpu.lib", true, true),
            ("nvidia/cu13/lib/libcudart.so.13", true, true),
            ("torch-2.11.0.dist-info/licenses/NOTICE", true, true),
            ("torch-2.11.0.dist-info/NOTICE", true, true),
            ("torch-2.11.0.dist-info/RECORD", false, false),
            ("torch/lib/libtorch_cuda.so", false, true),
            ("torch/lib/libtorch_nvshmem.so", false, true),
            ("nvidia/cu13/lib/libcublas.so.13", false, true),
            ("torch/lib/libtorch_python.so", false, false),
            ("torch/nn/modules/linear.py", false, false),
        ] {
            assert_eq!(kept(keep_for_cpu, path), for_cpu, "{path}");
            assert_eq!(kept(keep_for_cuda, path), for_cuda, "{path}");
        }
    }
}
