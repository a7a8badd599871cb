//! The JSON files of a run folder. Each starts with its format's version.

pub(crate) mod format_1;

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::Card;
use crate::recipe::sections::Sections;
use crate::{Error, Result};

/// The version of recipes and of the JSON files.
pub(crate) const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

pub(crate) fn to_json(contents: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(Versioned { format: FORMAT, contents }))
}

pub(crate) fn write_json(path: &Path, contents: &impl Serialize) -> Result<()> {
    Ok(write_atomically(path, to_json(contents).as_bytes())?)
}

/// For the files that are alike in every format.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(path, read_versioned(path)?.contents)
}

/// All of a card that a finished model needs.
pub(crate) fn read_card(path: &Path) -> Result<Card> {
    let Versioned { format, mut contents } = read_versioned(path)?;
    if format == 1 {
        format_1::upgrade_card(&mut contents);
    }
    parse(path, contents)
}

/// A card with its split of the data of `recipe`, which is that of the card's run.
pub(crate) fn read_card_with_split(path: &Path, recipe: &Sections) -> Result<Card> {
    let mut card = read_card(path)?;
    if card.training.is_none() {
        card.training = Some(format_1::training_data(&card.signature, recipe)?);
    }
    Ok(card)
}

fn read_versioned(path: &Path) -> Result<Versioned<serde_json::Value>> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let file: Versioned<_> = serde_json::from_slice(&bytes).map_err(damaged(path))?;
    check_format(path, file.format).map(|()| file)
}

fn parse<T: DeserializeOwned>(path: &Path, contents: serde_json::Value) -> Result<T> {
    serde_json::from_value(contents).map_err(damaged(path))
}

fn damaged(path: &Path) -> impl Fn(serde_json::Error) -> Error {
    |error| Error::bad_file(path, format!("it is damaged: {error}"))
}

pub(crate) fn check_format(path: &Path, found: u32) -> Result<()> {
    Ok(gradkiln_backend::Error::check_format(path, found, FORMAT)?)
}
