//! The `config.json` that timm writes.

use gradkiln_backend::Options;
use serde::Deserialize;

use super::DataConfig;
use super::architectures::NetworkSpec;

#[derive(Deserialize)]
struct Config {
    /// timm's name, such as `vit_small_patch16_224`.
    architecture: Option<String>,
    global_pool: Option<String>,
    /// Where the saved model differs from that architecture.
    model_args: Option<Options>,
    pretrained_cfg: Option<DataConfig>,
}

/// An error says what is wrong with the file.
pub(super) fn parse(json: &[u8]) -> Result<(NetworkSpec, DataConfig), String> {
    let malformed = |error| format!("this is not a configuration that timm wrote: {error}");
    let config: Config = serde_json::from_slice(json).map_err(malformed)?;
    let architecture = config.architecture.ok_or(
        "it has no `architecture`, so this is not one of timm's models, such as `timm/resnet18.a1_in1k`",
    )?;
    // Early files keep these keys at the top.
    let data_config = match config.pretrained_cfg {
        Some(data_config) => data_config,
        None => serde_json::from_slice(json).map_err(malformed)?,
    };
    data_config.check()?;

    let mut model_args = config.model_args.unwrap_or_default();
    if let Some(pooling) = config.global_pool {
        model_args.entry("global_pool").or_insert(pooling.into());
    }
    Ok((NetworkSpec::of(&architecture, &model_args)?, data_config))
}
