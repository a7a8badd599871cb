use std::path::PathBuf;

use clap::{Args, ValueEnum};
use gradkiln::{Device, Model, Registry};

use crate::output::{Result, note};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A file for torch.jit.load; a JSON file beside it describes its inputs and outputs
    Torchscript,
    /// A folder that transformers or timm opens, with any adapters merged
    Hf,
    /// A folder with the adapters alone, for PeftModel.from_pretrained
    Peft,
}

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln export runs/001-convnet --output model.pt")]
pub(crate) struct Export {
    /// The run folder
    run: PathBuf,

    /// The file or folder to write
    #[arg(long, value_name = "PATH")]
    output: PathBuf,

    /// What to write
    #[arg(long, default_value = "torchscript")]
    format: Format,
}

impl Export {
    pub(super) fn run(self, registry: &Registry) -> Result {
        // Traced on the CPU, it loads anywhere.
        let (model, mut written) = (
            Model::open_with(&self.run, Device::Cpu, registry)?,
            self.output.display().to_string(),
        );
        match self.format {
            Format::Torchscript => {
                written += &format!(" and {}", model.export(&self.output)?.display())
            }
            Format::Hf => model.export_hf(&self.output)?,
            Format::Peft => model.export_peft(&self.output)?,
        }
        note(&format!("wrote {written}"));
        Ok(())
    }
}
