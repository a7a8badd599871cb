//! The optimizers' update rules, with the options and defaults of `torch.optim` and timm.
//!
//! The learning rate and the weight decay are set on the optimizer and its groups.

mod adabelief;
mod adadelta;
mod adafactor;
mod adagrad;
mod adam;
mod adamax;
mod adamw;
mod adan;
mod asgd;
mod catalogue;
mod cautious;
mod lamb;
mod lars;
mod lion;
mod muon;
mod nadam;
mod nadamw;
mod radam;
mod rmsprop;
mod rprop;
mod sgd;

pub use adabelief::AdaBelief;
pub use adadelta::Adadelta;
pub use adafactor::Adafactor;
pub use adagrad::Adagrad;
pub use adam::Adam;
pub use adamax::Adamax;
pub use adamw::AdamW;
pub use adan::Adan;
pub use asgd::Asgd;
pub use catalogue::catalogue;
pub use cautious::{Cautious, CautiousAdan};
pub use lamb::Lamb;
pub use lars::Lars;
pub use lion::Lion;
pub use muon::{Muon, MuonScale};
pub use nadam::NAdam;
pub use nadamw::NAdamW;
pub use radam::RAdam;
pub use rmsprop::RmsProp;
pub use rprop::Rprop;
pub use sgd::Sgd;

pub use crate::lbfgs::{Lbfgs, LineSearch};
