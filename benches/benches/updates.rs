//! One update by each rule. The elements are parameters.

use criterion::Criterion;
use gradkiln::backend::Options;
use gradkiln::optim::rules::{self, Lbfgs};
use gradkiln::prelude::*;
use gradkiln_benches::ready_optimizer;

use crate::lazy::bench;

pub(crate) fn updates(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("update");
    let shapes = [vec![128, 1024], vec![1024, 128], vec![128, 128, 3, 3], vec![1024]];
    let parameters = shapes.iter().map(|shape| shape.iter().product::<i64>() as usize).sum();
    let rules = rules::catalogue().names();
    // These two need a loss.
    for rule in
        rules.into_iter().filter(|rule| !["lbfgs", "adahessian"].contains(rule)).chain(["yogi"])
    {
        bench(group, rule, parameters, || {
            let mut optimizer = ready_optimizer(rule, &Options::new(), &shapes)?;
            Ok(move || Ok(optimizer.step()?))
        });
    }

    // It needs a function, and a new start each time, since at the minimum it does nothing.
    const DIMENSIONS: i64 = 1 << 15;
    bench(group, "lbfgs", DIMENSIONS as usize, || {
        let curvatures = Tensor::linspace(1, 1000, DIMENSIONS, (Kind::Float, Device::Cpu));
        Ok(move || {
            let mut params = Params::new(Device::Cpu);
            let point = params.root().parameter("point", &curvatures.ones_like())?;
            Optimizer::new(Lbfgs::default(), &params)?.step_with(|| {
                let loss = point.square().dot(&curvatures);
                loss.f_backward()?;
                Ok(loss)
            })
        })
    });
}
