//! The commands, one file each.

mod doctor;
mod export;
mod groups;
mod recipes;
mod train;

use clap::Subcommand;

use crate::output::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Train a model
    Train(train::Train),
    /// Write a run's model as TorchScript
    Export(export::Export),
    /// Show the parameter groups that `train` would use
    Groups(groups::Groups),
    /// List the built-in recipes, or print one
    Recipes(recipes::Recipes),
    /// Check libtorch, the devices and the cache
    Doctor(doctor::Doctor),
}

impl Command {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Train(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Groups(command) => command.run(),
            Self::Recipes(command) => command.run(),
            Self::Doctor(command) => command.run(),
        }
    }
}
