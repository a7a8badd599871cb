//! The built-in job: an input, a network and an objective, which pass named tensors to each other.
//!
//! A new input is a file in `inputs` and a row of `INPUTS`, and a new objective likewise.

mod balance;
mod calibration;
mod data;
mod examples;
mod importance;
pub(crate) mod inputs;
mod new_data;
mod objectives;
mod pipeline;
mod predictor;
mod scaling;
mod signature;
mod split;
mod supervised;
mod task;
mod tensors;

pub use data::Data;
pub(crate) use examples::{Examples, Origin};
pub use inputs::pictures::image_data_set;
pub use new_data::Inputs;
pub(crate) use predictor::{Predictor, for_each_fold};
pub(crate) use signature::{Head, Signature};
pub(crate) use split::TrainingData;
pub(crate) use supervised::Supervised;
pub(crate) use task::SupervisedTask;
pub(crate) use tensors::{INPUT, NamedTensors};
