//! The linker arguments that `torch-sys` cannot pass on to the packages that use it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Libtorch;

type LinkResult = Result<(), Box<dyn Error>>;

/// Links this package's binaries, tests, examples and benchmarks so that they start from any folder
/// with no environment variable set, and can use the GPU if libtorch can.
///
/// Call it from `build.rs`. Cargo does not pass linker arguments from a library to its users, so
/// every package needs its own call. If libtorch is missing or of the wrong version, the build fails
/// with a message that gives the fix.
pub fn link_libtorch() {
    if !Libtorch::is_unneeded()
        && let Err(error) = link()
    {
        println!("cargo::error={error}");
    }
}

fn link() -> LinkResult {
    let libtorch = Libtorch::for_build()?;
    let lib_dir = libtorch.lib_dir();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("this is not a build script")?);
    link_search(lib_dir);
    match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" => link_on_windows(&libtorch, &out_dir),
        "macos" => {
            // Room for `install_name_tool` to change that path.
            link_arg("-Wl,-headerpad_max_install_names");
            add_rpath(lib_dir)
        }
        _ => link_on_linux(&libtorch, &out_dir),
    }
}

fn link_on_linux(libtorch: &Libtorch, out_dir: &Path) -> LinkResult {
    let lib_dir = libtorch.lib_dir();
    add_rpath(lib_dir)?;
    // RPATH, unlike RUNPATH, comes before an LD_LIBRARY_PATH that leads to some other libtorch.
    link_arg("-Wl,--disable-new-dtags");

    // No symbol of a GPU library is used: it registers its kernels when it is loaded. Only it may be
    // forced in, since `libtorch.so` of the CPU install asks for CUDA libraries that are not there.
    for library in ["torch_cuda", "torch_hip"] {
        if lib_dir.join(format!("lib{library}.so")).exists() {
            link_arg(&format!("-Wl,--push-state,--no-as-needed,-l{library},--pop-state"));
        }
    }

    // For code that calls CUDA or NCCL itself. The wheels keep those beside libtorch.
    let nvidia =
        ["nvidia/cu13/lib", "nvidia/nccl/lib"].map(|folder| beside_libtorch(lib_dir, folder));
    for folder in nvidia.iter().flatten().filter(|_| libtorch.has_cuda()) {
        link_search(folder);
        add_rpath(folder)?;
    }

    // `-lgomp` has to mean libtorch's own OpenMP runtime, under whatever name it ships. The system's
    // may have symbols that this one lacks, or end up loaded beside it.
    if let Some((folder, runtime)) = bundled_openmp(lib_dir) {
        let aliases = out_dir.join("openmp");
        fs::create_dir_all(&aliases).map_err(|error| cannot_write(&aliases, error))?;
        link_file(&runtime, &aliases.join("libgomp.so"))?;
        link_search(&aliases);
        if folder != lib_dir {
            add_rpath(&folder)?;
        }
    }
    Ok(())
}

/// Windows has no rpath. It looks beside the program, and cargo puts that folder on a test's `PATH`.
fn link_on_windows(libtorch: &Libtorch, out_dir: &Path) -> LinkResult {
    let programs = (out_dir.ancestors().nth(3)).ok_or("OUT_DIR is not in a target folder")?;
    for entry in fs::read_dir(libtorch.lib_dir())? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|end| end == "dll") {
            link_file(&entry.path(), &programs.join(entry.file_name()))?;
        }
    }
    if libtorch.has_cuda() {
        // `at::cuda::warp_size`, the symbol by which PyTorch's own builds keep `torch_cuda` linked.
        link_arg("/INCLUDE:?warp_size@cuda@at@@YAHXZ");
    }
    Ok(())
}

/// The folder and file of the `libgomp` that came with libtorch. Some wheels keep it in `torch.libs`.
fn bundled_openmp(lib_dir: &Path) -> Option<(PathBuf, PathBuf)> {
    let is_runtime = |name: &str| name.starts_with("libgomp") && name.contains(".so");
    let folders = [Some(lib_dir.to_owned()), beside_libtorch(lib_dir, "torch.libs")];
    folders.into_iter().flatten().find_map(|folder| {
        let mut entries = fs::read_dir(&folder).ok()?.flatten();
        let runtime = entries.find(|entry| is_runtime(&entry.file_name().to_string_lossy()))?;
        Some((folder, runtime.path()))
    })
}

fn beside_libtorch(lib_dir: &Path, folder: &str) -> Option<PathBuf> {
    Some(lib_dir.ancestors().nth(2)?.join(folder)).filter(|folder| folder.exists())
}

/// Makes `file` appear at `alias`. The rename lets the build scripts of several packages race.
fn link_file(file: &Path, alias: &Path) -> LinkResult {
    let staged = alias.with_added_extension(std::process::id().to_string());
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(file, &staged);
    #[cfg(not(unix))]
    let made = fs::hard_link(file, &staged).or_else(|_| fs::copy(file, &staged).map(drop));
    let linked = made.and_then(|()| fs::rename(&staged, alias));
    // The staged name is still there after a failure, or a rename onto a link to the same file.
    let _ = fs::remove_file(&staged);
    Ok(linked.map_err(|error| cannot_write(alias, error))?)
}

fn add_rpath(folder: &Path) -> LinkResult {
    let Some(folder) = folder.to_str().filter(|text| !text.contains([':', '\n'])) else {
        let fix = "move libtorch to a folder whose path is Unicode text with no colon";
        return Err(format!("programs cannot load libraries from {folder:?}: {fix}").into());
    };
    // Not `-Wl,`, which would split the path at its commas.
    for argument in ["-Xlinker", "-rpath", "-Xlinker", folder] {
        link_arg(argument);
    }
    Ok(())
}

fn link_search(folder: &Path) {
    println!("cargo::rustc-link-search=native={}", folder.display());
}

fn link_arg(argument: &str) {
    println!("cargo::rustc-link-arg={argument}");
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
