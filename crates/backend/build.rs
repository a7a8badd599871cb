//! Compiles the C++ shim against the libtorch that `torch-sys` uses.

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let libtorch = match gradkiln_fetch::Libtorch::for_build() {
        Ok(libtorch) => libtorch,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    println!("cargo::rerun-if-changed=csrc");
    // Our kernels beat libtorch's only when they are optimised.
    println!("cargo::rustc-check-cfg=cfg(optimised)");
    if matches!(std::env::var("OPT_LEVEL").as_deref(), Ok("2" | "3" | "s" | "z")) {
        println!("cargo::rustc-cfg=optimised");
    }

    let mut shim = cc::Build::new();
    shim.cpp(true)
        .std("c++17")
        .warnings(false)
        .debug(false)
        .includes(libtorch.include_dirs())
        .define("_GLIBCXX_USE_CXX11_ABI", if libtorch.cxx11_abi() { "1" } else { "0" })
        .files(sources());
    // `at::parallel_for` is expanded in our object file, and is serial without OpenMP.
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => shim.flag("-fopenmp"),
        Ok("windows") => shim.flag("/openmp").flag("/EHsc"),
        _ => &mut shim,
    };
    shim.compile("gradkiln_shim");

    gradkiln_fetch::link_libtorch();
    ExitCode::SUCCESS
}

fn sources() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("csrc").into_iter().flatten().flatten();
    let mut sources: Vec<_> = entries.map(|entry| entry.path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();
    sources
}
