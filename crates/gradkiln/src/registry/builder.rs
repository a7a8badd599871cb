//! A base recipe with overrides, and the checked recipe that they make.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gradkiln_backend::Options;
use toml::{Table, Value};

use super::Registry;
use super::resolve::{defaults_for, is_pretrained, resolve};
use crate::error::require;
use crate::files::{CARD, CONFIG};
use crate::recipe::Source;
use crate::recipe::overrides::{apply, apply_to_stored};
use crate::recipe::settings::SUPERVISED;
use crate::recipe::{Comparable, RecipeFile, Settings, builtin, keys};
use crate::{Error, Result};

const SPACE: &str = "search.space.";

/// A whole, checked description of a run. Its keys are listed in the manual's `recipes.md`.
#[derive(Clone, Debug)]
pub struct Recipe {
    base: String,
    /// The built-in recipe at the bottom of it, if there is one.
    pub(crate) builtin_base: Option<String>,
    /// What it was built from, which tells the settings that were given from those that were not.
    pub(crate) builder: RecipeBuilder,
    pub(crate) settings: Settings,
    /// The ranges of `[search.space]`, by recipe key. Training ignores them.
    pub(crate) space: Table,
}

impl Recipe {
    /// Starts a recipe from a base and overrides.
    pub fn builder() -> RecipeBuilder {
        RecipeBuilder::default()
    }

    /// The names of the built-in recipes, each with a line on what it is for.
    pub fn builtin() -> impl Iterator<Item = (&'static str, &'static str)> {
        builtin::ALL.iter().map(|&(name, text)| {
            (name, text.lines().next().unwrap_or_default().trim_start_matches("# "))
        })
    }

    /// The name or path of the recipe that this one is based on.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// Every setting as TOML, with paths made absolute, and with the defaults that depend on no data.
    pub fn to_toml(&self) -> String {
        let mut table = self.settings.to_table();
        if !self.space.is_empty() {
            keys::set(&mut table, "search.space", self.space.clone().into());
        }
        table.to_string()
    }

    /// The recipe in a run's folder.
    pub(crate) fn of_run(folder: &Path, registry: &Arc<Registry>) -> Result<Self> {
        let config = folder.join(CONFIG);
        Self::builder().registry(registry.clone()).base(config.to_string_lossy()).build()
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.builder.registry
    }

    /// Each key's plain default, and those of the options of what this recipe names.
    pub(crate) fn defaults(&self) -> Result<Settings> {
        let mut defaults = defaults_for(&self.settings, self.registry())
            .map_err(|error| Error::BadInput(error.message))?;
        for (_, _, options) in defaults.named_sections() {
            options.retain(|_, value| !value.is_null());
        }
        Ok(defaults)
    }
}

/// Builds a [`Recipe`] from a base and overrides.
///
/// Without a named base, the base is `text`, `language` or `finetune` for a pretrained `model.name`, `table` for `tabm`,
/// `plain` for any other, and otherwise the recipe that is tuned for the kind of data.
#[derive(Clone, Debug)]
#[must_use]
pub struct RecipeBuilder {
    registry: Arc<Registry>,
    base: Option<String>,
    /// The base, once it has been read for good.
    pinned: Option<Arc<RecipeFile>>,
    overrides: Vec<(String, Value)>,
    stored: Option<Stored>,
}

/// The recipe of an earlier launch, which replaces every built-in value and default.
#[derive(Clone, Debug)]
enum Stored {
    InFolder(PathBuf),
    Settings(Arc<BTreeMap<String, Value>>),
}

impl Default for RecipeBuilder {
    fn default() -> Self {
        let registry = Registry::shared_builtin();
        Self { registry, base: None, pinned: None, overrides: Vec::new(), stored: None }
    }
}

impl RecipeBuilder {
    /// The jobs, networks and optimizers that the recipe may name, instead of the built-in ones.
    pub fn registry(self, registry: impl Into<Arc<Registry>>) -> Self {
        Self { registry: registry.into(), ..self }
    }

    /// The base: the name of a built-in recipe, or the path of a TOML file.
    pub fn base(self, name_or_path: impl Into<String>) -> Self {
        Self { base: Some(name_or_path.into()), pinned: None, ..self }
    }

