//! The flags on where and how a trained model runs.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::Args;
use gradkiln::backend::{DeviceChoice, set_threads};
use gradkiln::{Model, Registry};

#[derive(Args)]
pub(crate) struct ModelFlags {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto", help_heading = "Where and how")]
    device: DeviceChoice,

    /// The number of threads; by default one for each core
    #[arg(long, value_name = "N", help_heading = "Where and how")]
    threads: Option<usize>,

    /// The examples that go through the network at once
    #[arg(long, value_name = "N", help_heading = "Where and how")]
    pub(crate) batch_size: Option<NonZeroUsize>,
}

impl ModelFlags {
    pub(crate) fn open(&self, run: &Path, registry: &Registry) -> gradkiln::Result<Model> {
        self.threads.map(set_threads).transpose()?;
        let (device, name) = (self.device.resolve()?, run.to_string_lossy());
        let folder =
            name.strip_prefix("hf:").filter(|path| Path::new(path).is_dir()).unwrap_or(&name);
        let model =
            match folder.starts_with("hf:") || Path::new(folder).join("config.json").exists() {
                true => Model::pretrained(folder, device, true)?,
                false => Model::open_with(run, device, registry)?,
            };
        Ok(self.batch_size.into_iter().fold(model, |model, size| model.batch_size(size.get())))
    }
}
