//! What a search is to do, from its command and from the study that it goes on with.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::{device_notice, device_of_worker};
use gradkiln_search::Study;

use super::Search;
use super::claim::{Claim, open_study};
use super::space::Space;
use super::terms::Terms;
use crate::model::{Card, Reads, pretrained};
use crate::sources::Prepared;
use crate::{Recipe, RecipeBuilder, Result};

const DEFAULT_FOLDERS: &str = "runs";
const DEFAULT_PREFIX: &str = "search-";

pub(super) struct Plan {
    /// What every trial's recipe starts from.
    pub(super) fixed: RecipeBuilder,
    pub(super) recipe: Recipe,
    pub(super) space: Space,
    pub(super) data: Prepared,
    pub(super) terms: Terms,
}

impl Plan {
    /// With the search's folder. Nothing is written yet.
    pub(super) fn of(search: &Search, workers: usize) -> Result<(Self, PathBuf)> {
        let plan = |stored: Option<&Terms>| Self::under(stored, search, workers);
        if let Some(folder) = &search.folder {
            return Ok((plan(stored_terms(search, Some(folder))?.as_ref())?, folder.clone()));
        }
        for folder in default_folders().filter(|folder| Claim::check_free(folder, search).is_ok()) {
            let Ok(Some(stored)) = stored_terms(search, Some(&folder)) else { continue };
            // With a storage there is one study to go on with. Without, each folder has its own.
            if search.storage.is_some() && Claim::names(&folder, &stored.id) {
                return Ok((plan(Some(&stored))?, folder));
            } else if search.storage.is_none()
                && stored.began_with(&search.recipe)
                && let Ok(plan) = plan(Some(&stored))
                && stored.changes_to(&plan.terms, &plan.recipe).is_empty()
            {
                return Ok((plan, folder));
            }
        }
        let plan = plan(stored_terms(search, None)?.as_ref())?;
        let name = format!("{DEFAULT_PREFIX}{:08x}", plan.terms.digest(&search.study));
        Ok((plan, Path::new(DEFAULT_FOLDERS).join(name)))
    }

    fn under(stored: Option<&Terms>, search: &Search, workers: usize) -> Result<Self> {
        let command = search.recipe.clone();
        let asked = stored
            .map_or(command.clone(), |stored| stored.inherited_by(command.clone()))
            .pin_base()?;
        let (given, mut fixed) = (asked.build()?, asked.clone());
        if given.sections.train.restore_best.is_none() {
            fixed = fixed.set("train.restore_best", true);
        }
        if workers > 1 && given.sections.threads.is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            fixed = fixed.set("threads", (cores / workers).max(1) as i64);
        }
        // Always named, so that a trial that is taken over does not keep its dead worker's GPU.
        fixed =
            fixed.set("device", device_of_worker(given.sections.device, search.worker).to_string());
        let notice = device_notice(given.sections.device);
        let recipe = fixed.build()?;
        let space = Space::of(&asked, &recipe, stored.map(|stored| &stored.space))?;
        // With other settings the search is refused, and by their names.
        let card = stored
            .filter(|stored| stored.has_settings_of(&recipe))
            .and_then(|stored| stored.card.as_ref());
        let mut data = Prepared::load(&recipe, card, search.verbose)?;
        data.notes.extend(notice.map(|notice| format!("warning: {notice}")));
        let terms = Terms::new(&command, &recipe, &space, &data)?;
        Ok(Self { fixed, recipe, space, data, terms })
    }
}

/// Whether the `card` that was fitted for the recipe of a `search` also holds for that of a `trial`.
pub(super) fn shares_card(card: &Card, search: &Recipe, trial: &Recipe) -> bool {
    let [of_search, of_trial] = [search, trial].map(|recipe| {
        let mut settings = recipe.settings();
        settings.retain(|key, _| key.starts_with("data.") || key == "seed");
        settings
    });
    let names = [search, trial].map(|recipe| &recipe.sections.model.name);
    // The model decides the size of photos.
    let depends_on_model = matches!(card.signature.reads, Reads::Images { .. })
        || names.iter().any(|name| pretrained::is_pretrained(name));
    of_search == of_trial && (names[0] == names[1] || !depends_on_model)
}

/// A study that cannot be opened has none, and says why when it is opened for good.
fn stored_terms(search: &Search, folder: Option<&Path>) -> Result<Option<Terms>> {
    let study = match (&search.storage, folder) {
        (Some(storage), _) => Study::builder(storage.clone()).name(&search.study).load().ok(),
        (None, Some(folder)) if Claim::check_free(folder, search).is_ok() => {
            open_study(folder).ok().map(|found| found.0)
        }
        _ => None,
    };
    study.map_or(Ok(None), |study| Terms::of_study(&study, folder, &search.recipe))
}

fn default_folders() -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(DEFAULT_FOLDERS).into_iter().flatten().flatten();
    let entries =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DEFAULT_PREFIX));
    let mut folders = Vec::from_iter(entries.map(|entry| entry.path()));
    folders.sort();
    folders.into_iter()
}
