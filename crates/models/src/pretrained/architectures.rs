//! Which of our networks each of timm's architectures is.

use gradkiln_backend::Options;
use serde_json::{Value, json};

use crate::networks::catalogue;

/// Arguments that follow from the data, or that act only in training.
const IGNORED_ARGUMENTS: [&str; 5] =
    ["num_classes", "in_chans", "img_size", "drop_rate", "drop_path_rate"];

const KNOWN: &str = "resnet18, resnet34, resnet50, resnet101, resnet152, \
    and vit_{tiny,small,base}_patch{N}_{SIZE}";

#[derive(Clone, Debug)]
pub(super) struct NetworkSpec {
    pub(super) model: &'static str,
    pub(super) options: Options,
    /// The weight that reads the pixels.
    pub(super) first_conv: &'static str,
    /// timm's name for its global pooling.
    global_pool: &'static str,
}

impl NetworkSpec {
    /// An error says what is not supported.
    pub(super) fn of(name: &str, model_args: &Options) -> Result<Self, String> {
        let mut spec = resnet(name)
            .or_else(|| vit(name))
            .ok_or_else(|| format!("gradkiln lacks the architecture `{name}`; it has {KNOWN}"))?;
        for (key, value) in model_args {
            match key.as_str() {
                "global_pool" if value == spec.global_pool => {}
                "global_pool" => {
                    let ours = spec.global_pool;
                    return Err(format!(
                        "`global_pool` is {value}, and `{name}` has only {ours:?}"
                    ));
                }
                key if IGNORED_ARGUMENTS.contains(&key) => {}
                _ => drop(spec.options.insert(key.clone(), value.clone())),
            }
        }
        catalogue()
            .options(spec.model, &spec.options)
            .map_err(|error| format!("in `model_args`, {error}"))?;
        Ok(spec)
    }
}

fn resnet(name: &str) -> Option<NetworkSpec> {
    let (model, options) = match name {
        "resnet18" => ("resnet18", Options::new()),
        "resnet34" => ("resnet34", Options::new()),
        "resnet50" => ("resnet50", Options::new()),
        "resnet101" => ("resnet50", one_option("layers", json!([3, 4, 23, 3]))),
        "resnet152" => ("resnet50", one_option("layers", json!([3, 8, 36, 3]))),
        _ => return None,
    };
    Some(NetworkSpec { model, options, first_conv: "conv1.weight", global_pool: "avg" })
}

/// Further words in a name, as in `vit_base_patch16_clip_224`, mean other layers.
fn vit(name: &str) -> Option<NetworkSpec> {
    let ["vit", scale, patch, side] = name.split('_').collect::<Vec<_>>()[..] else { return None };
    let model = match scale {
        "tiny" => "vit-tiny",
        "small" => "vit-small",
        "base" => "vit-base",
        _ => return None,
    };
    let patch_size: u32 = patch.strip_prefix("patch")?.parse().ok()?;
    side.parse::<u32>().is_ok().then(|| NetworkSpec {
        model,
        options: one_option("patch_size", patch_size.into()),
        first_conv: "patch_embed.proj.weight",
        global_pool: "token",
    })
}

fn one_option(key: &str, value: Value) -> Options {
    Options::from_iter([(key.to_owned(), value)])
}

/// timm's `architecture` and `model_args` for one of our networks with all its `options`, if timm has it.
pub fn timm_architecture(
    model: &str,
    options: &Options,
    input: &[i64],
) -> Option<(String, Options)> {
    let &[channels, height, width] = input else { return None };
    let mut args = one_option("in_chans", channels.into());
    let (name, keys) = match model.strip_prefix("vit-") {
        Some(scale) => {
            args.insert("img_size".into(), json!([height, width]));
            (
                format!("vit_{scale}_patch16_224"),
                &["patch_size", "embed_dim", "depth", "num_heads", "mlp_ratio"][..],
            )
        }
        None => {
            let has_bottlenecks = resnet(model).and(options.get("bottleneck")?.as_bool())?;
            (if has_bottlenecks { "resnet50" } else { "resnet18" }.to_owned(), &["layers"][..])
        }
    };
    args.extend(options.clone().into_iter().filter(|(key, _)| keys.contains(&key.as_str())));
    Some((name, args))
}
