use std::path::PathBuf;

use clap::Args;
use gradkiln::{Device, Model, Registry};

use crate::output::{Result, note};

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln export runs/001-convnet --output model.pt")]
pub(crate) struct Export {
    /// The run folder
    run: PathBuf,

    /// The TorchScript file; a JSON file beside it describes its inputs and outputs
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

impl Export {
    pub(super) fn run(self, registry: &Registry) -> Result {
        // Traced on the CPU, it loads anywhere.
        let card = Model::open_with(&self.run, Device::Cpu, registry)?.export(&self.output)?;
        note(&format!("wrote {} and {}", self.output.display(), card.display()));
        Ok(())
    }
}
