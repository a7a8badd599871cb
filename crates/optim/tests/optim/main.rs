//! The optimizer crate against PyTorch, timm and arithmetic.

mod behaviour;
mod groups;
mod patterns;
mod rules;
mod schedules;
mod state;

use std::path::{Path, PathBuf};

use gradkiln_backend::{Device, Kind, Params, Tensor, set_grad};
use proptest::test_runner::{Config, RngSeed};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn json_fixture<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Parameters with every element at `value`.
fn filled(value: f64, shapes: &[(&str, &[i64])]) -> Params {
    let mut params = Params::new(Device::Cpu);
    for (name, shape) in shapes {
        drop(
            params
                .root()
                .parameter(name, &Tensor::full(*shape, value, (Kind::Float, Device::Cpu)))
                .unwrap(),
        );
    }
    params
}

/// Gives every trainable parameter a gradient with every element at `value`.
fn fill_grads(params: &Params, value: f64) {
    for param in params.parameters().filter(|param| param.is_trainable()) {
        set_grad(param.tensor(), Some(&param.tensor().full_like(value))).unwrap();
    }
}

/// Every element of every parameter, in order.
fn flat(params: &Params) -> Tensor {
    let parts: Vec<_> =
        params.parameters().map(|param| param.tensor().detach().reshape(-1)).collect();
    Tensor::cat(&parts, 0)
}

#[track_caller]
fn assert_close(found: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let found: Vec<_> = found.into_iter().collect();
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}

#[track_caller]
fn assert_weights(params: &Params, expected: &[f64]) {
    assert_close(Vec::<f64>::try_from(flat(params)).unwrap(), expected, 1e-6);
}
