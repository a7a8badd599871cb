//! From a table of TOML to checked settings with every default filled in.

use std::path::Path;

use gradkiln_backend::{self as backend, Catalogue, Options};
use gradkiln_optim::groups::{LayerDecayGroups, WeightDecayGroups};
use gradkiln_optim::schedules;
use serde_json::json;
use toml::Table;

use super::{Registry, stop_rules};
use crate::recipe::settings::Data;
use crate::recipe::values::{Epochs, GroupBy, Validation};
use crate::recipe::{Settings, Source, keys};

/// An optimizer with this option, such as LAMB, clips by itself and takes the section's key.
const MAX_GRAD_NORM: &str = "max_grad_norm";

/// All folds train at once, so memory grows with their number.
const MAX_FOLDS: usize = 100;

/// What is wrong, and the key at fault.
pub(super) struct KeyError {
    pub(super) key: String,
    pub(super) message: String,
}

fn key_error(key: &str, reason: impl std::fmt::Display) -> KeyError {
    KeyError { key: key.into(), message: format!("`{key}`: {reason}") }
}

fn require(condition: bool, key: &str, reason: &str) -> Result<(), KeyError> {
    if condition { Ok(()) } else { Err(key_error(key, reason)) }
}

pub(super) fn resolve(table: Table, registry: &Registry) -> Result<Settings, KeyError> {
    let mut settings: Settings = serde_path_to_error::deserialize(table.clone())
        .map_err(|error| key_error(&error.path().to_string(), error.inner().message()))?;
    settings.format = crate::files::FORMAT;
    make_paths_absolute(&mut settings, registry)?;
    let defaults = defaults_for(&settings, registry)?;
    check_keys(&table, &defaults)?;
    if defaults.optim.options.contains_key(MAX_GRAD_NORM)
        && let Some(norm) = settings.optim.max_grad_norm.take()
    {
        settings.optim.options.insert(MAX_GRAD_NORM.into(), json!(norm));
    }
    for (section, name, options) in settings.named_sections() {
        fill_options(registry, section, name, options)?;
    }
    fill_rates(&mut settings, registry)?;
    if settings.train.max_steps.is_none() {
        settings.train.epochs.get_or_insert(Epochs::Count(10));
    }
    settings.data.balance.take_if(|balance| !*balance);
    check_ranges(&settings)?;
    check_data(&settings.data)?;
    let has_options = settings.flattened().keys().any(|key| key.starts_with("lora."));
    require(
        !has_options || settings.lora.rank.is_some(),
        "lora.rank",
        "the other keys of `[lora]` need it: give `--lora RANK`",
    )?;
    Ok(settings)
}

/// The folder that a model's `name` means, with or without `hf:` before it. A network's name wins.
fn local_folder<'a>(name: &'a str, registry: &Registry) -> Option<&'a str> {
    let path = name.strip_prefix("hf:").unwrap_or(name);
    // A stored recipe has the absolute path, and has to open after the folder has moved.
    let is_folder = Path::new(path).is_dir() || Path::new(path).is_absolute();
    (is_folder && !registry.networks.names().contains(&name)).then_some(path)
}

pub(super) fn is_pretrained(name: &str, registry: &Registry) -> bool {
    name.starts_with("hf:") || local_folder(name, registry).is_some()
}

/// What can be chosen of a pretrained network. Its weights fix the rest.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct PretrainedOptions {
    dropout: f64,
    drop_path_rate: f64,
}

/// Every option of `name` in `section`: its defaults, overridden by the `chosen` ones.
fn options_of(
    registry: &Registry,
    section: &str,
    name: &str,
    chosen: &Options,
) -> backend::Result<Options> {
    match section {
        "job" => registry.jobs.options(name, chosen),
        "model" if is_pretrained(name, registry) => Catalogue::new("model")
            .with("pretrained", PretrainedOptions::default(), drop)
            .options("pretrained", chosen),
        "model" => registry.networks.options(name, chosen),
        "optim" => registry.optimizers.options(name, chosen),
        "schedule" => schedules::catalogue().options(name, chosen),
        _ => stop_rules().options(name, chosen),
    }
}

