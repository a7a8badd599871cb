//! A recipe as someone wrote it.

use std::path::{Path, PathBuf};

use gradkiln_backend::internal::suggest;
use toml::Table;
use toml::de::DeTable;

use super::builtin;
use crate::stored::check_format;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct RecipeText {
    /// The built-in name, or the file's path.
    pub(super) name: String,
    /// The folder of the file, which its relative paths start from.
    pub(super) folder: Option<PathBuf>,
    text: String,
    pub(super) table: Table,
}

impl RecipeText {
    /// A built-in recipe, or else a file.
    pub(super) fn open(name: &str) -> Result<Self> {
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
        if let Some(format) = table.get("format").and_then(toml::Value::as_integer) {
            check_format(path, format.clamp(0, u32::MAX.into()) as u32)?;
        }
        Ok(Self { name: name.into(), folder, text, table })
    }

    /// The built-in recipe that this is, or starts from.
    pub(super) fn builtin_base(&self) -> Option<String> {
        let name =
            if self.folder.is_none() { &self.name } else { self.table.get("base")?.as_str()? };
        Some(name.to_owned())
    }

    /// The file and line that set `key`, if this text does.
    pub(super) fn place_of(&self, key: &str) -> Option<String> {
        let document = DeTable::parse(&self.text).ok()?;
        let (mut table, mut start) = (Some(document.get_ref()), 0);
        for part in key.split('.') {
            let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
            (table, start) = (value.get_ref().as_table(), name.span().start);
        }
        Some(format!("{}, line {}", self.name, self.text[..start].matches('\n').count() + 1))
    }
}

/// TOML is UTF-8, but Windows tools often save UTF-16, and say so by a byte order mark.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units)
            .map_err(|_| Error::bad_file(path, "it is not valid UTF-16: save it as UTF-8"))
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map(String::from).map_err(|error| {
                let line =
                    rest[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
                Error::bad_file(
                    path,
                    format!("line {line} is not UTF-8: a recipe is a TOML file, saved as UTF-8"),
                )
            })
        }
    }
}
