use gradkiln_backend::{Device, Params, Result, Tensor};
use gradkiln_models::layers::{
    AttentionOptions, BatchNorm, CausalConv1d, Conv2d, Conv2dOptions, Embedding, LayerNorm, Linear,
    MultiheadAttention,
};

use crate::{assert_close, assert_refused, fixture, seeded};

#[derive(serde::Deserialize)]
struct Initial {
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

    let recorded: Vec<Initial> = fixture("layers.json");
    assert_eq!(params.parameters().count(), recorded.len());
    for (param, Initial { name, values }) in params.parameters().zip(recorded) {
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
