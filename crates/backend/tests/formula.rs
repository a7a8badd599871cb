//! Both ways to run a formula, against libtorch's own operations.

use gradkiln_backend::internal::{Formula, Operands, apply_formula, catch_panic};
use gradkiln_backend::{Device, Kind, Real, Result, Tensor, UpdatePath};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PATHS: [UpdatePath; 2] = [UpdatePath::Fastest, UpdatePath::TensorList];

/// Uses every operation, constants on both sides, and inputs that trade places.
struct Everything;

impl Formula for Everything {
    #[inline(always)]
    fn apply<R: Real>(&self, weight: &mut R, grad: R, state: &mut [R]) {
        let one = R::constant(4.0).sqrt() - 1.0;
        let step = (one - grad).max(-*weight).min(one * 2.0) / (state[0].abs().sqrt() + 1.0);
        state[0] = *weight;
        *weight += grad.select(step, one / (grad.sign() - 2.0));
        state[1] = one;
    }
}

fn expected_weight(weight: &Tensor, grad: &Tensor, state: &Tensor) -> Tensor {
    let step = (-grad + 1.0).maximum(&-weight).clamp_max(2.0) / (state.abs().sqrt() + 1.0);
    weight + step.where_self(&grad.gt(0.0), &(grad.sign() - 2.0).reciprocal())
}

/// A `[rows, columns]` tensor that is row-major, column-major, or has gaps.
fn matrix(rows: i64, columns: i64, layout: u8, kind: Kind, phase: f64) -> Tensor {
    let wave =
        |len| (Tensor::arange(len, (Kind::Double, Device::Cpu)) * 1.7 + phase).sin().to_kind(kind);
    match layout {
        0 => wave(rows * columns).view([rows, columns]),
        1 => wave(rows * columns).view([columns, rows]).tr(),
        _ => wave(rows * columns * 2).view([rows, columns, 2]).select(2, 0),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_shape_layout_and_type_follows_libtorch(
        rows in 0..40_i64,
        columns in 1..40_i64,
        layouts in prop_oneof![Just([0; 3]), Just([1; 3]), prop::array::uniform3(0..3_u8)],
        (kind, tolerance) in prop::sample::select(vec![(Kind::Float, 1e-6), (Kind::Double, 1e-14), (Kind::BFloat16, 4e-3)]),
    ) {
        for path in PATHS {
            let [weight, grad, first] = [0, 1, 2].map(|index| matrix(rows, columns, layouts[index], kind, index as f64));
            let wide = |tensor: &Tensor| tensor.to_kind(Kind::Double).copy();
            let (before, expected) = (wide(&weight), expected_weight(&wide(&weight), &wide(&grad), &wide(&first)));
            let state = [first, weight.zeros_like()];

            apply_formula(&Everything, &[Operands::new(&weight, &grad, &state)], path).unwrap();
            prop_assert!(wide(&weight).allclose(&expected, tolerance, tolerance, false));
            prop_assert!(wide(&state[0]).equal(&before));
            prop_assert!(state[1].equal(&weight.ones_like()));
        }
    }
}

#[test]
fn a_faulty_formula_or_shape_is_an_error() {
    let [weight, grad, short] = [3, 3, 2].map(|rows| matrix(rows, 1, 0, Kind::Float, 0.0));
    for path in PATHS {
        let no_state = apply_formula(&Everything, &[Operands::new(&weight, &grad, &[])], path);
        assert!(no_state.unwrap_err().to_string().contains("out of bounds"));
        let state = [weight.copy(), weight.copy()];
        let misshapen = apply_formula(&Everything, &[Operands::new(&weight, &short, &state)], path);
        assert!(misshapen.unwrap_err().to_string().contains("[2, 1]"));
    }
}

#[test]
fn autograd_refuses_a_graph_whose_weight_was_updated() -> Result<()> {
    for path in PATHS {
        let weight = matrix(2, 2, 0, Kind::Float, 0.0).set_requires_grad(true);
        let loss = (&weight * &weight).sum(Kind::Float);
        let (grad, state) = (weight.ones_like(), [weight.ones_like(), weight.ones_like()]);
        apply_formula(&Everything, &[Operands::new(&weight, &grad, &state)], path)?;
        assert!(
            loss.f_backward().unwrap_err().to_string().contains("modified by an inplace operation")
        );
    }
    Ok(())
}

#[test]
fn a_caught_panic_keeps_libtorchs_message_and_the_gradient_mode() {
    let weight = matrix(2, 3, 0, Kind::Float, 0.0).set_requires_grad(true);
    let error =
        catch_panic(|| gradkiln_backend::tch::no_grad(|| weight.matmul(&weight))).unwrap_err();
    // Later releases of libtorch put the operation's name first.
    assert_eq!(
        error.to_string().replace("mm: ", ""),
        "libtorch: mat1 and mat2 shapes cannot be multiplied (2x3 and 2x3)"
    );
    assert!((&weight * 2.0).requires_grad());
}
