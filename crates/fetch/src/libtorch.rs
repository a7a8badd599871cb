//! A libtorch on disk, found the way that `torch-sys` finds it.

mod error;
mod release;
mod version;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use error::LibtorchError;
pub use release::Release;

/// Everything in the environment that changes which libtorch a build uses, or how.
const VARIABLES: [&str; 6] = [
    "LIBTORCH",
    "LIBTORCH_INCLUDE",
    "LIBTORCH_LIB",
    "LIBTORCH_USE_PYTORCH",
    "LIBTORCH_CXX11_ABI",
    "LIBTORCH_BYPASS_VERSION_CHECK",
];
const TOOLKIT_VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];
const CPU_LIBRARIES: [&str; 4] =
    ["libtorch_cpu.so", "libtorch_cpu.dylib", "libtorch_cpu.a", "torch_cpu.lib"];
const CUDA_LIBRARIES: [&str; 2] = ["libtorch_cuda.so", "torch_cuda.dll"];

/// A libtorch that has its headers and libraries, and is of a [`Release`] that gradkiln accepts.
///
/// Its paths are canonical, so a program linked against it does not depend on a link to it.
#[derive(Clone, Debug)]
pub struct Libtorch {
    root: PathBuf,
    include_dir: PathBuf,
    lib_dir: PathBuf,
    cxx11_abi: bool,
    release: Release,
}

impl Libtorch {
    /// Whether this build links nothing, as on docs.rs. This is for build scripts.
    pub fn is_unneeded() -> bool {
        println!("cargo::rerun-if-env-changed=DOCS_RS");
        env::var_os("DOCS_RS").is_some()
    }

