//! The parts that a metric's state is built from.

mod concat;
mod count;
mod extremes;
mod moments;
mod packed;
mod sum;

pub use concat::Concat;
pub use count::Count;
pub use extremes::{Max, Min};
use gradkiln_backend::State;
pub use moments::Moments;
pub use packed::Packed;
pub use sum::Sum;

use crate::Result;

/// A summary of data that can be merged with the summary of more data, and saved.
///
/// [`Sum`], [`Count`], [`Min`], [`Max`], [`Moments`] and [`Concat`] are statistics, and so are
/// tuples, arrays and vectors of statistics. A struct becomes one by packing a tuple of its fields.
pub trait Statistic: Sized + 'static {
    /// Erases the type, so that one piece of code can merge and save every statistic.
    fn pack(self) -> Packed;

    /// The inverse of [`pack`](Self::pack). It fails on what another type packed.
    fn unpack(packed: Packed) -> Result<Self>;

    /// The statistic of the data of both.
    fn merge(self, other: Self) -> Result<Self> {
        let mut packed = self.pack();
        packed.merge_from(other.pack())?;
        Self::unpack(packed)
    }

    /// A bit-exact copy, on the CPU.
    fn into_state(self) -> Result<State> {
        self.pack().to_state()
    }

    /// The inverse of [`into_state`](Self::into_state).
    fn from_state(saved: &State) -> Result<Self> {
        Self::unpack(Packed::from_state(saved)?)
    }
}

impl<S: Statistic, const N: usize> Statistic for [S; N] {
    fn pack(self) -> Packed {
        Packed::group(self.into_iter().map(S::pack).collect())
    }

    fn unpack(packed: Packed) -> Result<Self> {
        let parts = packed.into_parts::<N>()?.into_iter().map(S::unpack);
        let parts: Vec<S> = parts.collect::<Result<_>>()?;
        Ok(parts.try_into().unwrap_or_else(|_| unreachable!("there are exactly N parts")))
    }
}

impl<S: Statistic> Statistic for Vec<S> {
    fn pack(self) -> Packed {
        Packed::group(self.into_iter().map(S::pack).collect())
    }

    fn unpack(packed: Packed) -> Result<Self> {
        packed.into_all_parts()?.into_iter().map(S::unpack).collect()
    }
}

macro_rules! tuple_statistic {
    ($($part:ident: $kind:ident),+) => {
        impl<$($kind: Statistic),+> Statistic for ($($kind,)+) {
            fn pack(self) -> Packed {
                let ($($part,)+) = self;
                Packed::group(vec![$($part.pack()),+])
            }

            fn unpack(packed: Packed) -> Result<Self> {
                let [$($part),+] = packed.into_parts()?;
                Ok(($($kind::unpack($part)?,)+))
            }
        }
    };
}

tuple_statistic!(a: A, b: B);
tuple_statistic!(a: A, b: B, c: C);
tuple_statistic!(a: A, b: B, c: C, d: D);
tuple_statistic!(a: A, b: B, c: C, d: D, e: E);
tuple_statistic!(a: A, b: B, c: C, d: D, e: E, f: F);
