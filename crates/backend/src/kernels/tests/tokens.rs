//! The kernels of transformers over text.

use tch::Reduction;

use super::{check, differentiate, error, leaf, noise};
use crate::kernels::{self, AttentionSpec, KernelMode, RowWeights, packed_attention};
use crate::{Device, Kind, Tensor};

test_each_choice!(
    packed_attention_matches,
    dropped_attention_weights_get_no_gradient,
    dropout_drops_its_share_and_the_same_backwards,
    rms_norm_matches,
    swiglu_and_rotary_match,
    a_low_rank_update_matches,
    a_row_product_matches_in_either_form,
    the_vocabulary_loss_matches_in_chunks,
);

/// libtorch's attention over all tokens, with a mask that keeps the sequences apart.
fn masked_attention(x: &[Tensor], lengths: &[usize], spec: &AttentionSpec) -> Tensor {
    let owners = lengths.iter().zip(0_i64..).flat_map(|(&length, owner)| vec![owner; length]);
    let owners = Tensor::from_slice(&Vec::from_iter(owners));
    let mask = owners.unsqueeze(1).eq_tensor(&owners);
    let mask = if spec.causal { mask.tril(0) } else { mask };
    let [q, k, v] = [0, 1, 2].map(|at| x[at].unflatten(1, [-1, spec.head_dim]).transpose(0, 1));
    let mixed =
        Tensor::scaled_dot_product_attention(&q, &k, &v, Some(mask), 0.0, false, None, true);
    mixed.transpose(0, 1).flatten(1, 2)
}

fn packed_attention_matches() {
    for (lengths, heads, shared, depth) in
        [(&[1][..], 1, 1, 1), (&[5, 1, 14], 3, 3, 4), (&[13, 40], 6, 2, 17), (&[600, 3], 2, 1, 8)]
    {
        for causal in [false, true] {
            let spec = AttentionSpec::default().head_dim(depth).causal(causal);
            let tokens = lengths.iter().sum::<usize>() as i64;
            let inputs = [(heads, 1), (shared, 2), (shared, 3)]
                .map(|(count, seed)| noise(&[tokens, count * depth], seed));
            let fused = |x: &[Tensor]| packed_attention([&x[0], &x[1], &x[2]], lengths, &spec);
            let expected = |x: &[Tensor]| masked_attention(x, lengths, &spec);
            let what = format!("{lengths:?} of {heads}×{depth}, causal: {causal}");
            check(&what, &inputs, 5e-6, fused, expected);
            let _off = KernelMode::set(false);
            assert!(error(&fused(&inputs), &expected(&inputs)) < 1e-5, "{what}, padded");
        }
    }
}

/// A second derivative runs the reference with the kernel's mask, so the two gradients must agree.
fn assert_both_backward_passes_agree(inputs: &[Tensor], output: &Tensor) {
    let loss = (output * noise(&output.size(), 9)).sum(None);
    let [found, expected] =
        [false, true].map(|again| Tensor::run_backward(&[&loss], inputs, true, again));
    for (found, expected) in found.iter().zip(&expected) {
        assert!(error(found, expected) < 1e-5, "{}", error(found, expected));
    }
}

fn dropped_attention_weights_get_no_gradient() {
    let x = [(24, 1), (12, 2), (12, 3)]
        .map(|(width, seed)| leaf(&noise(&[50, width], seed), Kind::Float));
    for causal in [false, true] {
        let spec = AttentionSpec::default().head_dim(6).causal(causal);
        let [whole, dropped] = [0.0, 0.3].map(|share| {
            packed_attention([&x[0], &x[1], &x[2]], &[30, 20], &spec.clone().dropout(share))
        });
        assert!(error(&dropped, &whole) > 0.05);
        assert_both_backward_passes_agree(&x, &dropped);
        // The output is linear in the values, so this holds only if both passes had one mask.
        let of_values = Tensor::run_backward(&[dropped.sum(None)], &x[2..], true, false).remove(0);
        assert!(error(&(of_values * &x[2]).sum(None), &dropped.sum(None)) < 1e-2);
    }
}

