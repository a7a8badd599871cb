use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use serde::{Deserialize, Serialize};

use super::memory::{Layout, NewTensor};
use super::simd::Vector;
use super::threads::{TASK_ELEMENTS, for_each};
use crate::{Module, Tensor};

/// An element-wise function between two layers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activation {
    /// `torch.nn.ReLU`.
    Relu,
    /// `torch.nn.GELU`, in its exact form.
    Gelu,
}

impl Module for Activation {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        match self {
            Self::Relu => inputs.relu(),
            Self::Gelu => inputs.gelu("none"),
        }
    }
}

impl Activation {
    /// The gradient of its input. `saved` is the result of ReLU, or the slopes of GELU.
    pub(super) fn backward<V: Vector>(
        self,
        grad: &Tensor,
        saved: &Tensor,
        layout: Layout,
    ) -> NewTensor {
        let mut out = layout.empty(&grad.size());
        let (grad, saved) = (layout.read(grad), layout.read(saved));
        let tasks = grad.chunks(TASK_ELEMENTS).zip(saved.chunks(TASK_ELEMENTS));
        for_each::<V, _>(
            tasks.zip(out.chunks_mut(TASK_ELEMENTS)),
            #[inline(always)]
            |((grads, saved), out)| {
                for at in V::steps(out.len()) {
                    let (grad, saved) = (V::load(grads, at), V::load(saved, at));
                    match self {
                        Self::Relu => saved.if_equal(V::zero(), V::zero(), grad),
                        Self::Gelu => grad * saved,
                    }
                    .store(out, at);
                }
            },
        );
        out
    }
}

/// The slopes share most of their arithmetic with the values, so they are worked out here too.
pub(super) fn gelu_in_place<V: Vector>(values: &mut [f32], mut slopes: Option<&mut [f32]>) {
    // Abramowitz and Stegun's formula 7.1.26 for erf, within 1.5e-7. libtorch uses it too.
    const P: f32 = 0.327_591_1;
    const SERIES: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6];
    const DENSITY_AT_ZERO: f32 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

    V::run(
        #[inline(always)]
        || {
            let one = V::splat(1.0);
            for at in V::steps(values.len()) {
                let x = V::load(values, at);
                let bell = (x * x.scale(-0.5)).exp();
                let t = one / x.abs().scale_add(P * FRAC_1_SQRT_2, one);
                let tail = t.polynomial(SERIES) * (t.scale(0.5) * bell);
                let share_below = x.if_less(V::zero(), tail, one - tail);
                (x * share_below).store(values, at);
                if let Some(slopes) = &mut slopes {
                    (x * bell).scale_add(DENSITY_AT_ZERO, share_below).store(slopes, at);
                }
            }
        },
    );
}
