//! timm's pretrained weights, from a folder with its `config.json` and `model.safetensors`.
//!
//! ```no_run
//! use gradkiln_backend::{Device, Params};
//! use gradkiln_models::networks::catalogue;
//! use gradkiln_models::pretrained::{Head, Pretrained};
//!
//! let pretrained = Pretrained::open("resnet18.a1_in1k")?;
//! let input = pretrained.data_config().input_size;
//!
//! let mut params = Params::new(Device::Cpu);
//! let architecture = catalogue().build(pretrained.model(), pretrained.options())?;
//! let network = architecture.build(&mut params, &input, 5)?;
//! let changes = pretrained.load(&params, &input, Head::KeepIfItFits)?;
//! assert!(changes.new_head);
//! # Ok::<(), gradkiln_backend::Error>(())
//! ```

mod adapt;
mod architectures;
mod config;
mod data_config;

use std::fs;
use std::path::{Path, PathBuf};

use gradkiln_backend::{Error, Options, Params, Result};

pub use adapt::{Changes, Head};
use architectures::NetworkSpec;
pub use architectures::timm_architecture;
pub use data_config::DataConfig;
#[doc(inline)]
pub use gradkiln_backend::internal::{CropMode, Interpolation};

const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";

/// A pretrained model on disk: what to build, how to prepare its images, and its weights.
#[derive(Clone, Debug)]
pub struct Pretrained {
    weights: PathBuf,
    spec: NetworkSpec,
    data_config: DataConfig,
}

impl Pretrained {
    /// Reads the configuration in `folder`. The weights are read by [`load`](Self::load).
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let weights = find_weights(folder)?;
        let path = folder.join(CONFIG);
        let json = fs::read(&path).map_err(Error::unreadable(&path))?;
        let (spec, data_config) =
            config::parse(&json).map_err(|reason| Error::bad_file(&path, reason))?;
        Ok(Self { weights, spec, data_config })
    }

    /// The network's name in the [`catalogue`](crate::networks::catalogue).
    pub fn model(&self) -> &'static str {
        self.spec.model
    }

    /// The options to put on top of that network's defaults.
    pub fn options(&self) -> &Options {
        &self.spec.options
    }

    /// How the images that it learned from were prepared.
    pub fn data_config(&self) -> &DataConfig {
        &self.data_config
    }

    /// Loads the weights into a network that was built for images of the shape `input`.
    ///
    /// They are adapted in the ways that [`Changes`] lists. Any other difference is an error, which
    /// leaves `params` as they were.
    pub fn load(&self, params: &Params, input: &[i64], head: Head) -> Result<Changes> {
        let &[_, height, width] = input else {
            return Err(Error::BadArgument(format!(
                "a pretrained `{}` reads images, and the examples have the shape {input:?}",
                self.model()
            )));
        };
        let [_, trained @ ..] = self.data_config.input_size;
        params.load_adapted(&self.weights, |stored| {
            adapt::supply_batch_counts(stored, params);
            Ok(Changes {
                new_head: adapt::replace_head(stored, params, head),
                summed_channels: adapt::sum_channels(stored, params, self.spec.first_conv)?,
                resampled_positions: adapt::resample_positions(stored, trained, [height, width])?,
            })
        })
    }
}

pub(crate) fn find_weights(folder: &Path) -> Result<PathBuf> {
    let weights = folder.join(WEIGHTS);
    if weights.is_file() {
        return Ok(weights);
    }
    let entries = fs::read_dir(folder).map_err(Error::unreadable(folder))?;
    let is_pickle = |name: &String| [".bin", ".pt", ".pth"].iter().any(|end| name.ends_with(end));
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let reason = match names.filter(is_pickle).min() {
        Some(pickle) => format!(
            "there is no `{WEIGHTS}`, and `{pickle}` is a Python pickle, which could run code. Convert it in Python with `safetensors.torch.save_file(torch.load({pickle:?}, weights_only=True), {WEIGHTS:?})`"
        ),
        None => format!("there is no `{WEIGHTS}` in this folder"),
    };
    Err(Error::bad_file(folder, reason))
}
