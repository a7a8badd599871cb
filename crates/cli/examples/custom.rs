//! The whole command, with a job, a network and an optimizer of your own:
//! `cargo run --release -p gradkiln-cli --example custom -- train --job siamese --model gated --optim yogi`

use gradkiln::models::{self, layers::Linear, networks::Architecture};
use gradkiln::optim::{Real, Rule, Slot, Step, Tick};
use gradkiln::{WatchMode, options, prelude::*, tch::nn};

options! {
    /// Learns an embedding in which the examples of a class lie close together.
    struct Siamese { width: i64 = 16, margin: f64 = 1.0, }
}

impl Job for Siamese {
    type Task = Pairs;

    fn prepare(&self, setup: &mut Setup) -> JobResult<(Pairs, Splits<(Tensor, Tensor)>)> {
        let data = setup.data()?;
        if data.classes.is_empty() {
            return Err("it needs data with classes".into());
        }
        let (params, network) = setup.network(&data.input_shape, self.width)?;
        setup.metric("pair_accuracy", WatchMode::Max);
        Ok((Pairs { params, network, margin: self.margin }, data.splits))
    }
}

/// A contrastive loss over every pair in a batch.
struct Pairs {
    params: Params,
    network: Box<dyn ModuleT>,
    margin: f64,
}

impl Task for Pairs {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (inputs, labels): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let points = self.network.forward_t(inputs, cx.is_training());
        let distance = Tensor::cdist(&points, &points, 2.0, None);
        let is_same = labels.unsqueeze(0).eq_tensor(&labels.unsqueeze(1));
        let is_right = distance.lt(self.margin / 2.0).eq_tensor(&is_same);
        cx.log_value("pair_accuracy", is_right.mean(Kind::Float))?;
        let too_close = (-&distance + self.margin).relu();
        Ok(distance.where_self(&is_same, &too_close).square().mean(None))
    }
}

options! {
    /// One hidden layer with a sigmoid gate.
    struct Gated { hidden_dim: i64 = 128, }
}

impl Architecture for Gated {
    fn build(
        &self,
        params: &mut Params,
        input: &[i64],
        outputs: i64,
    ) -> models::Result<Box<dyn ModuleT>> {
        let up = Linear::new(params.scope("up"), input.iter().product(), 2 * self.hidden_dim)?;
        let down = Linear::new(params.scope("down"), self.hidden_dim, outputs)?;
        Ok(Box::new(nn::func(move |inputs| inputs.flatten(1, -1).apply(&up).glu(-1).apply(&down))))
    }
}

options! {
    /// Yogi (Zaheer and others, 2018). It runs fused, as AdamW does.
    struct Yogi { betas: [f64; 2] = [0.9, 0.999], eps: f64 = 1e-3, }
}

impl Rule for Yogi {
    fn slots(&self) -> Vec<Slot> {
        vec![Slot::zeros("mean"), Slot::filled("square", 1e-6)]
    }

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        self.betas.map(|beta| tick.bias_correction(beta).recip()).into()
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let ([unbias1, unbias2], grad) = (step.factors(), grad + step.weight_decay * *weight);
        state[0] = state[0].lerp(grad, 1.0 - self.betas[0]);
        state[1] -= (state[1] - grad * grad).sign() * grad * grad * (1.0 - self.betas[1]);
        *weight -= step.lr * state[0] * unbias1 / ((state[1] * unbias2).sqrt() + self.eps);
    }
}

fn main() -> std::process::ExitCode {
    let registry = Registry::builtin().job::<Siamese>("siamese").network::<Gated>("gated");
    gradkiln_cli::main_with(registry.rule::<Yogi>("yogi"))
}
