//! The commands, one file each.

mod completions;
mod doctor;
mod eval;
mod export;
mod find;
mod generate;
mod groups;
mod predict;
mod recipes;
mod report;
mod search;
mod train;

use std::sync::Arc;

use clap::Subcommand;
use gradkiln::Registry;

use crate::output::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Train a model
    Train(train::Train),
    /// Score a run's model on labelled data
    Eval(eval::Eval),
    /// Write a run's predictions as CSV
    Predict(predict::Predict),
    /// Continue a text, with a byte model or a decoder
    Generate(generate::Generate),
    /// Search for the best settings, and keep the winner
    Search(search::Search),
    /// Plot the loss as the learning rate grows, and suggest one
    FindLr(find::FindLr),
    /// Find the largest batch that fits in memory
    FindBatchSize(find::FindBatchSize),
    /// Write report.html for a run or a search
    Report(report::Report),
    /// Write a run's model as ONNX or TorchScript, or for transformers, PEFT or timm
    Export(export::Export),
    /// Show the parameter groups that `train` would use
    Groups(groups::Groups),
    /// List the built-in recipes, or print one
    Recipes(recipes::Recipes),
    /// Check libtorch, the devices and the cache
    Doctor(doctor::Doctor),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, registry: &Arc<Registry>, parser: clap::Command) -> Result {
        match self {
            Self::Train(command) => command.run(registry),
            Self::Eval(command) => command.run(registry),
            Self::Predict(command) => command.run(registry),
            Self::Generate(command) => command.run(registry),
            Self::Search(command) => command.run(registry),
            Self::FindLr(command) => command.run(registry),
            Self::FindBatchSize(command) => command.run(registry),
            Self::Report(command) => command.run(registry),
            Self::Export(command) => command.run(registry),
            Self::Groups(command) => command.run(registry),
            Self::Recipes(command) => command.run(registry),
            Self::Doctor(command) => command.run(),
            Self::Completions(command) => command.run(parser),
        }
    }
}
