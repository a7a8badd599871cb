//! The loop, on tasks small enough to work out by hand.

mod adjustments;
mod calibrating;
mod checkpoints;
mod logging;
#[cfg(target_os = "linux")]
mod parallel;
mod research;
mod stopping;
mod streams;
mod updates;

use std::cell::RefCell;
use std::rc::Rc;

use gradkiln_backend::{Device, Params, Tensor};
use gradkiln_data::{Arrays, Loader};
use gradkiln_optim::Optimizer;
use gradkiln_optim::rules::Sgd;
use gradkiln_train::sinks::Sink;
use gradkiln_train::{Context, Record, Stage, Task, TaskResult, Values};

type Pair = (Tensor, Tensor);
type Step = dyn FnMut(&Tensor, &Tensor, &mut Context) -> TaskResult<Tensor>;

/// A task with one weight, which starts at 0, and a step that each test writes.
struct Toy {
    params: Params,
    step: Box<Step>,
    /// What each validation logs as `val/score`, by epoch.
    scores: Vec<f64>,
}

impl Toy {
    fn new(
        step: impl FnMut(&Tensor, &Tensor, &mut Context) -> TaskResult<Tensor> + 'static,
    ) -> Self {
        let mut params = Params::new(Device::Cpu);
        drop(params.root().parameter("w", &Tensor::from(0.0_f32)).unwrap());
        Self { params, step: Box::new(step), scores: Vec::new() }
    }

    /// The loss is `mean(w * x)`, so SGD at a learning rate of 1 subtracts each batch's mean from the weight.
    fn linear() -> Self {
        Self::new(|weight, x, _| Ok((weight * x).mean(None)))
    }

    fn scored(scores: &[f64]) -> Self {
        Self { scores: scores.into(), ..Self::linear() }
    }

    fn weight(&self) -> f64 {
        self.params.get("w").unwrap().tensor().double_value(&[])
    }

    fn sgd(&self) -> Optimizer {
        Optimizer::builder(Sgd::default()).lr(1.0).build(&self.params).unwrap()
    }
}

impl Task for Toy {
    type Batch = Pair;

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (x, _): &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        (self.step)(self.params.get("w").unwrap().tensor(), x, cx)
    }

    fn epoch_end(&mut self, cx: &mut Context) -> TaskResult<()> {
        if cx.stage() == Stage::Val && !self.scores.is_empty() {
            cx.log_value("score", self.scores[(cx.epoch() as usize).min(self.scores.len()) - 1])?;
        }
        Ok(())
    }
}

fn loader(values: &[f32], batch_size: usize) -> Loader<Pair> {
    let values = Tensor::from_slice(values);
    Loader::new(Arrays::new(&values, &values).unwrap(), batch_size).unwrap()
}

/// A sink that keeps values and warnings for the test to read.
#[derive(Clone, Default)]
struct Recorder {
    values: Rc<RefCell<Vec<Values>>>,
    warnings: Rc<RefCell<Vec<String>>>,
}

impl Sink for Recorder {
    fn write(&mut self, record: Record) -> gradkiln_train::Result<()> {
        match record {
            Record::Values(values) => self.values.borrow_mut().push(values.clone()),
            Record::Warning(warning) => self.warnings.borrow_mut().push(warning.into()),
            _ => {}
        }
        Ok(())
    }
}

impl Recorder {
    fn series(&self, name: &str) -> Vec<f64> {
        self.values.borrow().iter().filter_map(|values| values.value(name).ok()).collect()
    }
}

/// Every fit seeds libtorch's one generator, so a test that draws from it needs its own process.
/// In the first process this runs the test `name` in a second, and says no.
fn runs_alone(name: &str) -> bool {
    if std::env::var_os("RUNS_ALONE").is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command.args([name, "--exact"]).env("RUNS_ALONE", "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
    false
}
