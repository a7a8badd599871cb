//! Compiles the C++ shim against the libtorch that `torch-sys` uses.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::{env, fs, io, thread};

use gradkiln_fetch::Libtorch;

type BuildResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> ExitCode {
    if let Err(error) = build() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> BuildResult<()> {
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
    // `at::parallel_for` is expanded in our object file, and is serial without OpenMP. On Windows
    // that would start a second runtime beside libtorch's.
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => shim.flag("-fopenmp"),
        Ok("windows") => shim.flag("/EHsc").flag("/bigobj").define("NOMINMAX", None),
        _ => &mut shim,
    };
    let has_cuda = libtorch.has_cuda() && add_cuda(&mut shim, &libtorch);

    let objects = compile_changed(&shim)?;
    shim.objects(objects).try_compile("gradkiln_shim")?;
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

/// An object for each `.cpp` file. Those whose source, headers or flags changed compile in parallel.
fn compile_changed(shim: &cc::Build) -> BuildResult<Vec<PathBuf>> {
    let (mut sources, headers): (Vec<_>, Vec<_>) = files_under(Path::new("csrc"))?
        .into_iter()
        .partition(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    if env::var_os("CARGO_FEATURE_TEST_SUPPORT").is_some() {
        let simulator = "tests/support/simulated_graph.cpp";
        println!("cargo::rerun-if-changed={simulator}");
        sources.push(simulator.into());
    }
    let mut shared = DefaultHasher::new();
    let compiler = shim.try_get_compiler()?;
    (compiler.path(), compiler.args()).hash(&mut shared);
    for header in headers {
        fs::read(header)?.hash(&mut shared);
    }

    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let object_of = |source: &Path| -> BuildResult<PathBuf> {
        let mut digest = shared.clone();
        fs::read(source)?.hash(&mut digest);
        let folder = out_dir.join("objects").join(source.with_extension(""));
        let name = source.file_stem().unwrap_or_default().display();
        let object = folder.join(format!("{name}-{:016x}.o", digest.finish()));
        if !object.exists() {
            // Older objects of this source.
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
            let made = shim.clone().out_dir(&folder).file(source).try_compile_intermediates()?;
            fs::rename(made.first().ok_or("the compiler made no object")?, &object)?;
        }
        Ok(object)
    };

    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    let queue = Mutex::new(sources.iter());
    let next = || queue.lock().ok()?.next();
    let work = || std::iter::from_fn(next).try_for_each(|source| object_of(source).map(drop));
    thread::scope(|scope| {
        let workers: Vec<_> = (0..sources.len().min(jobs)).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().map_err(|_| "a compile panicked")?)
    })?;
    sources.iter().map(|source| object_of(source)).collect()
}

fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
