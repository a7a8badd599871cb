use super::real::{Real, Sealed, operator};

/// `N` adjacent elements. The compiler turns each operation into the vector instructions of the
/// function that it is inlined into, and never fuses two, so every processor gives the same bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Lanes<const N: usize>(pub(super) [f32; N]);

impl<const N: usize> Lanes<N> {
    #[inline(always)]
    fn map(mut self, op: impl Fn(f32) -> f32) -> Self {
        for lane in 0..N {
            self.0[lane] = op(self.0[lane]);
        }
        self
    }

    #[inline(always)]
    fn combine(mut self, right: Self, op: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..N {
            self.0[lane] = op(self.0[lane], right.0[lane]);
        }
        self
    }

    /// A moving average of zero gradients decays to the least subnormal number and stays there,
    /// and many processors are tens of times slower on those.
    #[inline(always)]
    pub(super) fn without_subnormals(self) -> Self {
        self.map(|value| if value.abs() < f32::MIN_POSITIVE { 0.0 } else { value })
    }
}

impl<const N: usize> Sealed for Lanes<N> {}

impl<const N: usize> Real for Lanes<N> {
    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self([value as f32; N])
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.map(f32::sqrt)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.map(f32::abs)
    }

    #[inline(always)]
    fn sign(self) -> Self {
        self.map(|value| if value.abs() > 0.0 { 1.0_f32.copysign(value) } else { 0.0 })
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.combine(other, |a, b| if (a < b) | a.is_nan() { a } else { b })
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.combine(other, |a, b| if (a > b) | a.is_nan() { a } else { b })
    }

    #[inline(always)]
    fn select(mut self, if_positive: Self, otherwise: Self) -> Self {
        for lane in 0..N {
            let (yes, no) = (if_positive.0[lane], otherwise.0[lane]);
            self.0[lane] = if self.0[lane] > 0.0 { yes } else { no };
        }
        self
    }
}

impl<const N: usize> std::ops::Neg for Lanes<N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(|value| -value)
    }
}

operator!([const N: usize] Lanes<N>, Add::add, AddAssign::add_assign, |a, b| a + b);
operator!([const N: usize] Lanes<N>, Sub::sub, SubAssign::sub_assign, |a, b| a - b);
operator!([const N: usize] Lanes<N>, Mul::mul, MulAssign::mul_assign, |a, b| a * b);
operator!([const N: usize] Lanes<N>, Div::div, DivAssign::div_assign, |a, b| a / b);
