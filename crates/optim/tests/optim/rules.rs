//! Every optimizer and option follows its reference on recorded gradients.

use std::collections::{BTreeSet, HashMap};

use gradkiln_backend::{Device, Kind, Params, Tensor, channels_last, set_grad};
use gradkiln_optim::schedules::OneCycle;
use gradkiln_optim::{Error, Optimizer, OptimizerBuilder, UpdatePath, rules};
use serde_json::{Map, Value};

use crate::{fixture, flat, json_fixture};

const SHAPES: [&[i64]; 3] = [&[4, 2, 2, 2], &[6, 5], &[5]];
const CHECKED_STEPS: [i64; 4] = [1, 6, 30, 100];

#[derive(serde::Deserialize, Debug)]
pub(crate) struct Case {
    pub(crate) rule: String,
    options: Map<String, Value>,
}

impl Case {
    fn is(&self, flag: &str) -> bool {
        self.options.contains_key(flag)
    }

    pub(crate) fn builder(&self) -> OptimizerBuilder {
        let mut options = self.options.clone();
        let [lr, decay, ..] = [
            "lr",
            "weight_decay",
            "maximize",
            "skip",
            "bf16",
            "cycled",
            "cycled_momentum",
            "corrected_weight_decay",
        ]
        .map(|key| options.remove(key)?.as_f64());
        let rule = rules::catalogue().build(&self.rule, &options).unwrap();
        let defaults = rule.defaults();
        let mut builder = Optimizer::builder(rule).maximize(self.is("maximize"));
        if self.is("cycled") {
            let momentum = self.is("cycled_momentum").then_some([0.85, 0.95]);
            builder = builder.schedule(OneCycle::new(101).momentum(momentum));
        }
        builder = builder.corrected_weight_decay(self.is("corrected_weight_decay"));
        builder.lr(lr.unwrap_or(defaults.lr)).weight_decay(decay.unwrap_or(defaults.weight_decay))
    }

    /// The absolute part of the bound. The relative part is always 1e-5.
    fn tolerance(&self) -> f64 {
        match self.rule.as_str() {
            // Stock timm keeps 8 bits in each product, and 100 steps move a weight by about 0.5.
            "muon" if self.is("bf16") => 2e-2,
            // Five polynomials multiply a small singular value, and its rounding, by up to 490.
            "muon" => 1e-5,
            // The rounding of each weight comes back in the step size of all.
            "prodigy" => 5e-6,
            _ => 1e-6,
        }
    }
}

pub(crate) struct Recording {
    pub(crate) cases: Vec<Case>,
    tensors: HashMap<String, Tensor>,
}

impl Recording {
    pub(crate) fn open() -> Self {
        let tensors = Tensor::read_safetensors(fixture("rules.safetensors")).unwrap();
        Self { cases: json_fixture("rules.json"), tensors: tensors.into_iter().collect() }
    }

    /// The cases whose gradients are recorded, with the reference's weights.
    fn replayable(&self) -> impl Iterator<Item = (&Case, &Tensor)> {
        let numbered = self.cases.iter().enumerate().filter(|(_, case)| case.rule != "lbfgs");
        numbered.map(|(index, case)| (case, &self.tensors[&index.to_string()]))
    }

    /// The first weights of `case`, after `arrange` has chosen their type and layout.
    pub(crate) fn params(&self, case: &Case, arrange: impl Fn(Tensor) -> Tensor) -> Params {
        let values = match case.rule.as_str() {
            "lbfgs" => vec![Tensor::zeros(8, (Kind::Double, Device::Cpu))],
            _ => shaped(&self.tensors["start"]).collect(),
        };
        // Through a store, which keeps any strides.
        let store = gradkiln_optim::tch::nn::VarStore::new(Device::Cpu);
        for (index, value) in values.into_iter().enumerate() {
            drop(store.root().add(&format!("w{index}"), arrange(value.copy()), true));
        }
        Params::from_var_store(&store).unwrap()
    }

    /// Takes the optimizer's next step.
    pub(crate) fn step(&self, case: &Case, params: &Params, optimizer: &mut Optimizer) {
        let step = optimizer.steps() as i64 + 1;
        let curvature = optimizer.curvature();
        let evaluate = || {
            if let Some(curvature) = &curvature {
                let flat = Tensor::cat(
                    &Vec::from_iter(params.parameters().map(|it| it.tensor().reshape(-1))),
                    0,
                );
                let each = &flat * self.tensors["grads"].get(step - 1)
                    + flat.square().square() / 4
                    + flat.square();
                let loss = each.sum(None) + flat.mean(None).square();
                curvature.estimate(&loss)?;
                loss.backward();
                return Ok(loss);
            }
            if case.rule == "lbfgs" {
                let weight = params.get("w0").unwrap().tensor();
                let margins = -&self.tensors["labels"] * self.tensors["inputs"].mv(weight);
                let loss = margins.softplus().mean(None) + weight.square().sum(None) * 0.01;
                loss.backward();
                return Ok::<_, Error>(loss);
            }
            let count = if case.is("skip") && step % 3 == 0 { 2 } else { 3 };
            for (param, grad) in
                params.parameters().zip(shaped(&self.tensors["grads"].get(step - 1))).take(count)
            {
                set_grad(param.tensor(), Some(&grad.to_kind(param.tensor().kind()).copy()))?;
            }
            Ok(Tensor::from(0.0))
        };
        drop(optimizer.step_with(evaluate).unwrap());
    }