    /// The libtorch that `torch-sys` uses in this build.
    ///
    /// This is for build scripts: it also tells cargo to run the script again when that changes.
    pub fn for_build() -> Result<Self, LibtorchError> {
        for variable in VARIABLES {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let wanted = release_being_built();
        let libtorch = match Self::from_env(wanted)? {
            Some(libtorch) => libtorch,
            None if Path::new("/usr/lib/libtorch.so").exists() => {
                Self::configured("/usr".into(), wanted)?
            }
            None => return Err(LibtorchError::NotSetUp),
        };
        println!("cargo::rerun-if-changed={}", libtorch.lib_dir.display());
        for variable in TOOLKIT_VARIABLES.iter().filter(|_| libtorch.has_cuda()) {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        Ok(libtorch)
    }

    /// The libtorch that `LIBTORCH_USE_PYTORCH` or `LIBTORCH` chooses, if either is set.
    ///
    /// `LIBTORCH_INCLUDE`, `LIBTORCH_LIB` and `LIBTORCH_CXX11_ABI` adjust `LIBTORCH`.
    pub(crate) fn from_env(wanted: Option<Release>) -> Result<Option<Self>, LibtorchError> {
        if env::var_os("LIBTORCH_USE_PYTORCH").is_some() {
            return Self::at(pytorch_folder(wanted)?, wanted).map(Some);
        }
        absolute_path_in("LIBTORCH")?.map(|root| Self::configured(root, wanted)).transpose()
    }

    /// The libtorch whose `include` and `lib` folders are in `root`. With no release `wanted`, any will do.
    pub(crate) fn at(
        root: impl AsRef<Path>,
        wanted: Option<Release>,
    ) -> Result<Self, LibtorchError> {
        let root = root.as_ref();
        Self::checked(root, root, root, wanted)
    }

    /// Its release. Where the check is bypassed, an unknown version counts as the one that is wanted.
    pub fn release(&self) -> Release {
        self.release
    }

    /// The folder that `LIBTORCH` has to name for a build to use this libtorch.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folders that a C++ compiler has to search for libtorch's headers.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let frontend = self.include_dir.join("torch/csrc/api/include");
        vec![self.include_dir.clone(), frontend]
    }

    /// The folder of the libraries.
    pub fn lib_dir(&self) -> &Path {
        &self.lib_dir
    }

    /// Whether it has the CUDA library. This says nothing about a GPU or a driver.
    pub fn has_cuda(&self) -> bool {
        contains_any(&self.lib_dir, &CUDA_LIBRARIES)
    }

    /// The folder of CUDA's own headers, from NVIDIA's wheels or a toolkit, if it has CUDA.
    pub fn cuda_headers(&self) -> Option<PathBuf> {
        let toolkits = TOOLKIT_VARIABLES.into_iter().filter_map(env::var_os).map(PathBuf::from);
        let roots = [self.root.with_file_name("nvidia").join("cu13")].into_iter().chain(toolkits);
        let mut folders = roots.chain(["/usr/local/cuda".into()]).map(|root| root.join("include"));
        // PyTorch's own wheels bring all of the headers but these.
        folders.find(|folder| self.has_cuda() && folder.join("crt/host_defines.h").exists())
    }

    /// The value of `_GLIBCXX_USE_CXX11_ABI` that C++ code has to be compiled with.
    pub fn cxx11_abi(&self) -> bool {
        self.cxx11_abi
    }

    fn configured(root: PathBuf, wanted: Option<Release>) -> Result<Self, LibtorchError> {
        let headers = absolute_path_in("LIBTORCH_INCLUDE")?.unwrap_or_else(|| root.clone());
        let libraries = absolute_path_in("LIBTORCH_LIB")?.unwrap_or_else(|| root.clone());
        Ok(Self {
            cxx11_abi: env::var_os("LIBTORCH_CXX11_ABI").is_none_or(|abi| abi != "0"),
            ..Self::checked(&root, &headers, &libraries, wanted)?
        })
    }

    fn checked(
        root: &Path,
        headers: &Path,
        libraries: &Path,
        wanted: Option<Release>,
    ) -> Result<Self, LibtorchError> {
        let (include_dir, lib_dir) = (headers.join("include"), libraries.join("lib"));
        if !contains_any(&lib_dir, &CPU_LIBRARIES) {
            return Err(LibtorchError::Missing { what: "libraries", folder: lib_dir });
        }
        let Some(found) = version::read(root, &include_dir) else {
            return Err(LibtorchError::Missing { what: "headers", folder: include_dir });
        };
        let is_checked = env::var_os("LIBTORCH_BYPASS_VERSION_CHECK").is_none();
        let release = Release::of_libtorch(&found);
        if is_checked && release.is_none_or(|release| wanted.is_some_and(|it| it != release)) {
            return Err(LibtorchError::WrongVersion { root: root.to_owned(), found, wanted });
        }
        Ok(Self {
            root: canonical(root),
            include_dir: canonical(&include_dir),
            lib_dir: canonical(&lib_dir),
            cxx11_abi: true,
            release: release.or(wanted).unwrap_or(Release::NEWEST),
        })
    }
}

/// Cargo does not tell a build script which `torch-sys` it builds, but a workspace's lock file does.
///
/// A dependency's own lock file has no say, and is known by a target folder that lies elsewhere.
fn release_being_built() -> Option<Release> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let out_dir = PathBuf::from(env::var_os("OUT_DIR")?);
    let workspace = Release::workspace_of(&package).filter(|root| out_dir.starts_with(root))?;
    println!("cargo::rerun-if-changed={}", workspace.join("Cargo.lock").display());
    Release::locked_in(workspace)
}

/// Build scripts each run in their own package's folder, so a relative path cannot work.
fn absolute_path_in(variable: &'static str) -> Result<Option<PathBuf>, LibtorchError> {
    match env::var_os(variable).map(PathBuf::from) {
        Some(path) if path.is_relative() => Err(LibtorchError::RelativePath { variable, path }),
        path => Ok(path),
    }
}

/// Asks the interpreter that `torch-sys` asks, without the seconds that `import torch` takes.
fn pytorch_folder(wanted: Option<Release>) -> Result<PathBuf, LibtorchError> {
    const PRINT_FOLDER: &str =
        "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])";
    let python =
        if cfg!(windows) || env::var_os("VIRTUAL_ENV").is_some() { "python" } else { "python3" };
    let version = wanted.unwrap_or(Release::DEFAULT).libtorch;
    python_path(python, PRINT_FOLDER).ok_or(LibtorchError::NoPytorch { python, version })
}

/// The path that a Python script prints last, if it succeeds.
pub(crate) fn python_path(python: &str, script: &str) -> Option<PathBuf> {
    let output = Command::new(python).args(["-X", "utf8", "-c", script]).output().ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| printed.trim_end().lines().last().unwrap_or_default().into())
}

fn contains_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}

fn canonical(path: &Path) -> PathBuf {
    let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // Windows' canonical paths start with `\\?\`, which its C++ compiler refuses.
    match resolved.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(plain) => {
            plain.strip_prefix("UNC").map_or(plain.into(), |share| format!(r"\{share}").into())
        }
        None => resolved,
    }
}