/// Every default, with the options of the `chosen` names.
pub(super) fn defaults_for(chosen: &Settings, registry: &Registry) -> Result<Settings, KeyError> {
    let (mut defaults, mut chosen) = (Settings::default(), chosen.clone());
    let own_keys = json!(defaults);
    let sections = defaults.named_sections().into_iter().zip(chosen.named_sections());
    for ((section, _, options), (_, name, _)) in sections {
        let key = format!("{section}.name");
        *options = options_of(registry, section, name, &Options::new())
            .map_err(|error| key_error(&key, error))?;
        // The section would take the value, and the option never get it.
        let is_taken =
            |key: &&String| own_keys[section].get(key).is_some() && *key != MAX_GRAD_NORM;
        if let Some(taken) = options.keys().find(is_taken) {
            let reason = format!("`{name}` has an option `{taken}`, which is a key of the section");
            return Err(key_error(&key, format!("{reason}: rename the option")));
        }
    }
    Ok(defaults)
}

fn check_keys(table: &Table, defaults: &Settings) -> Result<(), KeyError> {
    let mut known = Vec::new();
    // As JSON, which unlike TOML keeps the keys that are not set.
    for (key, value) in json!(defaults).as_object().into_iter().flatten() {
        match value.as_object() {
            Some(section) => known.extend(section.keys().map(|name| format!("{key}.{name}"))),
            None => known.push(key.clone()),
        }
    }
    for (key, _) in keys::flattened(table) {
        // An option may be a table, and checks its own keys.
        let option = key.match_indices('.').nth(1).map_or(&key[..], |(end, _)| &key[..end]);
        if !known.iter().any(|known| known == option) {
            let advice = keys::advice(&key, &known);
            let message = format!("`{key}` is not a key of this recipe; {advice}");
            return Err(KeyError { key, message });
        }
    }
    Ok(())
}

fn fill_options(
    registry: &Registry,
    section: &str,
    name: &str,
    options: &mut Options,
) -> Result<(), KeyError> {
    for (option, value) in options.iter() {
        let key = format!("{section}.{option}");
        // TOML's `nan` and `inf` arrive as null.
        require(!value.is_null(), &key, "it must be a finite number")?;
        options_of(registry, section, name, &Options::from_iter([(option.clone(), value.clone())]))
            .map_err(|error| key_error(&key, error))?;
    }
    *options =
        options_of(registry, section, name, options).map_err(|error| key_error(section, error))?;
    options.retain(|_, value| !value.is_null());
    Table::try_from(&*options).map(drop).map_err(|error| {
        key_error(section, format!("`{name}` has an option that TOML cannot hold: {error}"))
    })
}

/// The learning rate, the weight decay and the way of grouping depend on each other.
fn fill_rates(settings: &mut Settings, registry: &Registry) -> Result<(), KeyError> {
    let Settings { optim, groups, .. } = settings;
    let defaults = registry
        .optimizers
        .build(&optim.name, &optim.options)
        .map_err(|error| key_error("optim", error))?
        .defaults();
    let needs_groups = optim.weight_decay.is_some()
        || !groups.no_weight_decay_list.is_empty()
        || !groups.fallback_list.is_empty();
    let by = *groups.by.get_or_insert(match groups.layer_decay {
        Some(_) => GroupBy::LayerDecay,
        None if needs_groups => GroupBy::WeightDecay,
        None => GroupBy::None,
    });
    optim.lr.get_or_insert(defaults.lr);
    optim.weight_decay.get_or_insert(match by {
        GroupBy::None => defaults.weight_decay,
        GroupBy::WeightDecay => WeightDecayGroups::default().weight_decay,
        GroupBy::LayerDecay => LayerDecayGroups::default().weight_decay,
    });

    if by == GroupBy::LayerDecay {
        groups.layer_decay.get_or_insert(LayerDecayGroups::default().layer_decay);
        return Ok(());
    }
    let has_layer_options =
        [groups.layer_decay, groups.min_scale, groups.no_opt_scale].iter().any(Option::is_some);
    require(
        !has_layer_options,
        "groups",
        "`layer_decay`, `min_scale` and `no_opt_scale` do nothing unless `by` is \"layer_decay\"",
    )?;
    require(
        by != GroupBy::None || groups.weight_decay_exclude_1d,
        "groups.weight_decay_exclude_1d",
        "it does nothing while `groups.by` is \"none\"",
    )?;
    let has_lists = !groups.no_weight_decay_list.is_empty() || !groups.fallback_list.is_empty();
    require(
        by != GroupBy::None || !has_lists,
        "groups.by",
        "with \"none\", the lists of patterns do nothing",
    )
}

