//! A base recipe with settings on top.

use std::path::Path;
use std::sync::Arc;

use gradkiln_models::networks;
use toml::{Table, Value};

use super::resolve::resolve;
use super::text::RecipeText;
use super::{Recipe, keys};
use crate::error::require;
use crate::model::pretrained::is_pretrained;
use crate::sources::Source;
use crate::{Error, Result};

const SPACE: &str = "search.space.";

/// Sections whose keys belong to their `name`, with the keys that outlast a change of it.
const NAMED_SECTIONS: [(&str, &[&str]); 4] = [
    ("model", &[]),
    ("optim", &["max_grad_norm", "max_grad_value"]),
    ("schedule", &["warmup", "length"]),
    ("stop", &[]),
];

/// Keys that say one thing in two ways, so that setting the first drops the base's second.
const RIVALS: [(&str, &str); 8] = [
    ("train.epochs", "train.max_steps"),
    ("train.max_steps", "train.epochs"),
    ("train.val_every", "train.val_every_epochs"),
    ("train.val_every_epochs", "train.val_every"),
    ("checkpoint.every", "checkpoint.every_epochs"),
    ("checkpoint.every_epochs", "checkpoint.every"),
    ("train.watch", "train.watch_mode"),
    ("groups.layer_decay", "groups.by"),
];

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

    /// Checks every key and value, and fills in the defaults. No data is read yet.
    pub fn build(&self) -> Result<Recipe> {
        require(!self.fixes("format"), "`format` is the version of a file, and cannot be set")?;
        let base = self.base_text()?;
        let mut table = table_of(&base)?;
        let mut space = take_space(&mut table)
            .map_err(|reason| Error::bad_file(Path::new(&base.name), reason))?;
        let (ranges, settings): (Vec<_>, Vec<_>) =
            self.settings.iter().cloned().partition(|(key, _)| key.starts_with(SPACE));
        space.extend(
            ranges.into_iter().map(|(key, range)| (key[SPACE.len()..].replace('"', ""), range)),
        );
        apply(&mut table, &settings);

        let place_of =
            |key: &str| self.setting(key).is_none().then(|| base.place_of(key)).flatten();
        let sections = resolve(table).map_err(|fault| {
            Error::BadInput(
                place_of(&fault.key).map_or(String::new(), |place| format!("{place}: "))
                    + &fault.message,
            )
        })?;
        Ok(Recipe { base: base.name.clone(), sections, space })
    }

    /// Reads the base now, so that neither later settings nor edits of its file change it.
    pub(crate) fn pin_base(self) -> Result<Self> {
        Ok(Self { pinned: Some(self.base_text()?), ..self })
    }

    fn base_text(&self) -> Result<Arc<RecipeText>> {
        let name = || self.base.clone().map_or_else(|| self.default_base(), Ok);
        self.pinned.clone().map_or_else(|| RecipeText::open(&name()?).map(Arc::new), Ok)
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

/// The settings of `text`, on top of the built-in recipe that its `base` key names.
fn table_of(text: &RecipeText) -> Result<Table> {
    let mut own = text.table.clone();
    if let Some(folder) = &text.folder {
        for key in ["data.source", "data.val", "model.name", "weights.load"] {
            anchor(&mut own, key, folder);
        }
    }
    let Some(base) = own.remove("base") else { return Ok(own) };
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
fn take_space(table: &mut Table) -> Result<Table, String> {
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
        _ => {
            Err("`search` has only the table `space`: give trials, sampler and pruner as flags"
                .into())
        }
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

fn apply(table: &mut Table, settings: &[(String, Value)]) {
    // First goes what the settings outdate, so that their order does not matter.
    for (key, value) in settings {
        RIVALS
            .iter()
            .filter(|rivals| rivals.0 == key)
            .for_each(|rivals| keys::remove(table, rivals.1));
        // A decay asks for groups, and any that the base has will do.
        if key == "optim.weight_decay" && keys::get(table, "groups.by") == Some(&"none".into()) {
            keys::remove(table, "groups.by");
        }
        let renamed =
            NAMED_SECTIONS.iter().find(|(section, _)| key.strip_suffix(".name") == Some(section));
        if let Some((section, lasting)) =
            renamed.filter(|_| keys::get(table, key).is_some_and(|name| name != value))
            && let Some(Value::Table(section)) = table.get_mut(*section)
        {
            // A constant rate has no warm-up, unless that is asked for too.
            section.retain(|key, _| lasting.contains(&key) && value.as_str() != Some("constant"));
        }
    }
    settings.iter().for_each(|(key, value)| keys::set(table, key, value.clone()));
}