    /// Sets a key, such as `optim.lr`, to a number, a string, a boolean or a vector of them.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.overrides.retain(|(earlier, _)| earlier != key);
        self.overrides.push((key.into(), value.into()));
        self
    }

    /// Sets a key from text as a person types it: a TOML value, or else a string without quotes.
    pub fn set_text(self, key: &str, text: &str) -> Self {
        let number = || text.trim().parse::<f64>().ok().map(Value::Float);
        let value =
            text.trim().parse::<Value>().ok().filter(|value| !value.is_datetime()).or_else(number);
        self.set(key.trim(), value.unwrap_or_else(|| text.into()))
    }

    /// Takes what neither the overrides nor a recipe file set from the run in `folder`, if there is
    /// one. A resumed [`Run`](crate::Run) does that anyway, but overrides that suit only its stored
    /// model could not be built without this.
    pub fn resuming(self, folder: impl Into<PathBuf>) -> Self {
        Self { stored: Some(Stored::InFolder(folder.into())), ..self }
    }

    /// Takes what is not given from these `settings`.
    pub(crate) fn on_top_of(self, settings: BTreeMap<String, Value>) -> Self {
        Self { stored: Some(Stored::Settings(settings.into())), ..self }
    }

    /// Checks every key and value, and fills in the defaults. No data is read yet.
    pub fn build(&self) -> Result<Recipe> {
        require(!self.sets("format"), "`format` is the version of a file, and cannot be set")?;
        let (ranges, overrides): (Vec<_>, Vec<_>) =
            self.overrides.iter().cloned().partition(|(key, _)| key.starts_with(SPACE));
        let (base, table) = match self.stored_table()? {
            Some(mut table) => {
                apply_to_stored(&mut table, &self.file_settings()?);
                apply_to_stored(&mut table, &overrides);
                (self.base.as_ref().map(|_| self.base_file()).transpose()?, table)
            }
            None => {
                let base = self.base_file()?;
                let mut table = base.all_settings(&self.registry.networks.names())?;
                apply(&mut table, &overrides);
                (Some(base), table)
            }
        };
        let mut space = base.as_ref().map_or(Ok(Table::new()), |base| base.search_space())?;
        for (key, range) in ranges {
            space.insert(key[SPACE.len()..].replace('"', ""), range);
        }

        let settings = resolve(table, &self.registry).map_err(|error| {
            let file = base.as_ref().filter(|_| !self.sets(&error.key));
            Error::BadInput(match file.and_then(|file| file.position_of(&error.key)) {
                Some(position) => format!("{position}: {}", error.message),
                None => error.message,
            })
        })?;
        Ok(Recipe {
            base: base.as_ref().map_or("as stored".into(), |base| base.name.clone()),
            builtin_base: base.as_deref().and_then(RecipeFile::builtin_base),
            builder: Self { pinned: base, ..self.clone() },
            settings,
            space,
        })
    }

    fn stored_table(&self) -> Result<Option<Table>> {
        let settings = match &self.stored {
            Some(Stored::InFolder(folder))
                if [CARD, CONFIG].iter().all(|name| folder.join(name).exists()) =>
            {
                let mut settings = Recipe::of_run(folder, &self.registry)?.settings.flattened();
                // A limit on time is for one launch.
                settings.remove("train.max_time");
                settings
            }
            Some(Stored::Settings(settings)) => BTreeMap::clone(settings),
            _ => return Ok(None),
        };
        let mut table = Table::new();
        settings.into_iter().for_each(|(key, value)| keys::set(&mut table, &key, value));
        Ok(Some(table))
    }

    /// Reads the base now, so that neither later overrides nor edits of its file change it.
    pub(crate) fn pin_base(self) -> Result<Self> {
        match (&self.stored, &self.base) {
            (Some(_), None) => Ok(self),
            _ => Ok(Self { pinned: Some(self.base_file()?), ..self }),
        }
    }

    fn base_file(&self) -> Result<Arc<RecipeFile>> {
        match (&self.pinned, &self.base) {
            (Some(pinned), _) => Ok(pinned.clone()),
            (None, Some(name)) => RecipeFile::open(name).map(Arc::new),
            (None, None) => RecipeFile::open(self.default_base()?).map(Arc::new),
        }
    }

    fn default_base(&self) -> Result<&'static str> {
        let text = |key| self.get(key).map(|value| value.as_str().unwrap_or_default());
        let has_lora = self.sets("lora.rank");
        // Only a language model learns from one file that has no target.
        let is_corpus = || {
            !self.sets("data.target") && Source::holds_text(text("data.source").unwrap_or("sample"))
        };
        let language = if has_lora { "language-lora" } else { "language" };
        match text("model.name") {
            _ if self.sets("data.text") && has_lora => Ok("text-lora"),
            model if self.sets("data.text") => {
                Ok(if model.is_none_or(|name| name.contains("MiniLM")) {
                    "text-small"
                } else {
                    "text"
                })
            }
            Some(model) if is_pretrained(model, &self.registry) => {
                Ok(if is_corpus() { language } else { "finetune" })
            }
            None if has_lora && is_corpus() => Ok(language),
            // It has no sizes of its own, and is made for its recipe.
            Some("tabm") => Ok("table"),
            Some(_) => Ok("plain"),
            None => {
                let job = text("job.name").unwrap_or(SUPERVISED);
                let job = self.registry.jobs.build(job, &Options::new())?;
                job.base_recipe(text("data.source").unwrap_or("sample"), self.sets("data.target"))
            }
        }
    }

    /// What a recipe file sets, if the base is one.
    fn file_settings(&self) -> Result<Vec<(String, Value)>> {
        let Some(_) = &self.base else { return Ok(Vec::new()) };
        Ok(keys::flattened(&self.base_file()?.own_settings(&self.registry.networks.names())))
    }

    /// The built-in recipe that was asked for, by its name or by a file's `base`.
    pub(crate) fn given_builtin(&self) -> Option<String> {
        self.base.as_ref().and_then(|_| self.base_file().ok()?.builtin_base())
    }

    /// What a command says itself: its overrides, its recipe file, and any built-in `base`.
    pub(crate) fn given(&self) -> Result<Comparable> {
        let base = self.given_builtin().map(|name| ("base".to_owned(), name.into()));
        let given = self.file_settings()?.into_iter().chain(base).chain(self.overrides.clone());
        Ok(Comparable::new(given))
    }

    /// Whether an override sets `key`.
    pub(crate) fn sets(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.overrides.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}