    /// The weights after each checked step, and at the end any average that the optimizer keeps.
    fn follow(&self, case: &Case, path: UpdatePath, arrange: impl Fn(Tensor) -> Tensor) -> Tensor {
        let params = self.params(case, arrange);
        let mut optimizer = case.builder().path(path).build(&params).unwrap();
        let mut rows = Vec::new();
        for step in 1..=100 {
            self.step(case, &params, &mut optimizer);
            rows.extend(CHECKED_STEPS.contains(&step).then(|| flat(&params).to_kind(Kind::Float)));
        }
        if case.rule == "asgd" {
            let state = optimizer.state().unwrap();
            let averages =
                ["w0/ax", "w1/ax", "w2/ax"].map(|key| state.tensor(key).unwrap().reshape(-1));
            rows.push(Tensor::cat(&averages, 0).to_kind(Kind::Float));
        }
        let averages =
            Vec::from_iter(optimizer.averaged_weights().unwrap().iter().map(|it| it.1.reshape(-1)));
        rows.extend((!averages.is_empty()).then(|| Tensor::cat(&averages, 0).to_kind(Kind::Float)));
        Tensor::stack(&rows, 0)
    }

    /// Checks every case against `slack` times its bound, and names all that miss.
    fn assert_all_follow(&self, path: UpdatePath, slack: f64, arrange: impl Fn(Tensor) -> Tensor) {
        let misses = self.replayable().filter_map(|(case, expected)| {
            let error = (self.follow(case, path, &arrange) - expected).abs();
            let worst =
                (error / (expected.abs() * 1e-5 + case.tolerance())).max().double_value(&[]);
            (worst.is_nan() || worst > slack)
                .then(|| format!("{worst:.2} times the bound: {case:?}"))
        });
        let misses: Vec<_> = misses.collect();
        assert!(misses.is_empty(), "{}", misses.join("\n"));
    }
}

fn shaped(flat: &Tensor) -> impl Iterator<Item = Tensor> + use<> {
    let parts = flat.split_with_sizes(SHAPES.map(|shape| shape.iter().product::<i64>()), 0);
    parts.into_iter().zip(SHAPES).map(|(part, shape)| part.view(shape))
}

#[test]
fn every_optimizer_and_option_has_a_case() {
    let cases = Recording::open().cases;
    for name in rules::catalogue().names() {
        assert!(cases.iter().any(|case| case.rule == name), "{name} has no case");
    }
    for name in rules::catalogue().names().into_iter().filter(|name| !name.starts_with('c')) {
        let tried: BTreeSet<_> = cases
            .iter()
            .filter(|case| case.rule == name)
            .flat_map(|case| case.options.keys())
            .collect();
        // `caution` has its cases under the name `clamb`.
        for option in rules::catalogue()
            .options(name, &Map::new())
            .unwrap()
            .keys()
            .filter(|option| *option != "caution")
        {
            assert!(tried.contains(option), "{name} has no case for {option}");
        }
    }
}

#[test]
fn the_vector_path_follows_the_reference() {
    Recording::open().assert_all_follow(UpdatePath::Fastest, 1.0, |weight| weight);
}

#[test]
fn the_tensor_list_path_follows_the_reference() {
    Recording::open().assert_all_follow(UpdatePath::TensorList, 1.0, |weight| weight);
}

#[test]
fn channels_last_transposed_and_strided_weights_follow_the_reference() {
    Recording::open().assert_all_follow(UpdatePath::Fastest, 1.0, |weight| match weight.dim() {
        4 => channels_last(&weight).unwrap(),
        2 => weight.tr().contiguous().tr().detach(),
        _ => weight.unsqueeze(1).repeat([1, 2]).select(1, 0).detach(),
    });
}

#[test]
fn f64_weights_follow_the_reference() {
    // The reference's own rounding is no longer shared.
    Recording::open()
        .assert_all_follow(UpdatePath::Fastest, 2.0, |weight| weight.to_kind(Kind::Double));
}

#[test]
fn bf16_weights_equal_f32_ones_that_are_rounded_after_each_step() {
    let recording = Recording::open();
    let rounded = |tensor: &Tensor| tensor.to_kind(Kind::BFloat16).to_kind(Kind::Float);
    let mut on_rounded_grads = Recording::open();
    on_rounded_grads.tensors.insert("grads".into(), rounded(&recording.tensors["grads"]));

    // AdaHessian's derivatives come from the weights, and so have their precision.
    for (case, _) in recording.replayable().filter(|(case, _)| case.rule != "adahessian") {
        let narrow = recording.params(case, |weight| weight.to_kind(Kind::BFloat16));
        let wide = recording.params(case, |weight| rounded(&weight));
        let build = |params| case.builder().path(UpdatePath::TensorList).build(params).unwrap();
        let (mut narrow_optimizer, mut wide_optimizer) = (build(&narrow), build(&wide));
        for _ in 0..10 {
            recording.step(case, &narrow, &mut narrow_optimizer);
            on_rounded_grads.step(case, &wide, &mut wide_optimizer);
            wide.parameters().for_each(|param| {
                param.tensor().detach().copy_(&rounded(&param.tensor().detach()))
            });
        }
        assert!(flat(&narrow).to_kind(Kind::Float).equal(&flat(&wide)), "{case:?}");
    }
}

#[test]
fn lbfgs_follows_pytorch_on_a_convex_problem() {
    let recording = Recording::open();
    for (index, case) in recording.cases.iter().enumerate().filter(|(_, case)| case.rule == "lbfgs")
    {
        let params = recording.params(case, |weight| weight);
        let mut optimizer = case.builder().build(&params).unwrap();
        for expected in recording.tensors[&index.to_string()].unbind(0) {
            recording.step(case, &params, &mut optimizer);
            assert!(
                flat(&params).allclose(&expected, 1e-8, 1e-9, false),
                "{case:?} at step {}",
                optimizer.steps()
            );
        }
    }
}
