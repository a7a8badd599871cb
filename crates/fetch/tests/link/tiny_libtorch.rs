//! Shared libraries that depend on each other as libtorch's do.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::consumer::success;
use crate::layout::{VERSION_HEADER, version_header, write};

const OPENMP: &str = "int is_bundled_openmp(void) { return 1; }";
const CPU: &str = "int cuda_is_registered; int has_cuda(void) { return cuda_is_registered; }";
/// Like the real one, it is of use only by being loaded.
const CUDA: &str = "extern int cuda_is_registered;
    __attribute__((constructor)) static void enlist(void) { cuda_is_registered = 1; }";

/// As in a wheel cut down by hand, `libtorch.so` needs a CUDA library that is not there.
pub(crate) fn build(root: &Path, openmp: &str) -> PathBuf {
    write(root.join(VERSION_HEADER), &version_header("2.11.0"));
    compile(root, openmp, OPENMP, None);
    compile(root, "libtorch_cpu.so", CPU, Some(openmp));
    add_cuda(root);
    compile(root, "libtorch.so", "", Some("libtorch_cuda.so"));
    std::fs::remove_file(root.join("lib/libtorch_cuda.so")).unwrap();
    root.to_owned()
}

pub(crate) fn add_cuda(root: &Path) {
    compile(root, "libtorch_cuda.so", CUDA, Some("libtorch_cpu.so"));
}

pub(crate) fn add_cuda_runtime(root: &Path) {
    compile(root, "libcudart.so.13", "int runtime_version(void) { return 13; }", None);
}

fn compile(root: &Path, library: &str, source: &str, needs: Option<&str>) {
    write(root.join("lib/source.c"), source);
    let mut cc = Command::new("cc");
    cc.current_dir(root.join("lib")).args(["-shared", "-fPIC", "source.c", "-o", library]);
    success(cc.arg(format!("-Wl,-soname,{library},-rpath,$ORIGIN,--no-as-needed")).args(needs));
}
