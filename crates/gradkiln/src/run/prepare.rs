//! From a recipe to its job's task and data, with the initial weights.

use gradkiln_backend::collectives::World;
use gradkiln_backend::internal::{Runtime, suggest};
use gradkiln_backend::{Device, Params, Random, set_threads};
use gradkiln_optim::groups::matching;

use crate::error::require;
use crate::job::{Card, DataCache, Launch, Prepared, Setup};
use crate::recipe::values::WatchMode;
use crate::recipe::{Settings, is_among};
use crate::{Error, Recipe, Result};

pub(crate) struct PreparedJob {
    pub(crate) job: Box<dyn Prepared>,
    pub(crate) card: Card,
    /// What was found, and what was left out.
    pub(crate) notes: Vec<String>,
    /// The watched value's name, and which way it is better.
    pub(crate) watched: (String, WatchMode),
    /// The names of the values that the job logs, without their stage.
    pub(crate) metrics: Vec<String>,
}

/// What a launch need not find out again.
#[derive(Clone, Default)]
pub(crate) struct Known {
    /// That of an earlier launch or of the search. With it, the job guesses and fits nothing.
    pub(crate) card: Option<Card>,
    pub(crate) data: Option<DataCache>,
}

/// Sets the number of threads, and returns the device.
pub(super) fn hardware(settings: &Settings, world: &World) -> Result<Device> {
    // libtorch counts the machine's cores, also where a container may use only some.
    let allowed = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    set_threads(settings.threads.unwrap_or_else(|| Runtime::detect().threads.min(allowed)))?;
    Ok(world.device(settings.device)?)
}

pub(crate) fn prepare(
    recipe: &Recipe,
    Known { card, data }: Known,
    launch: Launch,
) -> Result<PreparedJob> {
    let (settings, registry) = (&recipe.settings, recipe.registry());
    let card = card.unwrap_or_else(|| {
        let mut card = Card::default();
        card.set("job", &settings.job.name);
        card.set("recipe", &recipe.builtin_base);
        card
    });
    let mut setup = Setup::new(settings, &registry.networks, card, launch);
    setup.data_cache = data;
    let job = registry.jobs.build(&settings.job.name, &settings.job.options)?;
    Random::new(settings.seed, "initial weights", 0, 0).seed_libtorch();
    let job = job.prepare(&mut setup)?;
    check_unused_keys(recipe, &mut setup)?;

    for param in matching(job.params(), &settings.weights.freeze)? {
        param.set_trainable(false)?;
    }
    if launch.loads_weights {
        setup.notes.extend(load_weights(settings, job.params())?);
    }
    let watched = watched(&setup, job.has_validation())?;
    let metrics = setup.metrics.into_iter().map(|(name, _)| name).collect();
    Ok(PreparedJob { job, card: setup.card, notes: setup.notes, watched, metrics })
}

/// Augmentation and smoothing get only a warning, as a base recipe may be meant for other data.
fn check_unused_keys(recipe: &Recipe, setup: &mut Setup) -> Result<()> {
    let (job, defaults) = (&recipe.settings.job.name, recipe.defaults()?.flattened());
    for (key, value) in recipe.settings.flattened() {
        if defaults.get(&key) == Some(&value) || is_among(&key, &setup.used_keys) {
            continue;
        }
        let is_essential = is_among(&key, &["data.", "model.", "lora."]);
        require(
            !is_essential,
            format!("`{key}` would do nothing, as the job `{job}` never asks for it"),
        )?;
        if is_among(&key, &["augment.", "train.label_smoothing"]) {
            setup.note(format!("warning: `{key}` does nothing with this job and kind of data"));
        }
    }
    Ok(())
}

/// Returns a note on any tensors that were skipped.
fn load_weights(Settings { weights, .. }: &Settings, params: &Params) -> Result<Option<String>> {
    let Some(path) = &weights.load else { return Ok(None) };
    if !weights.load_partial {
        params.load(path)?;
        return Ok(None);
    }
    let skipped = params.load_partial(path)?;
    let tensors = params.parameters().chain(params.buffers()).count();
    require(
        skipped.missing.len() + skipped.misshapen.len() < tensors,
        format!("no tensor of {path} fits the model:\n{skipped}"),
    )?;
    Ok((!skipped.is_empty()).then(|| format!("loaded {path}, except:\n{skipped}")))
}

fn watched(setup: &Setup, has_validation: bool) -> Result<(String, WatchMode)> {
    let train = &setup.settings.train;
    let stages = if has_validation { &["val", "train"][..] } else { &["train"] };
    // An epoch's training values are not there yet at a validation within it.
    let stages = if train.val_every.is_some() { &stages[..1] } else { stages };
    let mut known = Vec::new();
    for stage in stages {
        known.extend(setup.metrics.iter().map(|(name, mode)| (format!("{stage}/{name}"), *mode)));
    }

    let name = train.watch.as_ref().unwrap_or(&known[0].0);
    let Some((_, mode)) = known.iter().find(|known| known.0 == *name) else {
        let advice = suggest(name, known.iter().map(|known| known.0.as_str()));
        let reason = match setup.metrics.len() {
            1 => "the job declares no such value with `Setup::metric`",
            _ => "this run never logs it",
        };
        return Err(Error::BadInput(format!("`{name}` cannot be watched, as {reason}; {advice}")));
    };
    Ok((name.clone(), train.watch_mode.unwrap_or(*mode)))
}
