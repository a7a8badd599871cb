//! What a study's trials have in common. It is stored in the study, and every worker has to match it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use gradkiln_data::LoaderIdentity;
use gradkiln_search::Study;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::default_space::default_space;
use super::goals::Goals;
use super::space::Space;
use crate::error::require;
use crate::files::{FORMAT, check_format};
use crate::job::Card;
use crate::recipe::{Comparable, LOGGING_KEYS, MACHINE_KEYS, is_among};
use crate::run::PreparedJob;
use crate::stored::format_1;
use crate::{Error, Recipe, RecipeBuilder, Result};

/// The study's attribute.
const KEY: &str = "gradkiln:search";

#[derive(Serialize, Deserialize)]
pub(super) struct StudyConfig {
    format: u32,
    /// Tells this study from another of its name.
    pub(super) id: String,
    /// What the command that began it set, by which the same command finds it again.
    command: Option<Comparable>,
    /// The recipe, without the keys of the machine.
    settings: BTreeMap<String, toml::Value>,
    searched: BTreeSet<String>,
    space: toml::Table,
    train: LoaderIdentity,
    val: Option<LoaderIdentity>,
    /// The checksum of any files that the initial weights come from.
    initial_weights: Option<u32>,
    pub(super) card: Option<Card>,
    #[serde(default, skip_serializing_if = "Goals::is_empty")]
    pub(super) goals: Goals,
    /// The searched keys as the recipe itself has them, if those are the first trial.
    #[serde(default, skip_serializing_if = "toml::Table::is_empty")]
    pub(super) first: toml::Table,
}

fn given_by(command: &RecipeBuilder) -> Result<Comparable> {
    command.given().map(without_free_keys)
}

fn without_free_keys(mut given: Comparable) -> Comparable {
    given.0.retain(|key, _| affects_results(key) && !key.starts_with("search."));
    given
}

fn affects_results(key: &str) -> bool {
    !is_among(key, &LOGGING_KEYS) && !is_among(key, &MACHINE_KEYS)
}

