//! Loss scaling against the figures of `torch.amp.GradScaler`, from `make_loss_scaling.py`.

use std::collections::BTreeMap;

use gradkiln::backend::test_support::on_gpu;
use gradkiln::backend::{Device, Kind, Params, State, Tensor};
use gradkiln::optim::{LossScaler, LossScaling, Optimizer, UpdatePath, rules};

use crate::{distance, flat, lock_generator};

#[derive(serde::Deserialize)]
struct Expected {
    size: f64,
    scale: f64,
    weight: Vec<f64>,
}

fn traces() -> BTreeMap<String, Vec<Expected>> {
    serde_json::from_str(include_str!("../../../optim/tests/fixtures/loss_scaling.json")).unwrap()
}

struct Training {
    params: Params,
    optimizer: Optimizer,
    scaler: LossScaler,
}

impl Training {
    fn new(rule: &str, device: Device, path: UpdatePath) -> Self {
        let mut params = Params::new(device);
        drop(params.root().parameter("w", &Tensor::from_slice(&[1.0_f32, -0.5, 0.25])).unwrap());
        let rule = rules::catalogue().build(rule, &Default::default()).unwrap();
        let builder = Optimizer::builder(rule).lr(0.1).max_grad_norm(1.0).path(path);
        let scaler = LossScaler::new(LossScaling::default().growth_interval(3), device).unwrap();
        Self { optimizer: builder.build(&params).unwrap(), params, scaler }
    }

    fn follow(&mut self, steps: &[Expected]) {
        for expected in steps {
            let weight = self.params.get("w").unwrap().tensor();
            let rounded = weight.to_kind(Kind::Half).to_kind(Kind::Float);
            let loss = (rounded.square() * (expected.size / 2.0)).sum(None);
            self.optimizer.zero_grad().unwrap();
            self.scaler.scale(&loss).unwrap().backward();
            self.scaler.step(&mut self.optimizer).unwrap();

            let error = distance(&flat(&self.params), &Tensor::from_slice(&expected.weight));
            assert!(error <= 1e-6, "{:?} is off by {error}", self.optimizer);
            assert_eq!(self.scaler.value().unwrap(), expected.scale);
        }
    }

    fn saved(&self) -> [State; 3] {
        [
            self.params.state().unwrap(),
            self.optimizer.state().unwrap(),
            self.scaler.state().unwrap(),
        ]
    }

    fn load(mut self, [params, optimizer, scaler]: &[State; 3]) -> Self {
        self.params.load_state(params).unwrap();
        self.optimizer.load_state(optimizer).unwrap();
        self.scaler.load_state(scaler).unwrap();
        self
    }
}

#[test]
fn scales_and_weights_are_those_of_pytorch() {
    let _lock = lock_generator();
    let follow = |device| {
        for (rule, steps) in traces() {
            for path in [UpdatePath::Fastest, UpdatePath::TensorList] {
                let mut training = Training::new(&rule, device, path);
                training.follow(&steps);
                assert_eq!(training.optimizer.steps(), steps.len() as u64);
            }
        }
    };
    follow(Device::Cpu);
    on_gpu(follow);
}

#[test]
fn state_from_any_step_moves_between_cpu_and_gpu() {
    let _lock = lock_generator();
    let steps = &traces()["adamw"];
    let new = |device| Training::new("adamw", device, UpdatePath::Fastest);
    let stop_at = |device, cut| {
        let mut training = new(device);
        training.follow(&steps[..cut]);
        training.saved()
    };
    let from_cpu = Vec::from_iter((0..steps.len()).map(|cut| stop_at(Device::Cpu, cut)));
    let from_gpu: Vec<_> = on_gpu(|device| {
        for (cut, saved) in from_cpu.iter().enumerate() {
            new(device).load(saved).follow(&steps[cut..]);
        }
        (0..steps.len()).map(|cut| stop_at(device, cut)).collect()
    });
    for (cut, saved) in from_gpu.iter().enumerate() {
        new(Device::Cpu).load(saved).follow(&steps[cut..]);
    }
}

#[test]
fn what_cannot_work_is_refused() {
    let _lock = lock_generator();
    let settings = LossScaling::default;
    for (settings, name) in [
        (settings().init_scale(1e39), "init_scale"),
        (settings().growth_factor(1.0), "growth_factor"),
        (settings().backoff_factor(1.0), "backoff_factor"),
        (settings().growth_interval(0), "growth_interval"),
    ] {
        assert!(LossScaler::new(settings, Device::Cpu).unwrap_err().to_string().contains(name));
    }

    let mut params = Params::new(Device::Cpu);
    let weight = params.root().parameter("narrow", &Tensor::from(1.0).to_kind(Kind::Half)).unwrap();
    weight.square().backward();
    let mut scaler = LossScaler::new(settings(), Device::Cpu).unwrap();
    for (rule, complaint) in [("sgd", "`narrow` must be wider"), ("lbfgs", "L-BFGS")] {
        let rule = rules::catalogue().build(rule, &Default::default()).unwrap();
        let error = scaler.step(&mut Optimizer::new(rule, &params).unwrap()).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}
