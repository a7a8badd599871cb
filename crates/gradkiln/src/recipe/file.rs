//! A recipe as it is written: built in, or in a TOML file.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::suggest;
use toml::de::DeTable;
use toml::{Table, Value};

use super::{Source, builtin, keys, overrides};
use crate::files::check_format;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct RecipeFile {
    /// The built-in name, or the file's path.
    pub(crate) name: String,
    /// The folder of the file, which its relative paths start from.
    folder: Option<PathBuf>,
    text: String,
    table: Table,
}

impl RecipeFile {
    /// A built-in recipe, or else a file.
    pub(crate) fn open(name: &str) -> Result<Self> {
        let path = Path::new(name);
        let (text, folder) = match builtin::text_of(name) {
            Some(text) => (text.to_owned(), None),
            None if path.is_file()
                || path.extension().is_some_and(|extension| extension == "toml") =>
            {
                (read_text(path)?, path.parent().map(Path::to_owned))
            }
            None if path.is_dir() => {
                return Err(Error::bad_file(
                    path,
                    "this is a folder, not a recipe: give data with `--data`, and a run's recipe as its `config.toml`",
                ));
            }
            None => {
                let advice = suggest(name, builtin::ALL.iter().map(|recipe| recipe.0));
                return Err(Error::BadInput(format!(
                    "`{name}` is neither a file nor a built-in recipe; {advice}"
                )));
            }
        };
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            Error::bad_file(path, error.to_string().trim_end())
        })?;
        if table.is_empty() {
            return Err(Error::bad_file(path, "this recipe is empty"));
        }
        if let Some(format) = table.get("format").and_then(Value::as_integer) {
            check_format(path, format.clamp(0, u32::MAX.into()) as u32)?;
        }
        Ok(Self { name: name.into(), folder, text, table })
    }

    /// The built-in recipe that this is, or starts from.
    pub(crate) fn builtin_base(&self) -> Option<String> {
        let name =
            if self.folder.is_none() { &self.name } else { self.table.get("base")?.as_str()? };
        Some(name.to_owned())
    }

    /// What a file sets itself. The values of a built-in recipe may change with a release, so they
    /// never count as given by the user. A name among the `networks` is no path.
    pub(crate) fn own_settings(&self, networks: &[&str]) -> Table {
        let Some(folder) = &self.folder else { return Table::new() };
        let mut own = self.table.clone();
        own.retain(|key, _| key != "base" && key != "search");
        // A relative path starts from the file's folder if it exists there.
        for key in ["data.source", "data.val", "data.test", "model.name", "weights.load"] {
            let Some(text) = keys::get(&own, key).and_then(Value::as_str) else { continue };
            let is_name = match key {
                "model.name" => networks.contains(&text),
                _ => Source::is_name(text) || matches!(text, "test" | "none"),
            };
            let path = folder.join(text);
            if let Some(beside) = path.to_str().filter(|_| !is_name && path.exists()) {
                keys::set(&mut own, key, beside.into());
            }
        }
        own
    }

    /// Its settings, on top of the built-in recipe that its `base` key names.
    pub(crate) fn all_settings(&self, networks: &[&str]) -> Result<Table> {
        let own =
            if self.folder.is_some() { self.own_settings(networks) } else { self.table.clone() };
        let Some(base) = self.table.get("base") else { return Ok(own) };
        let Some(name) = base.as_str().filter(|name| builtin::text_of(name).is_some()) else {
            let names = builtin::ALL.iter().map(|recipe| recipe.0);
            let advice = suggest(base.as_str().unwrap_or_default(), names);
            let reason = format!("`base` must be a built-in recipe, not {base}; {advice}");
            return Err(Error::bad_file(Path::new(&self.name), reason));
        };
        let mut table = Self::open(name)?.all_settings(networks)?;
        overrides::apply(&mut table, &keys::flattened(&own));
        Ok(table)
    }

    /// `[search.space]`, whose keys may be quoted whole or written as nested tables.
    pub(crate) fn search_space(&self) -> Result<Table> {
        let Some(search) = self.table.get("search") else { return Ok(Table::new()) };
        match search.as_table().map(|search| (search.len(), search.get("space"))) {
            Some((1, Some(Value::Table(space)))) => Ok(ranges("", space).into_iter().collect()),
            _ => Err(Error::bad_file(
                Path::new(&self.name),
                "`search` has only the table `space`: give trials, sampler and pruner as flags",
            )),
        }
    }

    /// The file and line that set `key`, if this text does.
    pub(crate) fn position_of(&self, key: &str) -> Option<String> {
        let document = DeTable::parse(&self.text).ok()?;
        let (mut table, mut start) = (Some(document.get_ref()), 0);
        for part in key.split('.') {
            let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
            (table, start) = (value.get_ref().as_table(), name.span().start);
        }
        Some(format!("{}, line {}", self.name, self.text[..start].matches('\n').count() + 1))
    }
}

fn ranges(prefix: &str, table: &Table) -> Vec<(String, Value)> {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) if inner.values().all(Value::is_table) => {
            ranges(&format!("{prefix}{key}."), inner)
        }
        range => vec![(format!("{prefix}{key}"), range.clone())],
    };
    table.iter().flat_map(entry).collect()
}

/// UTF-8, or the encoding that a byte order mark names, as Windows tools write one.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.chars().take_while(|&c| c != '\u{fffd}').filter(|&c| c == '\n').count() + 1;
        let reason = format!("line {line} is not UTF-8: a recipe is a TOML file, saved as UTF-8");
        return Err(Error::bad_file(path, reason));
    }
    Ok(text.into_owned())
}
