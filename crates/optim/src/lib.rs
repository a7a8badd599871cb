//! PyTorch's and timm's optimizers for `tch` models, with their numbers, in one pass over memory.
//!
//! An [`Optimizer`] applies one of the update [`rules`] to [`groups`] of parameters, at a learning
//! rate that one of the [`schedules`] scales. It works on any `VarStore`, in your own loop:
//!
//! ```
//! use gradkiln_optim::groups::WeightDecayGroups;
//! use gradkiln_optim::schedules::{Cosine, Schedule};
//! use gradkiln_optim::tch::{Device, Kind, Tensor, nn};
//! use gradkiln_optim::{Optimizer, Params, rules::AdamW};
//!
//! let store = nn::VarStore::new(Device::Cpu);
//! let model = nn::linear(store.root(), 4, 1, Default::default());
//! let inputs = Tensor::randn([64, 4], (Kind::Float, Device::Cpu));
//!
//! let params = Params::from_var_store(&store)?;
//! let mut optimizer = Optimizer::builder(AdamW::default())
//!     .lr(0.1)
//!     .schedule(Cosine::new(190).with_warmup(10))
//!     .build_groups(WeightDecayGroups::default().weight_decay(0.05).build(&params)?)?;
//!
//! let loss = || (inputs.apply(&model) - 1.0).square().mean(Kind::Float);
//! for _ in 0..200 {
//!     optimizer.backward_step(&loss())?;
//! }
//! assert!(loss().double_value(&[]) < 1e-3);
//! # Ok::<(), gradkiln_optim::Error>(())
//! ```
//!
//! An optimizer of your own implements [`Rule`], and is fused as the built-in ones are.

#[macro_use]
mod macros;

pub mod groups;
pub mod rules;
pub mod schedules;

mod any_rule;
mod clip;
mod curvature;
mod ema;
mod error;
mod lbfgs;
mod loss_scaler;
mod optimizer;
mod rule;
mod tensor_rule;
mod tick;

pub use any_rule::{AnyRule, Fallback, TensorRule};
pub use clip::{clip_grad_norm, clip_grad_value};
pub use curvature::Curvature;
pub use ema::Ema;
pub use error::{Error, Result};
pub use gradkiln_backend::{
    self as backend, Catalogue, Hints, LayerPattern, Param, Params, Real, State, UpdatePath, tch,
};
pub use loss_scaler::{LossScaler, LossScaling};
#[doc(hidden)]
pub use optimizer::GroupSettings;
pub use optimizer::{Optimizer, OptimizerBuilder};
pub use rule::{Rule, Slot, Step};
pub use tick::{Defaults, Tick};
