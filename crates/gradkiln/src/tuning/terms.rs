//! What a study's trials have in common. It is kept in the study, and every worker is held to it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use gradkiln_data::LoaderIdentity;
use gradkiln_search::Study;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::space::Space;
use crate::error::require;
use crate::model::Card;
use crate::recipe::{Binding, OF_THE_MACHINE, OF_THE_RECORD, is_among};
use crate::sources::Prepared;
use crate::stored::{FORMAT, check_format, format_1};
use crate::{Error, Recipe, RecipeBuilder, Result};

/// The study's attribute.
const KEY: &str = "gradkiln:search";

#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    format: u32,
    /// Tells this study from another of its name.
    pub(super) id: String,
    /// What the command that began it named, by which the same command finds it again.
    command: Option<Binding>,
    /// The recipe, but for what is each machine's own.
    settings: BTreeMap<String, toml::Value>,
    searched: BTreeSet<String>,
    pub(super) space: toml::Table,
    train: LoaderIdentity,
    val: Option<LoaderIdentity>,
    /// The checksum of any files that they come from.
    initial_weights: Option<u32>,
    pub(super) card: Option<Card>,
}

fn named_by(command: &RecipeBuilder) -> Result<Binding> {
    command.named().map(binding_part)
}

fn binding_part(mut named: Binding) -> Binding {
    named.0.retain(|key, _| is_binding(key) && !key.starts_with("search."));
    named
}

fn is_binding(key: &str) -> bool {
    !is_among(key, &OF_THE_RECORD) && !is_among(key, &OF_THE_MACHINE)
}

impl Terms {
    pub(super) fn new(
        command: &RecipeBuilder,
        recipe: &Recipe,
        space: &Space,
        data: &Prepared,
    ) -> Result<Self> {
        let mut settings = recipe.settings();
        settings.retain(|key, _| is_binding(key) || key == "data.source");
        Ok(Self {
            format: FORMAT,
            id: format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now())),
            command: Some(named_by(command)?),
            settings,
            searched: space.ranges.keys().cloned().collect(),
            space: space.ranges.clone(),
            train: data.train.identity(),
            val: data.val.as_ref().map(|val| val.identity()),
            initial_weights: recipe.first_weights(),
            card: Some(data.card.clone()),
        })
    }

    /// Those of a study whose trials on this machine are in `folder`, if it has any yet.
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
            None => stored = format_1::upgrade_terms(&stored, folder, command),
        }
        serde_json::from_value(stored)
            .map_err(|error| Error::BadInput(format!("{name} is damaged: {error}")))
    }

    /// Whether `command` is the one that began the study, or comes to the same settings.
    pub(super) fn began_with(&self, command: &RecipeBuilder) -> bool {
        let has_same_words = |theirs: &Binding| {
            named_by(command).is_ok_and(|ours| ours == binding_part(theirs.clone()))
        };
        self.command.as_ref().is_some_and(has_same_words)
            || command.build().is_ok_and(|recipe| self.has_settings_of(&recipe))
    }

    /// `command`, with the study's value for each setting that it does not name.
    pub(super) fn inherited_by(&self, command: RecipeBuilder) -> RecipeBuilder {
        let alone = command.build().ok();
        let names_data = command.named().is_ok_and(|named| named.0.contains_key("data.source"));
        let has_data = |recipe: &Recipe| {
            let source = self.settings.get("data.source").and_then(toml::Value::as_str);
            names_data || source.is_none_or(|source| source == recipe.sections.data.source)
        };
        // Left as it is, its defaults go on following the searched keys.
        if alone.as_ref().is_some_and(|recipe| has_data(recipe) && self.has_settings_of(recipe)) {
            return command;
        }
        let mut settings = alone.map(|recipe| recipe.settings()).unwrap_or_default();
        settings.retain(|key, _| self.searched.contains(key) || key == "data.source");
        settings.extend(self.settings.clone());
        command.on_top_of(settings)
    }

    pub(super) fn has_settings_of(&self, recipe: &Recipe) -> bool {
        let mut recipe = recipe.clone();
        recipe.sections.train.restore_best.get_or_insert(true);
        self.changed_settings(&recipe).is_empty()
    }

    fn changed_settings(&self, recipe: &Recipe) -> String {
        let [mut theirs, mut ours] = [&self.settings, &recipe.settings()].map(|settings| {
            Binding::of(settings.iter().map(|(key, value)| (key.clone(), json!(value))))
        });
        // A key that is newer than the study had its default there.
        let defaults = recipe.defaults().binding(&[]).0.into_iter();
        for (key, default) in defaults.filter(|(key, _)| ours.0.contains_key(key)) {
            theirs.0.entry(key).or_insert(default);
        }
        for binding in [&mut theirs, &mut ours] {
            binding.0.retain(|key, _| is_binding(key) && !self.searched.contains(key));
        }
        theirs.changes_to(&ours)
    }

    /// A line for each way in which the terms `now`, which are those of `recipe`, differ.
    pub(super) fn changes_to(&self, now: &Self, recipe: &Recipe) -> String {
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
        if self.initial_weights != now.initial_weights {
            changes += "\n  the initial weights differ";
        }
        changes
    }

    /// A name for the folder of a new study, on which workers that start together agree.
    pub(super) fn digest(&self, study: &str) -> u32 {
        let settings = self.settings.iter().filter(|(key, _)| is_binding(key));
        let settings = Binding::of(settings.map(|(key, value)| (key.clone(), json!(value))));
        let all =
            json!([study, settings, self.searched, self.train, self.val, self.initial_weights]);
        crc32c::crc32c(all.to_string().as_bytes())
    }

    /// Stores these terms in a new study, and refuses one that has others. Returns the study's id.
    pub(super) fn agree_with(mut self, study: &Study, recipe: &Recipe) -> Result<String> {
        let stored = study.set_attr_if_absent(KEY, json!(self))?;
        let is_current = stored["format"] == FORMAT;
        let theirs = Self::read(stored, study, None, &recipe.builder)?;
        let changes = theirs.changes_to(&self, recipe);
        let advice = "Choose another `--out`, and with `--storage` another `--study` too.";
        require(
            changes.is_empty(),
            format!(
                "the study `{}` has other settings, so its trials cannot be compared with these:{changes}\n{advice}",
                study.name()
            ),
        )?;
        self.id = theirs.id;
        if !is_current {
            study.set_attr(KEY, json!(self))?;
        }
        Ok(self.id)
    }
}
