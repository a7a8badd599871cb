//! A check of the installation.

use gradkiln_backend::{DeviceChoice, Kind, Params, Runtime, Tensor, device_name};
use gradkiln_fetch::{Fetcher, LIBTORCH_VERSION};
use gradkiln_optim::Optimizer;
use gradkiln_optim::rules::Sgd;
use serde::Serialize;

use crate::Result;
use crate::error::require;

/// One thing that [`doctor`] looked at.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What it is about.
    pub subject: &'static str,
    /// What was found.
    pub finding: String,
    /// The way to mend it, if something is wrong.
    pub fix: Option<String>,
}

/// Looks at libtorch, the devices and the cache, and takes one training step as a test.
pub fn doctor() -> Vec<Diagnosis> {
    let runtime = Runtime::detect();
    let diagnosis = |subject, finding: String, fix: Option<&str>| Diagnosis {
        subject,
        finding,
        fix: fix.map(String::from),
    };

    let place = runtime
        .libtorch_dir
        .as_ref()
        .map_or(String::new(), |folder| format!(" in {}", folder.display()));
    let other_version = (runtime.libtorch_version != LIBTORCH_VERSION)
        .then_some("unset LIBTORCH, and run `cargo xtask setup`");

    let has_driver = std::path::Path::new("/proc/driver/nvidia/version").exists();
    let (devices, gpu_fix) = match (runtime.gpus, runtime.cuda_loaded) {
        (0, false) => (
            "cpu; this libtorch has no CUDA".into(),
            has_driver.then_some(
                "this machine has an NVIDIA driver: run `cargo xtask setup --device cuda`",
            ),
        ),
        (0, true) => (
            "cpu; CUDA sees no GPU".into(),
            has_driver.then_some(
                "check `nvidia-smi` and CUDA_VISIBLE_DEVICES; CUDA 13 needs driver 580 or newer",
            ),
        ),
        (gpus, _) => (
            format!("cpu{}", (0..gpus).map(|index| format!(", cuda:{index}")).collect::<String>()),
            None,
        ),
    };
    let outcome = |subject, result: Result<String>, fix| match result {
        Ok(finding) => diagnosis(subject, finding, None),
        Err(error) => diagnosis(subject, error.to_string(), Some(fix)),
    };
    let cache = Fetcher::from_env().map(|fetcher| fetcher.cache_dir().display().to_string());
    vec![
        diagnosis("libtorch", format!("{}{place}", runtime.libtorch_version), other_version),
        diagnosis("devices", devices, gpu_fix),
        diagnosis("threads", runtime.threads.to_string(), None),
        diagnosis("vector instructions", runtime.vector_instructions.into(), None),
        outcome(
            "cache",
            cache.map_err(Into::into),
            "correct the GRADKILN_ variable that the message names",
        ),
        outcome("training step", try_a_step(), "run `cargo xtask setup`, and build again"),
    ]
}

fn try_a_step() -> Result<String> {
    let device = DeviceChoice::Auto.resolve()?;
    let mut params = Params::new(device);
    let weight = params.root().parameter("weight", &Tensor::f_eye(64, (Kind::Float, device))?)?;
    let mut optimizer = Optimizer::builder(Sgd::default()).lr(0.25).build(&params)?;
    optimizer.backward_step(&weight.f_mm(&weight)?.f_trace()?)?;

    let found = f64::try_from(weight.f_sum(None)?)?;
    require(found == 32.0, format!("it gave {found} instead of 32"))?;
    Ok(format!("works on {}", device_name(device)))
}
