use std::path::PathBuf;

use clap::{Args, ValueEnum};
use gradkiln::{Device, Model, Registry};

use crate::output::{Failure, Result, note};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A file for gradkiln-infer or ONNX Runtime, with its card as a JSON file beside it
    Onnx,
    /// A file for torch.jit.load, likewise
    Torchscript,
    /// A folder that transformers or timm opens, with any adapters merged
    Hf,
    /// A folder with the adapters alone, for PeftModel.from_pretrained
    Peft,
}

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln export runs/001-convnet --output model.onnx")]
pub(crate) struct Export {
    /// The run folder
    run: PathBuf,

    /// The file or folder to write
    #[arg(long, value_name = "PATH")]
    output: PathBuf,

    /// What to write; by default ONNX if PATH ends in .onnx, and else TorchScript
    #[arg(long)]
    format: Option<Format>,
}

impl Export {
    pub(super) fn run(self, registry: &Registry) -> Result {
        match (self.format, Model::is_onnx_path(&self.output)) {
            (Some(Format::Onnx), false) | (Some(Format::Torchscript), true) => {
                return Err(Failure::new(
                    2,
                    "an ONNX file, and no other, has a name that ends in `.onnx`",
                ));
            }
            _ => {}
        }
        // Traced on the CPU, it loads anywhere.
        let (model, mut written) = (
            Model::open_with(&self.run, Device::Cpu, registry)?,
            self.output.display().to_string(),
        );
        match self.format {
            None | Some(Format::Onnx | Format::Torchscript) => {
                written += &format!(" and {}", model.export(&self.output)?.display())
            }
            Some(Format::Hf) => model.export_hf(&self.output)?,
            Some(Format::Peft) => model.export_peft(&self.output)?,
        }
        note(&format!("wrote {written}"));
        Ok(())
    }
}
