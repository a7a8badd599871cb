use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// Keeps `Real` to this crate's types, so that operations can be added to it.
#[allow(unreachable_pub)]
pub trait Sealed {}

/// The number type of an element-wise formula.
///
/// The usual operators work between two of them, and with an `f64` on the right. A formula cannot
/// look at a value, since one `Real` stands for many elements: it branches with
/// [`select`](Self::select).
pub trait Real:
    Sealed
    + Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
{
    /// The same value for every element.
    fn constant(value: f64) -> Self;

    /// The square root.
    fn sqrt(self) -> Self;

    /// The absolute value.
    fn abs(self) -> Self;

    /// −1, 0 or 1. NaN gives 0, as in PyTorch.
    fn sign(self) -> Self;

    /// The smaller of the two, or NaN if either is.
    fn min(self, other: Self) -> Self;

    /// The larger of the two, or NaN if either is.
    fn max(self, other: Self) -> Self;

    /// `if_positive` where `self > 0`, and `otherwise` elsewhere.
    fn select(self, if_positive: Self, otherwise: Self) -> Self;

    /// Moves the fraction `weight` of the way to `end`: one step of a moving average.
    #[inline(always)]
    fn lerp(self, end: Self, weight: f64) -> Self {
        self + (end - self) * weight
    }
}

/// Implements one operator for `Self` and `f64` right-hand sides, and its assigning form.
macro_rules! operator {
    ([$($generics:tt)*] $real:ty, $Op:ident::$op:ident, $OpAssign:ident::$op_assign:ident, $combine:expr) => {
        impl<$($generics)*> std::ops::$Op for $real {
            type Output = Self;

            #[inline(always)]
            fn $op(self, right: Self) -> Self {
                self.combine(right, $combine)
            }
        }

        impl<$($generics)*> std::ops::$Op<f64> for $real {
            type Output = Self;

            #[inline(always)]
            fn $op(self, right: f64) -> Self {
                self.combine(Self::constant(right), $combine)
            }
        }

        impl<$($generics)*> std::ops::$OpAssign for $real {
            #[inline(always)]
            fn $op_assign(&mut self, right: Self) {
                *self = self.combine(right, $combine);
            }
        }
    };
}
pub(super) use operator;
