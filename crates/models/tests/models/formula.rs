//! Weights and inputs that look random, exactly as `make_fixtures.py` computes them.

use gradkiln_backend::{Device, GradMode, Kind, Params, Tensor};

const MODULUS: i64 = 65521;

fn scatter(shape: &[i64], salt: i64) -> Tensor {
    let index = Tensor::arange(shape.iter().product::<i64>(), (Kind::Int64, Device::Cpu));
    (&index * (&index * 31_i64 + 7919_i64) + salt * 104_729).remainder(MODULUS).view(shape)
}

/// From -1 to 1.
fn noise(shape: &[i64], salt: i64) -> Tensor {
    scatter(shape, salt).to_kind(Kind::Double) * (2.0 / MODULUS as f64) - 1.0
}

pub(crate) fn floats(count: i64, shape: &[i64]) -> Tensor {
    noise(&[&[count], shape].concat(), 0).to_kind(Kind::Float)
}

pub(crate) fn bytes(count: i64, length: i64) -> Tensor {
    scatter(&[count, length], 0).remainder(256)
}

/// Gives every tensor values that keep signals near 1, so that each of them shows in the logits.
pub(crate) fn fill(params: &Params) {
    let _no_grad = GradMode::set(false);
    for (salt, param) in (0..).zip(params.parameters().chain(params.buffers())) {
        let shape = param.tensor().size();
        let is_scale = param.name().ends_with("weight") || param.name().ends_with("running_var");
        let values = match &shape[..] {
            [] => continue,
            _ if param.name().ends_with("scales") => noise(&shape, salt) + 1.0,
            [_] => noise(&shape, salt) * 0.2 + f64::from(is_scale),
            [_, row @ ..] => {
                noise(&shape, salt) * (3.0 / row.iter().product::<i64>() as f64).sqrt()
            }
        };
        param.tensor().shallow_clone().copy_(&values);
    }
}