impl StudyConfig {
    pub(super) fn new(
        command: &RecipeBuilder,
        recipe: &Recipe,
        space: &Space,
        prepared: &PreparedJob,
        goals: Goals,
    ) -> Result<Self> {
        let (train, val) = prepared.job.identities();
        let mut settings = recipe.settings.flattened();
        settings.retain(|key, _| affects_results(key) || key == "data.source");
        Ok(Self {
            format: FORMAT,
            id: format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now())),
            command: Some(given_by(command)?),
            settings,
            searched: space.ranges.keys().cloned().collect(),
            space: space.ranges.clone(),
            train,
            val,
            initial_weights: recipe.settings.initial_weights_checksum(),
            card: Some(prepared.card.clone()),
            goals,
            first: space.first.clone(),
        })
    }

    /// That of a study whose trials on this machine are in `folder`, if it has any yet.
    pub(super) fn of_study(
        study: &Study,
        folder: Option<&Path>,
        command: &RecipeBuilder,
    ) -> Result<Option<Self>> {
        let stored = study.attrs()?.remove(KEY);
        stored.map(|stored| Self::read(stored, study, folder, command)).transpose()
    }

    fn read(
        mut stored: Value,
        study: &Study,
        folder: Option<&Path>,
        command: &RecipeBuilder,
    ) -> Result<Self> {
        let name = format!("`{KEY}` of the study `{}`", study.name());
        match stored["format"].as_u64() {
            Some(format) => check_format(name.as_ref(), format.try_into().unwrap_or(u32::MAX))?,
            None => stored = format_1::upgrade_study_config(&stored, folder, command),
        }
        serde_json::from_value(stored)
            .map_err(|error| Error::BadInput(format!("{name} is damaged: {error}")))
    }

    /// Format 1 stored only the keys, so those get their default ranges.
    pub(super) fn space(&self, recipe: &Recipe, card: &Card) -> toml::Table {
        if !self.space.is_empty() {
            return self.space.clone();
        }
        default_space(recipe, card)
            .0
            .into_iter()
            .filter(|(key, _)| self.searched.contains(key))
            .collect()
    }

    /// Whether `command` is the one that began the study, or comes to the same settings.
    pub(super) fn began_with(&self, command: &RecipeBuilder) -> bool {
        let is_same_command = |stored: &Comparable| {
            given_by(command).is_ok_and(|current| current == without_free_keys(stored.clone()))
        };
        self.command.as_ref().is_some_and(is_same_command)
            || command.build().is_ok_and(|recipe| self.has_settings_of(&recipe))
    }

    /// `command`, with the study's value for each setting that it does not give.
    pub(super) fn fill_in(&self, command: RecipeBuilder) -> RecipeBuilder {
        let alone = command.build().ok();
        let names_data = command.given().is_ok_and(|given| given.0.contains_key("data.source"));
        let has_data = |recipe: &Recipe| {
            let source = self.settings.get("data.source").and_then(toml::Value::as_str);
            names_data || source.is_none_or(|source| source == recipe.settings.data.source)
        };
        // Left as it is, its defaults go on following the searched keys.
        if alone.as_ref().is_some_and(|recipe| has_data(recipe) && self.has_settings_of(recipe)) {
            return command;
        }
        let mut settings = alone.map(|recipe| recipe.settings.flattened()).unwrap_or_default();
        settings.retain(|key, _| self.searched.contains(key) || key == "data.source");
        settings.extend(self.settings.clone());
        command.on_top_of(settings)
    }

    pub(super) fn has_settings_of(&self, recipe: &Recipe) -> bool {
        let mut recipe = recipe.clone();
        recipe.settings.train.restore_best.get_or_insert(true);
        self.changed_settings(&recipe).is_empty()
    }

    fn changed_settings(&self, recipe: &Recipe) -> String {
        let [mut stored, mut current] =
            [self.settings.clone(), recipe.settings.flattened()].map(Comparable::new);
        // A key that is newer than the study had its default there.
        let defaults = recipe.defaults().unwrap_or_default().comparable(&[]).0.into_iter();
        for (key, default) in defaults.filter(|(key, _)| current.0.contains_key(key)) {
            stored.0.entry(key).or_insert(default);
        }
        for settings in [&mut stored, &mut current] {
            settings.0.retain(|key, _| affects_results(key) && !self.searched.contains(key));
        }
        stored.diff(&current)
    }

    /// A line for each way in which `now`, which is the configuration of `recipe`, differs.
    pub(super) fn diff(&self, now: &Self, recipe: &Recipe) -> String {
        let mut changes = self.changed_settings(recipe);
        for key in self.searched.symmetric_difference(&now.searched) {
            let (was, is) = if now.searched.contains(key) {
                ("fixed", "searched")
            } else {
                ("searched", "fixed")
            };
            changes += &format!("\n  `{key}` was {was}, and is now {is}");
        }
        for (name, before, now) in
            [("training", Some(self.train), Some(now.train)), ("validation", self.val, now.val)]
        {
            if before != now {
                let [before, now] =
                    [before, now].map(|data| data.map_or("absent".into(), |data| data.to_string()));
                changes += &format!("\n  the {name} data was {before}, and is now {now}");
            }
        }
        if self.goals != now.goals {
            changes += &format!(
                "\n  the further objectives and constraints were {}, and are now {}",
                self.goals, now.goals
            );
        }
        if self.initial_weights != now.initial_weights {
            changes += "\n  the initial weights differ";
        }
        changes
    }

    /// A name for the folder of a new study, on which workers that start together agree.
    pub(super) fn digest(&self, study: &str) -> u32 {
        let settings = self.settings.iter().filter(|(key, _)| affects_results(key));
        let settings = Comparable::new(settings.map(|(key, value)| (key.clone(), value.clone())));
        let all =
            json!([study, settings, self.searched, self.train, self.val, self.initial_weights]);
        let goals = if self.goals.is_empty() { String::new() } else { self.goals.to_string() };
        crc32c::crc32c(format!("{all}{goals}").as_bytes())
    }

    /// Stores it in a new study, and refuses a study that has another. Returns it as the study has it.
    pub(super) fn store_or_check(mut self, study: &Study, recipe: &Recipe) -> Result<Self> {
        let stored = study.set_attr_if_absent(KEY, json!(self))?;
        let is_current = stored["format"] == FORMAT;
        let stored = Self::read(stored, study, None, &recipe.builder)?;
        let changes = stored.diff(&self, recipe);
        let advice = "Choose another `--out`, and with `--storage` another `--study` too.";
        require(
            changes.is_empty(),
            format!(
                "the study `{}` has other settings, so its trials cannot be compared with these:{changes}\n{advice}",
                study.name()
            ),
        )?;
        (self.id, self.first) = (stored.id, stored.first);
        if !is_current {
            study.set_attr(KEY, json!(self))?;
        }
        Ok(self)
    }
}
