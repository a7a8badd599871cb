//! The jobs, networks and optimizers that a recipe can name, and recipes that are checked against them.

mod builder;
mod catalogues;
mod resolve;

pub use builder::{Recipe, RecipeBuilder};
pub use catalogues::Registry;
pub(crate) use catalogues::stop_rules;
