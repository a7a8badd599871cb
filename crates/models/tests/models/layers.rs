use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, Kind, Params, Result, Scope, Tensor};
use gradkiln_models::layers::*;
use gradkiln_models::losses::*;

use crate::formula::{fill, floats};
use crate::{assert_close, assert_refused, fixture, seeded};

#[derive(serde::Deserialize)]
struct Recorded {
    name: String,
    values: Vec<f64>,
}

#[test]
fn a_seed_gives_pytorchs_initial_weights() -> Result<()> {
    let _generator = seeded(7);
    let mut params = Params::new(Device::Cpu);
    Linear::new(params.scope("linear"), 3, 2)?;
    Conv2d::new(params.scope("conv2d"), 2, 3, 2, Conv2dOptions::default())?;
    MultiheadAttention::new(params.scope("attention"), 4, 2, AttentionOptions::default())?;
    CausalConv1d::new(params.scope("conv1d"), 2, 3, 2, 1)?;
    BatchNorm::new(params.scope("batch_norm"), 2)?;
    LayerNorm::new(params.scope("layer_norm"), 2)?;
    Embedding::new(params.scope("embedding"), 5, 4)?;
    ConvTranspose2d::new(params.scope("conv_transpose2d"), 2, 3, 2, Conv2dOptions::default())?;
    GroupNorm::new(params.scope("group_norm"), 2, 4)?;
    Lstm::new(
        params.scope("lstm"),
        1,
        2,
        RecurrentOptions::default().num_layers(2).bidirectional(true),
    )?;
    Gru::new(params.scope("gru"), 3, 2, RecurrentOptions::default())?;

    let recorded: Vec<Recorded> = fixture("layers.json");
    assert_eq!(params.parameters().count(), recorded.len());
    for (param, Recorded { name, values }) in params.parameters().zip(recorded) {
        assert_eq!(param.name(), name);
        assert_close(param.tensor(), &Tensor::from_slice(&values), 1e-6, &name);
    }
    Ok(())
}

#[test]
fn impossible_sizes_are_refused_and_register_nothing() {
    let _generator = seeded(0);
    let mut params = Params::new(Device::Cpu);
    let attention = MultiheadAttention::new(params.root(), 10, 4, AttentionOptions::default());
    assert_refused(attention, &["`width`", "`heads` (4)"]);
    assert_refused(CausalConv1d::new(params.root(), 2, 2, 3, 0), &["`dilation`"]);
    assert_refused(LayerNorm::with_eps(params.root(), 2, f64::NAN), &["`eps`"]);
    assert_refused(Embedding::new(params.root(), i64::MAX, 2), &["2^31"]);
    assert_eq!(params.parameters().count(), 0);
}

fn filled<L>(new: impl FnOnce(Scope) -> Result<L>) -> L {
    let mut params = Params::new(Device::Cpu);
    let layer = new(params.root()).unwrap();
    fill(&params);
    layer
}

const LENGTHS: [i64; 3] = [2, 4, 1];

fn recurrent_outputs<const STATES: usize>(sequences: &Tensor) -> Vec<Tensor> {
    let options = RecurrentOptions::default().num_layers(2).bidirectional(true);
    let layer = filled(|scope| Recurrent::<STATES>::new(scope, 6, 2, options));
    assert!(catch_panic(|| layer.forward_padded(sequences, &[2, 5, 1], false)).is_err());
    let (padded, state) = layer.forward_padded(sequences, &LENGTHS, false);
    let continued = layer.forward_from(sequences, Some(&state), false).0;
    [padded].into_iter().chain(state).chain([continued]).collect()
}

#[test]
fn layers_give_pytorchs_outputs() {
    let (_generator, sequences, images) = (seeded(0), floats(3, &[4, 6]), floats(2, &[4, 2, 3]));
    let attend = |causal, allowed: &Tensor| {
        let layer = filled(|scope| {
            MultiheadAttention::new(scope, 6, 2, AttentionOptions::default().causal(causal))
        });
        layer.attend_where(&sequences, &sequences, allowed, false)
    };
    let kept = Tensor::from_slice2(&LENGTHS.map(|length| [0, 1, 2, 3].map(|at| at < length)));
    let onwards = Tensor::ones([1, 4, 4], (Kind::Bool, Device::Cpu)).triu(0);
    assert!(catch_panic(|| attend(false, &kept.to_kind(Kind::Float))).is_err());
    assert!(attend(false, &kept.zeros_like()).isfinite().all().int64_value(&[]) == 1);

    let doubling = Conv2dOptions::default().stride(2).padding(1);
    for Recorded { name, values } in fixture("layer_outputs.json") {
        let outputs = match &*name {
            "lstm" => recurrent_outputs::<2>(&sequences),
            "gru" => recurrent_outputs::<1>(&sequences),
            "attention" => vec![attend(false, &kept), attend(true, &kept), attend(false, &onwards)],
            "conv_transpose2d" => vec![
                images
                    .apply(&filled(|scope| ConvTranspose2d::new(scope, 4, 2, 4, doubling.clone()))),
            ],
            _ => vec![images.apply(&filled(|scope| GroupNorm::new(scope, 2, 4)))],
        };
        let found = Tensor::cat(&Vec::from_iter(outputs.iter().map(|it| it.flatten(0, -1))), 0);
        assert_close(&found, &Tensor::from_slice(&values), 2e-6, &name);
    }
}

#[test]
fn losses_are_pytorchs_and_have_finite_gradients() {
    let both = (floats(12, &[3]) * 3.0_f64).set_requires_grad(true);
    let (labels, weights) =
        (Tensor::from_slice(&[0, 2, 2, IGNORED, 1, 0]), Tensor::from_slice(&[1.0_f32, 2.0, 5.0]));
    for Recorded { name, values } in fixture("losses.json") {
        let (first, second) = (&both.narrow(0, 0, 6), &both.narrow(0, 6, 6));
        let loss = match &*name {
            "each_cross_entropy" => each_cross_entropy(first, &labels),
            "class_weighted_cross_entropy" => {
                class_weighted_cross_entropy(first, &labels, &weights)
            }
            "focal" => focal(first, &labels, 2.0),
            "binary_cross_entropy" => binary_cross_entropy(first, &second.gt(0)),
            "dice" => dice(first, &second.gt(0)),
            "mse" => mse(first, second),
            "mae" => mae(first, second),
            "huber" => huber(first, second, 1.5),
            "distillation" => distillation(first, second, 2.0),
            "batch_hard_triplet" => batch_hard_triplet(first, &labels, 0.5),
            "info_nce" => info_nce(first, second, 0.1),
            _ => weighted_mean(&first.masked_fill(&second.le(0), f64::NAN), &second.gt(0)),
        };
        assert_close(&loss, &Tensor::from_slice(&values), 3e-6, &name);
        loss.sum(None).backward();
        assert_eq!(both.grad().isfinite().all().int64_value(&[]), 1, "{name}");
    }
    assert_eq!(
        batch_hard_triplet(&both, &Tensor::from_slice(&[0; 12]), 1.0).double_value(&[]),
        0.0
    );
    let message = catch_panic(|| mse(&floats(3, &[1]), &weights)).unwrap_err().to_string();
    assert!(message.contains("[3, 1], not [3]"), "{message}");
}
