use gradkiln_backend::{Device, Params, Tensor};
use gradkiln_models::layers::{Conv2d, Conv2dOptions, Embedding, Linear};
use serde_json::json;

use crate::{assert_refused, build, seeded};

const IMAGE: &[i64] = &[3, 32, 32];

#[test]
fn data_of_another_kind_is_refused() {
    let _generator = seeded(0);
    let defaults = json!({});
    for model in ["cnn", "convnet", "resnet18", "vit-tiny"] {
        assert_refused(build(model, &defaults, &[12], 3), &["needs images", "[12]", "`mlp`"]);
    }
    for model in ["byte-cnn", "byte-transformer", "byte-gpt"] {
        assert_refused(build(model, &defaults, IMAGE, 256), &[model, "next byte", "[3, 32, 32]"]);
        assert_refused(build(model, &defaults, &[12], 3), &[model, "3 outputs"]);
        assert_refused(build(model, &defaults, &[0], 256), &["`context`"]);
    }
}

#[test]
fn an_option_out_of_range_is_named() {
    let _generator = seeded(0);
    for (model, option, value) in [
        ("byte-cnn", "embed_dim", json!(0)),
        ("byte-cnn", "hidden_dim", json!(i64::MAX)),
        ("byte-cnn", "kernel_size", json!(-1)),
        ("byte-cnn", "num_layers", json!(1_000_000)),
        ("byte-gpt", "d_model", json!(130)),
        ("byte-gpt", "nhead", json!(0)),
        ("byte-gpt", "dim_feedforward", json!(0)),
        ("byte-gpt", "dropout", json!(1.0)),
        ("byte-transformer", "nhead", json!(3)),
        ("byte-transformer", "num_encoder_layers", json!(0)),
        ("byte-transformer", "num_decoder_layers", json!(0)),
        ("byte-transformer", "activation", json!("tanh")),
        ("byte-transformer", "layer_norm_eps", json!(0.0)),
        ("mlp", "hidden_dim", json!(0)),
        ("cnn", "channels", json!([8, 0])),
        ("convnet", "widths", json!([8, 0, 8, 8])),
        ("resnet18", "layers", json!([2, 0, 2, 2])),
        ("resnet18", "drop_path_rate", json!(-0.1)),
        ("vit-tiny", "patch_size", json!(0)),
        ("vit-tiny", "patch_size", json!(5)),
        ("vit-tiny", "patch_size", json!(64)),
        ("vit-tiny", "num_heads", json!(5)),
        ("vit-tiny", "mlp_ratio", json!(1e300)),
        ("vit-tiny", "depth", json!(0)),
    ] {
        let (input, outputs) =
            if model.starts_with("byte-") { (&[8][..], 256) } else { (IMAGE, 10) };
        assert_refused(build(model, &json!({ option: value }), input, outputs), &[option]);
    }
}

#[test]
fn a_layer_that_could_never_run_is_refused_when_it_is_made() {
    let _generator = seeded(0);
    let (mut params, plain) = (Params::new(Device::Cpu), Conv2dOptions::default);
    assert_refused(Conv2d::new(params.root(), 1, 1, 3, plain().stride(0)), &["`stride`"]);
    assert_refused(Conv2d::new(params.root(), 1, 1, 3, plain().padding(-1)), &["`padding`"]);
    let (matrix, vector) =
        (Tensor::from_slice2(&[[0.0_f32; 3]; 2]), Tensor::from_slice(&[0.0_f32; 3]));
    assert_refused(Linear::from_values(params.root(), &matrix, &vector), &["`bias`", "[2]", "[3]"]);
    assert_refused(Embedding::from_values(params.root(), &vector), &["`weight`", "a matrix"]);
    assert_eq!(params.element_count(), 0);
}
