//! Layers, forward and backward. The elements are floating-point operations.

use criterion::Criterion;
use gradkiln::models::layers::Linear;
use gradkiln::prelude::*;

use crate::lazy::bench;

pub(crate) fn kernels(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("kernel");
    bench(group, "linear", 6 * 512 * 128 * 512, || {
        let mut params = Params::new(Device::Cpu);
        let layer = Linear::new(params.scope("layer"), 128, 512)?;
        let inputs = Tensor::randn([512, 128], (Kind::Float, Device::Cpu)).set_requires_grad(true);
        Ok(move || Ok(layer.forward(&inputs).square().sum(None).f_backward()?))
    });
}
