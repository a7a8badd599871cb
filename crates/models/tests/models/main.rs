//! The layers and networks against PyTorch and timm, whose results `make_fixtures.py` recorded.

mod bytes;
mod formula;
mod layers;
mod networks;
mod pretrained;
mod refusals;
mod tables;
mod transformers;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gradkiln_backend::{Device, Kind, ModuleT, Params, Result, Tensor, tch};
use gradkiln_models::networks::catalogue;
use serde_json::Value;

fn fixture<T: serde::de::DeserializeOwned>(name: &str) -> Vec<T> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Seeds libtorch's one generator, which no other test uses until the guard is dropped.
fn seeded(seed: i64) -> MutexGuard<'static, ()> {
    static GENERATOR: Mutex<()> = Mutex::new(());
    let guard = GENERATOR.lock().unwrap_or_else(PoisonError::into_inner);
    tch::manual_seed(seed);
    // OpenMP's threads spin while they wait, which on a busy machine costs more than they gain.
    tch::set_num_threads(1);
    guard
}

fn build(
    model: &str,
    options: &Value,
    input: &[i64],
    outputs: i64,
) -> Result<(Params, Box<dyn ModuleT>)> {
    let mut params = Params::new(Device::Cpu);
    let architecture = catalogue().build(model, options.as_object().unwrap())?;
    let network = architecture.build(&mut params, input, outputs)?;
    Ok((params, network))
}

fn largest_difference(found: &Tensor, expected: &Tensor) -> f64 {
    assert_eq!(found.numel(), expected.numel());
    let [found, expected] = [found, expected].map(|all| all.flatten(0, -1).to_kind(Kind::Double));
    (found - expected).abs().max().double_value(&[])
}

#[track_caller]
fn assert_close(found: &Tensor, expected: &Tensor, tolerance: f64, what: &str) {
    let difference = largest_difference(found, expected);
    println!("{what}: {difference:.1e}");
    assert!(difference <= tolerance, "{what} is off by {difference}");
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, parts: &[&str]) {
    let Err(error) = outcome else { panic!("there is no error about {parts:?}") };
    assert!(error.is_bad_input(), "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
}
