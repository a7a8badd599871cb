use super::{Choice, check, noise};
use crate::Tensor;
use crate::kernels::{
    Activation, KernelMode, linear, linear_activation, linear_add, self_attention,
};

test_each_choice!(
    linear_layers_match,
    a_linear_layer_takes_any_rank_and_layout_and_needs_no_bias,
    gelu_holds_far_from_zero,
    attention_matches_its_formula,
);

/// Rows, inputs and outputs: each edge of a tile, and each way of splitting and blocking.
const SHAPES: [[i64; 3]; 13] = [
    [1, 1, 1],
    [2, 3, 5],
    [3, 8, 16],
    [4, 17, 33],
    [5, 31, 49],
    [7, 64, 65],
    [64, 784, 100],
    [13, 530, 301],
    [1, 1000, 2],
    [301, 77, 130],
    [290, 300, 270],
    [1100, 9, 21],
    [1030, 140, 135],
];

fn layer([rows, inputs, outputs]: [i64; 3]) -> Vec<Tensor> {
    let weight = noise(&[outputs, inputs], 2) / (inputs as f64).sqrt();
    vec![noise(&[rows, inputs], 1), weight, noise(&[outputs], 3)]
}

fn plain(layer: &[Tensor]) -> Tensor {
    layer[0].linear(&layer[1], Some(&layer[2]))
}

fn linear_layers_match() {
    for shape in SHAPES {
        let mut inputs = layer(shape);
        let what = format!("{shape:?}");
        check(&what, &inputs, 3e-6, |x| linear(&x[0], &x[1], Some(&x[2])), plain);
        for activation in [Activation::Relu, Activation::Gelu] {
            let fused = |x: &[Tensor]| linear_activation(&x[0], &x[1], Some(&x[2]), activation);
            let what = format!("{shape:?} with {activation:?}");
            check(&what, &inputs, 3e-6, fused, |x| plain(x).apply(&activation));
        }
        inputs.push(noise(&[shape[0], shape[2]], 4));
        let fused = |x: &[Tensor]| linear_add(&x[0], &x[1], Some(&x[2]), &x[3]);
        check(&format!("{shape:?} with a residual"), &inputs, 3e-6, fused, |x| plain(x) + &x[3]);
    }
}

fn a_linear_layer_takes_any_rank_and_layout_and_needs_no_bias() {
    let weight = noise(&[7, 9], 1).transpose(0, 1);
    for input in [noise(&[7], 2), noise(&[2, 7, 3], 3).transpose(1, 2)] {
        let expected = |x: &[Tensor]| x[0].linear::<Tensor>(&x[1], None);
        let inputs = [input, weight.shallow_clone()];
        check("strided", &inputs, 1e-6, |x| linear(&x[0], &x[1], None), expected);
    }
}

/// Some of these are computed as their transposes.
#[test]
fn a_row_has_the_same_bits_in_any_batch() {
    let _mode = KernelMode::choose(Choice::Emulated);
    for shape in [[64, 784, 100], [16, 600, 17], [8, 256, 9], [15, 300, 35]] {
        let [input, weight, bias] = &layer(shape)[..] else { unreachable!() };
        for bias in [Some(bias), None] {
            let apply = |rows: &Tensor| linear_activation(rows, weight, bias, Activation::Relu);
            let one_by_one = Vec::from_iter(input.split(1, 0).iter().map(apply));
            assert!(apply(input).equal(&Tensor::cat(&one_by_one, 0)), "{shape:?}");
        }
    }
}

fn gelu_holds_far_from_zero() {
    let values = Tensor::from_slice(&[-1e20_f32, -40.0, -9.0, -3.0, -0.0, 1e-20, 3.0, 9.0, 40.0]);
    let inputs = [values.reshape([-1, 1]), Tensor::from_slice2(&[[1_f32]])];
    let fused = |x: &[Tensor]| linear_activation(&x[0], &x[1], None, Activation::Gelu);
    check("extremes", &inputs, 1e-6, fused, |x| (&x[0] * &x[1]).gelu("none"));
}

pub(super) fn attention_formula(projections: &Tensor, heads: i64, causal: bool) -> Tensor {
    let parts = projections.unflatten(2, [3, heads, -1]).permute([2, 0, 3, 1, 4]);
    let (.., length, depth) = parts.get(0).size4().unwrap();
    let scores = parts.get(0).matmul(&parts.get(1).transpose(2, 3)) / (depth as f64).sqrt();
    let later = scores.ones_like().triu(if causal { 1 } else { length }).ne(0);
    let weights = scores.masked_fill(&later, f64::NEG_INFINITY).softmax(-1, None);
    weights.matmul(&parts.get(2)).transpose(1, 2).flatten(2, 3)
}

fn attention_matches_its_formula() {
    for [count, length, heads, depth] in [
        [1, 1, 1, 1],
        [2, 5, 3, 4],
        [1, 13, 2, 17],
        [3, 37, 1, 8],
        [2, 128, 2, 32],
        [1, 197, 1, 70],
    ] {
        for causal in [false, true] {
            let formula = |x: &[Tensor]| attention_formula(&x[0], heads, causal);
            let inputs = [noise(&[count, length, 3 * heads * depth], 1) * 1.5];
            let what = format!("{length} positions of {heads}×{depth}, causal: {causal}");
            check(&what, &inputs, 5e-6, |x| self_attention(&x[0], heads, causal), formula);
        }
    }
}
