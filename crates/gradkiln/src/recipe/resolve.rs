//! From a table of TOML to checked sections with every default filled in.

use gradkiln_backend::{Catalogue, Options};
use gradkiln_models::networks;
use gradkiln_optim::groups::{LayerDecayGroups, WeightDecayGroups};
use gradkiln_optim::{rules, schedules};
use gradkiln_train::{GrowingPatience, NoImprovement, Stop};
use toml::Table;

use super::keys;
use super::sections::Sections;
use super::values::{GroupBy, Validation};
use crate::model::pretrained::{is_pretrained, local_folder};
use crate::sources::Source;

/// What is wrong, and the key at fault.
pub(super) struct Fault {
    pub(super) key: String,
    pub(super) message: String,
}

fn fault(key: &str, reason: impl std::fmt::Display) -> Fault {
    Fault { key: key.into(), message: format!("`{key}`: {reason}") }
}

fn require(holds: bool, key: &str, reason: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault(key, reason)) }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct NoOptions {}

pub(crate) fn stop_rules() -> Catalogue<Stop> {
    Catalogue::new("stopping rule")
        .with("none", NoOptions {}, |_| Stop::Never)
        .with("patience", GrowingPatience::default(), Stop::Patience)
        .with("plateau", NoImprovement::default(), Stop::Plateau)
}

/// What can be chosen of a pretrained network. Its weights fix the rest.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct PretrainedOptions {
    dropout: f64,
    drop_path_rate: f64,
}

fn pretrained_models() -> Catalogue<()> {
    Catalogue::new("model").with("pretrained", PretrainedOptions::default(), drop)
}

pub(super) fn resolve(table: Table) -> Result<Sections, Fault> {
    let mut sections: Sections = serde_path_to_error::deserialize(table.clone())
        .map_err(|error| fault(&error.path().to_string(), error.inner().message()))?;
    check_keys(&table, &sections)?;
    sections.format = crate::stored::FORMAT;

    let Sections { model, optim, schedule, stop, .. } = &mut sections;
    match is_pretrained(&model.name) {
        true => fill_options("model", &pretrained_models(), "pretrained", &mut model.options)?,
        false => fill_options("model", &networks::catalogue(), &model.name, &mut model.options)?,
    }
    fill_options("optim", &rules::catalogue(), &optim.name, &mut optim.options)?;
    fill_options("schedule", &schedules::catalogue(), &schedule.name, &mut schedule.options)?;
    fill_options("stop", &stop_rules(), &stop.name, &mut stop.options)?;

    require(
        model.commit.is_none()
            || (model.name.starts_with("hf:") && local_folder(&model.name).is_none()),
        "model.commit",
        "only a model on the hub has one",
    )?;

    fill_rates(&mut sections)?;
    make_paths_absolute(&mut sections)?;
    if sections.train.max_steps.is_none() {
        sections.train.epochs.get_or_insert(10);
    }
    check_ranges(&sections).map(|()| sections)
}

/// Every default, with the options of the `chosen` names.
pub(super) fn defaults_for(chosen: &Sections) -> Result<Sections, Fault> {
    fn defaults<T: 'static>(
        section: &str,
        catalogue: Catalogue<T>,
        name: &str,
    ) -> Result<Options, Fault> {
        catalogue
            .options(name, &Options::new())
            .map_err(|error| fault(&format!("{section}.name"), error))
    }
    let mut all = Sections::default();
    all.model.options = match is_pretrained(&chosen.model.name) {
        true => defaults("model", pretrained_models(), "pretrained")?,
        false => defaults("model", networks::catalogue(), &chosen.model.name)?,
    };
    all.optim.options = defaults("optim", rules::catalogue(), &chosen.optim.name)?;
    all.schedule.options = defaults("schedule", schedules::catalogue(), &chosen.schedule.name)?;
    all.stop.options = defaults("stop", stop_rules(), &chosen.stop.name)?;
    Ok(all)
}

fn check_keys(table: &Table, chosen: &Sections) -> Result<(), Fault> {
    // As JSON, which unlike TOML keeps the keys that are not set.
    let all = serde_json::json!(defaults_for(chosen)?);
    let known =
        all.as_object().into_iter().flatten().flat_map(|(key, value)| match value.as_object() {
            Some(section) => section.keys().map(|name| format!("{key}.{name}")).collect(),
            None => vec![key.clone()],
        });
    let known: Vec<_> = known.collect();
    match keys::flattened(table).into_iter().find(|(key, _)| !known.contains(key)) {
        Some((key, _)) => Err(Fault {
            message: format!("`{key}` is not a key of this recipe; {}", keys::advice(&key, &known)),
            key,
        }),
        None => Ok(()),
    }
}

fn fill_options<T: 'static>(
    section: &str,
    catalogue: &Catalogue<T>,
    name: &str,
    options: &mut Options,
) -> Result<(), Fault> {
    for (key, value) in options.iter() {
        let key_path = format!("{section}.{key}");
        // TOML's `nan` and `inf` arrive as null.
        require(!value.is_null(), &key_path, "it must be a finite number")?;
        catalogue
            .options(name, &Options::from_iter([(key.clone(), value.clone())]))
            .map_err(|error| fault(&key_path, error))?;
    }
    *options = catalogue.options(name, options).map_err(|error| fault(section, error))?;
    options.retain(|_, value| !value.is_null());
    Ok(())
}

fn fill_rates(Sections { optim, groups, .. }: &mut Sections) -> Result<(), Fault> {
    let defaults = rules::catalogue()
        .build(&optim.name, &optim.options)
        .map_err(|error| fault("optim", error))?
        .defaults();
    let shapes_decay = optim.weight_decay.is_some()
        || !groups.no_weight_decay_list.is_empty()
        || !groups.fallback_list.is_empty();
    let by = *groups.by.get_or_insert(match groups.layer_decay {
        Some(_) => GroupBy::LayerDecay,
        None if shapes_decay => GroupBy::WeightDecay,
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
    let of_layers =
        [groups.layer_decay, groups.min_scale, groups.no_opt_scale].iter().any(Option::is_some);
    require(
        !of_layers,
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
fn make_paths_absolute(sections: &mut Sections) -> Result<(), Fault> {
    let source = Some(&mut sections.data.source).filter(|source| !Source::is_name(source));
    let val = match &mut sections.data.val {
        Some(Validation::Path(path)) => Some(path),
        _ => None,
    };
    let model = local_folder(&sections.model.name).map(String::from).map(|folder| {
        sections.model.name = folder;
        &mut sections.model.name
    });
    for (key, path) in [
        ("model.name", model),
        ("data.source", source),
        ("data.val", val),
        ("weights.load", sections.weights.load.as_mut()),
    ] {
        let Some(path) = path else { continue };
        let absolute = std::path::absolute(&*path).map_err(|error| fault(key, error))?;
        *path = absolute
            .into_os_string()
            .into_string()
            .map_err(|_| fault(key, "its full path is not valid Unicode"))?;
    }
    Ok(())
}

/// What no later layer checks.
fn check_ranges(
    Sections { augment, weights, schedule, train, checkpoint, .. }: &Sections,
) -> Result<(), Fault> {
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
