//! A base recipe with settings on top.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gradkiln_models::networks;
use toml::{Table, Value};

use super::overrides::{apply, apply_to_stored};
use super::resolve::resolve;
use super::text::RecipeText;
use super::{Binding, Recipe, keys};
use crate::error::require;
use crate::model::pretrained::is_pretrained;
use crate::run::folder::{CARD, CONFIG};
use crate::sources::Source;
use crate::{Error, Result};

const SPACE: &str = "search.space.";

/// Builds a [`Recipe`] from a base and settings on top of it.
///
/// Without a named base, the base is `finetune` for a pretrained `model.name`, `plain` for any other, and otherwise the recipe that
/// is tuned for the kind of data.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RecipeBuilder {
    base: Option<String>,
    /// The base, once it has been read for good.
    pinned: Option<Arc<RecipeText>>,
    settings: Vec<(String, Value)>,
    stored: Option<Stored>,
}

/// The recipe of an earlier launch, which takes the place of every built-in value and default.
#[derive(Clone, Debug)]
enum Stored {
    InFolder(PathBuf),
    Settings(Arc<BTreeMap<String, Value>>),
}

impl RecipeBuilder {
    /// The base: the name of a built-in recipe, or the path of a TOML file.
    pub fn base(self, name_or_path: impl Into<String>) -> Self {
        Self { base: Some(name_or_path.into()), pinned: None, ..self }
    }

