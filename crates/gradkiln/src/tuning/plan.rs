//! What a search is to do, from its command and from the study that it goes on with.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::{device_notice, device_of_worker};
use gradkiln_search::Study;

use super::Search;
use super::config::StudyConfig;
use super::folder::{SearchFile, open_study};
use super::goals::Goals;
use super::space::Space;
use crate::job::DataCache;
use crate::recipe::is_among;
use crate::run::{Known, PreparedJob, dry_run};
use crate::{Recipe, RecipeBuilder, Result};

const DEFAULT_FOLDERS: &str = "runs";
const DEFAULT_PREFIX: &str = "search-";

pub(super) struct Plan {
    /// What every trial's recipe starts from.
    pub(super) fixed: RecipeBuilder,
    pub(super) recipe: Recipe,
    pub(super) space: Space,
    pub(super) prepared: PreparedJob,
    pub(super) config: StudyConfig,
    pub(super) data: DataCache,
    /// Whether `train` would end with its best weights.
    pub(super) train_restores_best: bool,
}

impl Plan {
    /// With the search's folder. Nothing is written yet.
    pub(super) fn of(search: &Search, workers: usize) -> Result<(Self, PathBuf)> {
        let goals = Goals::parse(&search.objectives, &search.constraints)?;
        let plan = |stored: Option<&StudyConfig>| Self::continuing(stored, search, &goals, workers);
        if let Some(folder) = &search.folder {
            return Ok((plan(stored_config(search, Some(folder))?.as_ref())?, folder.clone()));
        }
        for folder in
            default_folders().filter(|folder| SearchFile::check_free(folder, search).is_ok())
        {
            let Ok(Some(stored)) = stored_config(search, Some(&folder)) else { continue };
            // With a storage there is one study to go on with. Without, each folder has its own.
            if search.storage.is_some() && SearchFile::has_id(&folder, &stored.id) {
                return Ok((plan(Some(&stored))?, folder));
            } else if search.storage.is_none()
                && stored.goals == goals
                && stored.began_with(&search.recipe)
                && let Ok(plan) = plan(Some(&stored))
                && stored.diff(&plan.config, &plan.recipe).is_empty()
            {
                return Ok((plan, folder));
            }
        }
        let plan = plan(stored_config(search, None)?.as_ref())?;
        let name = format!("{DEFAULT_PREFIX}{:08x}", plan.config.digest(&search.study));
        Ok((plan, Path::new(DEFAULT_FOLDERS).join(name)))
    }

    fn continuing(
        stored: Option<&StudyConfig>,
        search: &Search,
        goals: &Goals,
        workers: usize,
    ) -> Result<Self> {
        let command = search.recipe.clone();
        let requested =
            stored.map_or(command.clone(), |stored| stored.fill_in(command.clone())).pin_base()?;
        let (given, mut fixed) = (requested.build()?, requested.clone());
        if given.settings.train.restore_best.is_none() {
            fixed = fixed.set("train.restore_best", true);
        }
        if workers > 1 && given.settings.threads.is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            fixed = fixed.set("threads", (cores / workers).max(1) as i64);
        }
        // Always named, so that a trial that is taken over does not keep its dead worker's GPU.
        fixed =
            fixed.set("device", device_of_worker(given.settings.device, search.worker).to_string());
        let notice = device_notice(given.settings.device);
        let recipe = fixed.build()?;
        // With other settings the search is refused, and by their names.
        let card = stored
            .filter(|stored| stored.has_settings_of(&recipe))
            .and_then(|stored| stored.card.clone());
        let data = DataCache::default();
        let (mut prepared, _) =
            dry_run(&recipe, Known { card, data: Some(data.clone()) }, search.verbose)?;
        let goals =
            stored.map(|it| &it.goals).filter(|_| goals.is_empty()).unwrap_or(goals).clone();
        goals.check(&prepared.watched.0, &prepared.metrics)?;
        prepared.notes.extend(notice.map(|notice| format!("warning: {notice}")));
        let of_study = stored.map(|it| it.space(&recipe, &prepared.card));
        let space = Space::of(&requested, &recipe, of_study.as_ref(), &prepared.card)?;
        let config = StudyConfig::new(&command, &recipe, &space, &prepared, goals)?;
        let train_restores_best =
            given.settings.train.restore_best.unwrap_or(given.settings.stop.name != "none");
        Ok(Self { fixed, recipe, space, prepared, config, data, train_restores_best })
    }
}

/// Whether the card that was fitted for the recipe of a `search` also holds for that of a `trial`.
pub(super) fn shares_card(search: &Recipe, trial: &Recipe) -> bool {
    let is_pretrained = [search, trial].iter().any(|recipe| recipe.settings.model.is_pretrained());
    let [of_search, of_trial] = [search, trial].map(|recipe| {
        let mut settings = recipe.settings.flattened();
        settings.retain(|key, _| {
            is_among(key, &["job.", "data.", "seed"]) || (is_pretrained && key == "model.name")
        });
        settings
    });
    of_search == of_trial
}

/// A study that cannot be opened has none, and says why when it is opened for good.
fn stored_config(search: &Search, folder: Option<&Path>) -> Result<Option<StudyConfig>> {
    let study = match (&search.storage, folder) {
        (Some(storage), _) => Study::builder(storage.clone()).name(&search.study).load().ok(),
        (None, Some(folder)) if SearchFile::check_free(folder, search).is_ok() => {
            open_study(folder).ok().map(|found| found.0)
        }
        _ => None,
    };
    study.map_or(Ok(None), |study| StudyConfig::of_study(&study, folder, &search.recipe))
}

fn default_folders() -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(DEFAULT_FOLDERS).into_iter().flatten().flatten();
    let entries =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DEFAULT_PREFIX));
    let mut folders = Vec::from_iter(entries.map(|entry| entry.path()));
    folders.sort();
    folders.into_iter()
}