/// So that `config.toml` repeats its run from any folder.
fn make_paths_absolute(settings: &mut Settings, registry: &Registry) -> Result<(), KeyError> {
    let source = Some(&mut settings.data.source).filter(|source| !Source::is_name(source));
    let val = match &mut settings.data.val {
        Some(Validation::Path(path)) => Some(path),
        _ => None,
    };
    let model = local_folder(&settings.model.name, registry).map(String::from).map(|folder| {
        settings.model.name = folder;
        &mut settings.model.name
    });
    for (key, path) in [
        ("model.name", model),
        ("data.source", source),
        ("data.val", val),
        ("data.test", settings.data.test.as_mut().filter(|test| !Source::is_name(test))),
        ("weights.load", settings.weights.load.as_mut()),
    ] {
        let Some(path) = path else { continue };
        let absolute = std::path::absolute(&*path).map_err(|error| key_error(key, error))?;
        *path = absolute
            .into_os_string()
            .into_string()
            .map_err(|_| key_error(key, "its full path is not valid Unicode"))?;
    }
    Ok(())
}

fn check_data(data: &Data) -> Result<(), KeyError> {
    require(data.texts().len() <= 2, "data.text", "an encoder reads one text or a pair")?;
    let are_shares = data.quantiles().iter().all(|&level| 0.0 < level && level < 1.0);
    require(are_shares, "data.quantiles", "each must be above 0 and below 1, as in 0.1,0.9")?;
    if let Some(folds) = data.folds {
        require(
            (2..=MAX_FOLDS).contains(&folds),
            "data.folds",
            &format!("it must be from 2 to {MAX_FOLDS}"),
        )?;
        require(data.val.is_none(), "data.val", "with `--folds`, every row is validated on")?;
        let reason =
            "`--folds` would train on later rows than it validates on: give one of the two";
        return require(data.order_by.is_none(), "data.order_by", reason);
    }
    for (key, column) in [("data.split_by", &data.split_by), ("data.order_by", &data.order_by)] {
        let reason = "it does nothing unless `--val` is a share of the rows";
        require(column.is_none() || data.val_fraction().is_some(), key, reason)?;
    }
    Ok(())
}

/// What no later layer checks.
fn check_ranges(
    Settings { augment, model, weights, schedule, train, checkpoint, .. }: &Settings,
) -> Result<(), KeyError> {
    let is_on_hub = model.name.starts_with("hf:");
    require(
        model.commit.is_none() || is_on_hub,
        "model.commit",
        "only a model on the hub has one",
    )?;
    require(
        (0.0..1.0).contains(&train.label_smoothing),
        "train.label_smoothing",
        "it must be at least 0 and below 1",
    )?;
    require(
        augment.mixup >= 0.0 && augment.cutmix >= 0.0,
        "augment",
        "`mixup` and `cutmix` must be at least 0",
    )?;
    let is_count = schedule.warmup >= 1.0 && schedule.warmup.fract() == 0.0;
    require(
        (0.0..1.0).contains(&schedule.warmup) || is_count,
        "schedule.warmup",
        "it must be a share below 1, or a whole number of steps",
    )?;
    require(
        weights.load.is_some() || !weights.load_partial,
        "weights.load_partial",
        "it does nothing without weights to load",
    )?;
    for (key, interval) in
        [("train.val_every", train.val_every), ("train.val_every_epochs", train.val_every_epochs)]
    {
        require(interval != Some(0), key, "it must be at least 1")?;
    }
    require(
        train.val_every.and(train.val_every_epochs).is_none(),
        "train.val_every",
        "set it or `val_every_epochs`, not both",
    )?;
    require(
        checkpoint.every.and(checkpoint.every_epochs).is_none(),
        "checkpoint.every",
        "set it or `every_epochs`, not both",
    )
}
