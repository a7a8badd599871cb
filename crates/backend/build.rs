//! Compiles the C++ shim against the libtorch that `torch-sys` uses.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use gradkiln_fetch::Libtorch;

fn main() -> ExitCode {
    if let Err(error) = build() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=csrc");
    println!("cargo::rustc-check-cfg=cfg(optimised, host_avx2, host_avx512)");
    detect_vector_units();
    if Libtorch::is_unneeded() {
        return Ok(());
    }
    let libtorch = Libtorch::for_build()?;
    // Our kernels beat libtorch's only when they are optimised.
    if matches!(env::var("OPT_LEVEL").as_deref(), Ok("2" | "3" | "s" | "z")) {
        println!("cargo::rustc-cfg=optimised");
    }

    let mut shim = cc::Build::new();
    shim.cpp(true)
        .std(libtorch.release().cxx_standard)
        .warnings(false)
        .debug(false)
        .includes(libtorch.include_dirs())
        .include("csrc")
        .define("_GLIBCXX_USE_CXX11_ABI", if libtorch.cxx11_abi() { "1" } else { "0" });
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("windows") {
        shim.flag("/EHsc").flag("/bigobj").define("NOMINMAX", None);
    }
    let has_cuda = libtorch.has_cuda() && add_cuda(&mut shim, &libtorch);

    if env::var_os("CARGO_FEATURE_TEST_SUPPORT").is_some() {
        println!("cargo::rerun-if-changed=tests/support/simulated_graph.cpp");
        shim.define("GRADKILN_TEST_SUPPORT", None);
    }

    shim.files(["csrc/all.cpp", "csrc/streams.cpp"]).try_compile("gradkiln_shim")?;
    if has_cuda {
        println!("cargo::rustc-link-lib=torch_cuda");
        println!("cargo::rustc-link-lib=c10_cuda");
    }
    gradkiln_fetch::link_libtorch();
    Ok(())
}

/// Only tests look at these, to be ignored where the processor cannot run them.
fn detect_vector_units() {
    #[cfg(target_arch = "x86_64")]
    for (name, is_present) in [
        ("host_avx2", is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")),
        ("host_avx512", is_x86_feature_detected!("avx512f")),
    ] {
        if is_present {
            println!("cargo::rustc-cfg={name}");
        }
    }
}

/// Turns on the parts of the shim that need CUDA's own headers, and says whether they were found.
fn add_cuda(shim: &mut cc::Build, libtorch: &Libtorch) -> bool {
    let Some(headers) = libtorch.cuda_headers() else {
        println!(
            "cargo::warning=CUDA's headers were not found, so this build has no CUDA graphs and no \
             NCCL. Set CUDA_HOME, or let set-up fetch libtorch with `--device cuda`."
        );
        return false;
    };
    shim.include(&headers).include(headers.join("cccl")).define("GRADKILN_CUDA", None);

    let in_wheel = libtorch.root().with_file_name("nvidia").join("nccl/include");
    let has_nccl = |folder: &PathBuf| folder.join("nccl.h").exists();
    if let Some(nccl) = [in_wheel, headers].into_iter().find(has_nccl) {
        shim.include(nccl).define("USE_C10D_NCCL", None);
    }
    true
}