fn dropout_drops_its_share_and_the_same_backwards() {
    let x = [1.0, 5.0].map(|value| {
        leaf(&Tensor::full([400, 101], value, (Kind::Float, Device::Cpu)), Kind::Float)
    });
    let output = kernels::dropout_add(&x[0], 0.2, Some(&x[1]));
    let is_dropped = output.eq(5.0);
    assert!(bool::try_from(is_dropped.logical_or(&output.eq(6.25)).all()).unwrap());
    let shares = is_dropped.mean_dim(0, false, Kind::Float);
    assert!((shares.mean(None).double_value(&[]) - 0.2).abs() < 0.015);
    assert!((shares - 0.2).abs().max().double_value(&[]) < 0.15);
    output.sum(None).backward();
    assert!((x[0].grad() + 5.0).equal(&output) && x[1].grad().equal(&x[0]));
}

fn rms_norm_matches() {
    for [rows, width] in [[1, 3], [5, 17], [300, 128]] {
        let inputs = [noise(&[1, rows, width], 1) + 1.0, noise(&[width], 2)];
        let expected = |x: &[Tensor]| x[0].rms_norm([width], Some(&x[1]), 1e-3);
        check("rms_norm", &inputs, 5e-6, |x| kernels::rms_norm(&x[0], &x[1], 1e-3), expected);
    }
}

fn swiglu_and_rotary_match() {
    for [tokens, heads, half] in [[1, 1, 1], [7, 3, 5], [200, 4, 32]] {
        let inputs = [1, 2].map(|seed| noise(&[tokens, heads * 2 * half], seed) * 4.0);
        check("swiglu", &inputs, 5e-6, |x| kernels::swiglu(&x[0], &x[1]), |x| x[0].silu() * &x[1]);

        let angles = noise(&[tokens, half], 3);
        let as_complex = |x: &[Tensor]| {
            let parts = x[0].view([tokens, heads, 2, half]).unbind(2);
            let angles = angles.to_kind(Kind::Double).unsqueeze(1);
            let turned =
                Tensor::complex(&parts[0], &parts[1]) * Tensor::polar(&angles.ones_like(), &angles);
            turned.view_as_real().transpose(2, 3).flatten(1, 3)
        };
        let fused = |x: &[Tensor]| kernels::rotary(&x[0], &angles.cos(), &angles.sin());
        check("rotary", &inputs[..1], 5e-6, fused, as_complex);
    }
}

fn a_low_rank_update_matches() {
    for [rows, width, outputs, rank] in [[1, 1, 1, 1], [7, 19, 5, 2], [300, 1100, 40, 8]] {
        let shapes = [
            &[rows, width][..],
            &[outputs, width],
            &[rows, rank],
            &[outputs, rank],
            &[outputs],
            &[rows, outputs],
        ];
        let inputs =
            Vec::from_iter(shapes.into_iter().zip(1..).map(|(shape, seed)| noise(shape, seed)));
        let fused = |x: &[Tensor]| {
            kernels::linear_low_rank([&x[0], &x[1]], [&x[2], &x[3]], Some(&x[4]), Some(&x[5]))
        };
        let expected = |x: &[Tensor]| x[0].mm(&x[1].tr()) + x[2].mm(&x[3].tr()) + &x[4] + &x[5];
        check(&format!("{rows}×{width}"), &inputs, 5e-6, fused, expected);
    }
}

fn a_row_product_matches_in_either_form() {
    for [outputs, width] in [[1, 2], [7, 5], [6, 38], [1001, 64]] {
        let (row, weight) = (noise(&[1, width], 1), noise(&[outputs, width], 2));
        for weight in [weight.to_kind(Kind::BFloat16).to_kind(Kind::Float), weight] {
            let expected = row.to_kind(Kind::Double).mm(&weight.to_kind(Kind::Double).tr());
            assert!(
                error(&RowWeights::new(&weight).apply(&row), &expected) < 5e-6,
                "{outputs}×{width}"
            );
        }
    }
}

fn the_vocabulary_loss_matches_in_chunks() {
    let (tokens, vocabulary) = (140, 66_000);
    let labels = Tensor::arange(tokens, (Kind::Int64, Device::Cpu)) * 401;
    let inputs = [noise(&[tokens, 2], 1), noise(&[vocabulary, 2], 2)];
    let found = differentiate(&inputs, Kind::Float, &|x| {
        kernels::linear_cross_entropy(&x[0], &x[1], &labels, 0.1)
    });
    let expected = differentiate(&inputs, Kind::Double, &|x| {
        x[0].mm(&x[1].tr()).cross_entropy_loss::<Tensor>(&labels, None, Reduction::Mean, -100, 0.1)
    });
    for (found, expected) in found.iter().zip(&expected) {
        assert!(error(found, expected) < 2e-4, "{}", error(found, expected));
    }
}