    /// Sets a key, such as `optim.lr`, to a number, a string, a boolean or a vector of them.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings.retain(|(earlier, _)| earlier != key);
        self.settings.push((key.into(), value.into()));
        self
    }

    /// Sets a key from text as a person types it: a TOML value, or else a string without quotes.
    pub fn set_text(self, key: &str, text: &str) -> Self {
        let number = || text.trim().parse::<f64>().ok().map(Value::Float);
        let value =
            text.trim().parse::<Value>().ok().filter(|value| !value.is_datetime()).or_else(number);
        self.set(key.trim(), value.unwrap_or_else(|| text.into()))
    }

    /// Takes what neither the settings nor a recipe file name from the run in `folder`, if there is
    /// one. A resumed [`Run`](crate::Run) does that anyway, but settings that suit only its stored
    /// model could not be built without this.
    pub fn resuming(self, folder: impl Into<PathBuf>) -> Self {
        Self { stored: Some(Stored::InFolder(folder.into())), ..self }
    }

    /// Takes what is not named from these `settings`.
    pub(crate) fn on_top_of(self, settings: BTreeMap<String, Value>) -> Self {
        Self { stored: Some(Stored::Settings(settings.into())), ..self }
    }

    /// Checks every key and value, and fills in the defaults. No data is read yet.
    pub fn build(&self) -> Result<Recipe> {
        require(!self.fixes("format"), "`format` is the version of a file, and cannot be set")?;
        let (ranges, settings): (Vec<_>, Vec<_>) =
            self.settings.iter().cloned().partition(|(key, _)| key.starts_with(SPACE));
        let (base, mut space, table) = match self.stored_table()? {
            Some(mut table) => {
                let base = self.base.as_ref().map(|_| self.base_text()).transpose()?;
                let mut own = base.as_deref().map(own_settings).unwrap_or_default();
                let space =
                    base.as_ref().map_or(Ok(Table::new()), |base| take_space(&mut own, base))?;
                apply_to_stored(&mut table, &keys::flattened(&own));
                apply_to_stored(&mut table, &settings);
                (base, space, table)
            }
            None => {
                let base = self.base_text()?;
                let mut table = table_of(&base)?;
                let space = take_space(&mut table, &base)?;
                apply(&mut table, &settings);
                (Some(base), space, table)
            }
        };
        space.extend(
            ranges.into_iter().map(|(key, range)| (key[SPACE.len()..].replace('"', ""), range)),
        );

        let place_of = |key: &str| base.as_ref().filter(|_| !self.fixes(key))?.place_of(key);
        let sections = resolve(table).map_err(|fault| {
            Error::BadInput(
                place_of(&fault.key).map_or(String::new(), |place| format!("{place}: "))
                    + &fault.message,
            )
        })?;
        Ok(Recipe {
            base: base.as_ref().map_or("as stored".into(), |base| base.name.clone()),
            builtin_base: base.as_deref().and_then(RecipeText::builtin_base),
            builder: Self { pinned: base, ..self.clone() },
            sections,
            space,
        })
    }

    /// A limit on time is for one launch.
    fn stored_table(&self) -> Result<Option<Table>> {
        let settings = match &self.stored {
            Some(Stored::InFolder(folder))
                if [CARD, CONFIG].iter().all(|name| folder.join(name).exists()) =>
            {
                let mut settings = Recipe::of_run(folder)?.settings();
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

    /// Reads the base now, so that neither later settings nor edits of its file change it.
    pub(crate) fn pin_base(self) -> Result<Self> {
        match (&self.stored, &self.base) {
            (Some(_), None) => Ok(self),
            _ => Ok(Self { pinned: Some(self.base_text()?), ..self }),
        }
    }

    fn base_text(&self) -> Result<Arc<RecipeText>> {
        let name = || self.base.clone().map_or_else(|| self.default_base(), Ok);
        self.pinned.clone().map_or_else(|| RecipeText::open(&name()?).map(Arc::new), Ok)
    }

    /// The built-in recipe that was asked for, by its name or by a file's `base`.
    pub(crate) fn named_builtin(&self) -> Option<String> {
        self.base.as_ref().and_then(|_| self.base_text().ok()?.builtin_base())
    }

    /// What a command says itself: its settings, those of its recipe file, and any built-in `base`.
    pub(crate) fn named(&self) -> Result<Binding> {
        let file = self.base.as_ref().map(|_| self.base_text()).transpose()?;
        let of_file = keys::flattened(&file.as_deref().map(own_settings).unwrap_or_default());
        let base = self.named_builtin().map(|name| ("base".to_owned(), name.into()));
        let named = of_file.into_iter().chain(base).chain(self.settings.clone());
        Ok(Binding::of(named.map(|(key, value)| (key, serde_json::json!(value)))))
    }

    /// Whether `key` is set on top of the base.
    pub(crate) fn fixes(&self, key: &str) -> bool {
        self.setting(key).is_some()
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        self.settings.iter().find(|setting| setting.0 == key).map(|setting| &setting.1)
    }

    fn default_base(&self) -> Result<String> {
        if let Some(model) = self.setting("model.name") {
            return Ok(if model.as_str().is_some_and(is_pretrained) {
                "finetune"
            } else {
                "plain"
            }
            .into());
        }
        let source = self.setting("data.source").and_then(Value::as_str).unwrap_or("sample");
        Ok(Source::find(source)?.tuned_recipe(self.setting("data.target").is_some())?.into())
    }
}

/// What a recipe file sets itself. The values of a built-in recipe may change with a release, so
/// they are never what a user named.
fn own_settings(text: &RecipeText) -> Table {
    let Some(folder) = &text.folder else { return Table::new() };
    let mut own = text.table.clone();
    own.remove("base");
    for key in ["data.source", "data.val", "model.name", "weights.load"] {
        anchor(&mut own, key, folder);
    }
    own
}

/// The settings of `text`, on top of the built-in recipe that its `base` key names.
fn table_of(text: &RecipeText) -> Result<Table> {
    let mut own = if text.folder.is_some() { own_settings(text) } else { text.table.clone() };
    let Some(base) = text.table.get("base") else { return Ok(own) };
    let Some(name) = base.as_str().filter(|name| super::builtin::text_of(name).is_some()) else {
        let advice = gradkiln_backend::internal::suggest(
            base.as_str().unwrap_or_default(),
            Recipe::builtin().map(|recipe| recipe.0),
        );
        return Err(Error::bad_file(
            Path::new(&text.name),
            format!("`base` must be a built-in recipe, not {base}; {advice}"),
        ));
    };
    let mut table = table_of(&RecipeText::open(name)?)?;
    let search = own.remove("search");
    apply(&mut table, &keys::flattened(&own));
    table.extend(search.map(|search| ("search".into(), search)));
    Ok(table)
}

/// Takes out `[search.space]`, whose keys may be quoted whole or written as nested tables.
fn take_space(table: &mut Table, text: &RecipeText) -> Result<Table> {
    fn ranges(prefix: &str, table: Table) -> Vec<(String, Value)> {
        let entry = |(key, value)| match value {
            Value::Table(inner) if inner.values().all(Value::is_table) => {
                ranges(&format!("{prefix}{key}."), inner)
            }
            range => vec![(format!("{prefix}{key}"), range)],
        };
        table.into_iter().flat_map(entry).collect()
    }
    let Some(search) = table.remove("search") else { return Ok(Table::new()) };
    match search.as_table().map(|search| (search.len(), search.get("space"))) {
        Some((1, Some(Value::Table(space)))) => Ok(ranges("", space.clone()).into_iter().collect()),
        _ => Err(Error::bad_file(
            Path::new(&text.name),
            "`search` has only the table `space`: give trials, sampler and pruner as flags",
        )),
    }
}

/// A relative path in a file starts from that file's folder if it exists there.
fn anchor(table: &mut Table, key: &str, folder: &Path) {
    let Some(text) = keys::get(table, key).and_then(Value::as_str) else { return };
    let is_name = match key {
        "model.name" => networks::catalogue().names().contains(&text),
        _ => Source::is_name(text) || matches!(text, "test" | "none"),
    };
    if let Some(path) =
        folder.join(text).to_str().filter(|path| !is_name && Path::new(path).exists())
    {
        keys::set(table, key, path.into());
    }
}
