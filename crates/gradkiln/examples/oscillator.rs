//! A network that solves u″ + u′ + 16 u = 0 from u(0) = 1 and u′(0) = 0, by Adam and then L-BFGS:
//! `cargo run --release --example oscillator`.

use gradkiln::autograd::gradient;
use gradkiln::data::Arrays;
use gradkiln::models::layers::{Activation, Linear};
use gradkiln::optim::rules::{Adam, Lbfgs, LineSearch};
use gradkiln::prelude::*;

struct Oscillator {
    params: Params,
    layers: [Linear; 3],
}

impl Oscillator {
    /// Its form meets both initial conditions.
    fn position(&self, times: &Tensor) -> Tensor {
        let [first, second, head] = &self.layers;
        let hidden =
            first.forward_activation(&(times * 4.0), Activation::Gelu).apply(second).tanh();
        hidden.apply(head) * times.square() + 1.0
    }
}

impl Task for Oscillator {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (times, _): &Self::Batch, _: &mut Context) -> TaskResult<Tensor> {
        let times = times.detach().set_requires_grad(true);
        let position = self.position(&times);
        let speed = gradient(&position, &times)?;
        Ok((gradient(&speed, &times)? + speed + position * 16.0).square().mean(None))
    }
}

fn main() -> TaskResult<()> {
    gradkiln::tch::manual_seed(0);
    let mut params = Params::new(Device::Cpu);
    let mut layer = |index, inputs, outputs| Linear::new(params.scope(index), inputs, outputs);
    let layers = [layer(0, 1, 32)?, layer(1, 32, 32)?, layer(2, 32, 1)?];
    let adam = Optimizer::builder(Adam::default()).lr(1e-2).build(&params)?;
    let lbfgs = Optimizer::new(Lbfgs::default().line_search(LineSearch::StrongWolfe), &params)?;
    let mut task = Oscillator { params, layers };

    let times = Tensor::linspace(0.0, 1.0, 64, (Kind::Float, Device::Cpu)).unsqueeze(1);
    let angles = &times * 15.75_f64.sqrt();
    let exact =
        (&times * -0.5_f64).exp() * (angles.cos() + angles.sin() * (0.5 / 15.75_f64.sqrt()));
    let points = Loader::new(Arrays::new(&times, &exact)?, 64)?;

    for (name, mut optimizer, steps) in [("Adam", adam, 200), ("L-BFGS", lbfgs, 20)] {
        let mut trainer = Trainer::new().max_steps(steps);
        let mut fit = trainer.fit(&mut task, &mut optimizer, &points, None)?;
        while let Some(values) = fit.next_step()? {
            if values.step <= 20 {
                println!(
                    "{name}, step {}: loss {}",
                    values.step,
                    values.value("train/loss")? as f32
                );
            }
        }
        fit.finish()?;
        let error = (task.position(&times) - &exact).abs().max().double_value(&[]);
        println!("after {name}, the largest error is {error:.1e}");
    }
    Ok(())
}
