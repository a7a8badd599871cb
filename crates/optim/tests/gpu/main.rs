//! Updates on a GPU against the CPU's. Without a GPU, the same paths are rehearsed on the CPU.
//!
//! `cargo xtask gpu-check` runs this on another machine, so it reads no file.

mod kernels;
mod loss_scaling;

use gradkiln_backend::{Device, Kind, Params, Tensor};

/// Every element of every parameter, in order, on the CPU.
fn flat(params: &Params) -> Tensor {
    let parts = params.parameters().map(|param| param.tensor().detach().reshape(-1));
    Tensor::cat(&Vec::from_iter(parts), 0).to_device(Device::Cpu).to_kind(Kind::Double)
}

fn distance(found: &Tensor, expected: &Tensor) -> f64 {
    (found - expected).abs().max().double_value(&[])
}
