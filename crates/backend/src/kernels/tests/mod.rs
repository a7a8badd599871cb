//! Each kernel against libtorch in `f64`, on every instruction set.

/// Makes each function a test on each vector unit, and on the emulated one.
macro_rules! test_each_choice {
    ($($test:ident),+ $(,)?) => {
        use super::on_unit;
        crate::vector_unit::test_each_unit!(on_unit: $($test),+);

        mod emulated {
            use crate::kernels::KernelMode;
            use crate::kernels::simd::choice::Choice;
            $(
                #[test]
                fn $test() {
                    let _mode = KernelMode::choose(Choice::Emulated);
                    super::$test();
                }
            )+
        }
    };
}

mod autograd;
mod images;
mod products;
mod rows;
mod tokens;

use super::KernelMode;
use super::simd::choice::Choice;
use crate::shim::identity;
use crate::vector_unit::VectorUnit;
use crate::{Device, Kind, Tensor};

fn on_unit(unit: VectorUnit, test: fn()) {
    let _mode = KernelMode::choose(Choice::Processor(unit));
    test();
}

/// Values that look standard normal, without libtorch's generator, which all tests share.
fn noise(shape: &[i64], seed: i64) -> Tensor {
    let index = Tensor::arange(shape.iter().product::<i64>(), (Kind::Double, Device::Cpu));
    let uniform = ((index + seed as f64 * 0.37 + 1.0).sin() * 43_758.545_3).frac();
    ((uniform * 0.999).erfinv() * 2_f64.sqrt()).to_kind(Kind::Float).reshape(shape)
}

fn leaf(tensor: &Tensor, kind: Kind) -> Tensor {
    tensor.detach().to_kind(kind).copy().set_requires_grad(true)
}

/// The result, then the gradient of each input.
fn differentiate(
    inputs: &[Tensor],
    kind: Kind,
    function: &dyn Fn(&[Tensor]) -> Tensor,
) -> Vec<Tensor> {
    // Unlike `copy`, a product keeps the layout.
    let inputs: Vec<_> =
        inputs.iter().map(|input| (input.to_kind(kind) * 1.0).set_requires_grad(true)).collect();
    let output = function(&inputs);
    (&output * noise(&output.size(), 99)).sum(None).backward();
    [output].into_iter().chain(inputs.iter().map(Tensor::grad)).collect()
}

/// The largest error, as a share of the largest expected value.
fn error(found: &Tensor, expected: &Tensor) -> f64 {
    assert_eq!(found.size(), expected.size());
    let largest = |values: Tensor| values.abs().max().double_value(&[]);
    largest(found - expected) / largest(expected.detach()).max(1e-3)
}

/// Checks `function` against `expected`, which uses libtorch alone and runs in `f64`.
#[track_caller]
fn check(
    what: &str,
    inputs: &[Tensor],
    tolerance: f64,
    function: impl Fn(&[Tensor]) -> Tensor,
    expected: impl Fn(&[Tensor]) -> Tensor,
) {
    tch::set_num_threads(2);
    let expected = differentiate(inputs, Kind::Double, &expected);
    let found = differentiate(inputs, Kind::Float, &|inputs| {
        let output = function(inputs);
        assert_eq!(is_from_a_kernel(&output), super::are_in_use(), "{what}");
        output
    });
    // Where libtorch runs in our place, the rounding is its own, and on Arm a little larger.
    let tolerance = if super::are_in_use() { tolerance } else { 2.0 * tolerance };
    for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let error = error(found, expected);
        assert!(error <= tolerance, "{what}: tensor {index} is off by {error:e}");
    }
}

fn is_from_a_kernel(output: &Tensor) -> bool {
    super::autograd::LAST_OUTPUT.take().is_some_and(|last| identity(&last) == identity(output))
}
