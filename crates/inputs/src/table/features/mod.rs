//! One column as inputs of a model.

mod calendar;
mod encoder;
mod feature;
mod fit;
mod hashed;
mod slots;

pub(super) use encoder::Encoder;
pub(super) use feature::{Feature, Transform};
pub(super) use fit::Fitted;
pub use slots::{Layout, Slots, TextSlot};
