//! A check of the installation.

use gradkiln_backend::gpu::{self, GpuStatus};
use gradkiln_backend::internal::{Runtime, device_name};
use gradkiln_backend::{DeviceChoice, Kind, Params, Tensor, kernels};
use gradkiln_fetch::{Fetcher, Release};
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
    /// How to fix it, if something is wrong.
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

    let location = runtime
        .libtorch_dir
        .as_ref()
        .map_or(String::new(), |folder| format!(" in {}", folder.display()));
    let other_version = Release::of_libtorch(&runtime.libtorch_version).is_none().then_some(
        "unset LIBTORCH, repeat `gradkiln-setup` or `cargo xtask setup`, and build again",
    );

    let status = GpuStatus::detect();
    let devices = match &status {
        GpuStatus::Ready(gpus) => {
            let usable: String = gpus.usable().iter().map(|gpu| format!(", cuda:{gpu}")).collect();
            let others = gpus.too_old().map_or(String::new(), |reason| format!("; {reason}"));
            format!("cpu{usable}{others}")
        }
        GpuStatus::NoDriver if let Some(fix) = status.fix() => {
            format!("cpu; {status}. For a GPU, {fix}")
        }
        _ => format!("cpu; {status}"),
    };
    // A machine with no sign of a GPU, or none that any set-up could use, is in order as it is.
    let is_in_order =
        matches!(status, GpuStatus::CpuMachine | GpuStatus::NoDriver | GpuStatus::OldGpus(_));
    let gpu_fix = status.fix().filter(|_| !is_in_order);
    let kernels =
        if kernels::are_in_use() { "" } else { "; layers use libtorch's kernels, not ours" };
    let vector_instructions = format!("{}{kernels}", runtime.vector_instructions);
    let outcome = |subject, result: Result<String>, fix| match result {
        Ok(finding) => diagnosis(subject, finding, None),
        Err(error) => diagnosis(subject, error.to_string(), Some(fix)),
    };
    let cache = Fetcher::from_env().map(|fetcher| fetcher.cache_dir().display().to_string());
    vec![
        diagnosis("libtorch", format!("{}{location}", runtime.libtorch_version), other_version),
        diagnosis("devices", devices, gpu_fix.as_deref()),
        diagnosis("threads", runtime.threads.to_string(), None),
        diagnosis("vector instructions", vector_instructions, None),
        outcome(
            "cache",
            cache.map_err(Into::into),
            "correct the GRADKILN_ variable that the message names",
        ),
        outcome(
            "training step",
            try_a_step(),
            "repeat `gradkiln-setup` or `cargo xtask setup`, and build again",
        ),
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
    let fallbacks: String = gpu::take_warnings().iter().map(|note| format!("; {note}")).collect();
    Ok(format!("works on {}{fallbacks}", device_name(device)))
}
