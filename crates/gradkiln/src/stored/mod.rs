//! Opening a card of any format.

pub(crate) mod format_1;

use std::path::Path;

use crate::Result;
use crate::files::{Versioned, damaged, read_versioned};
use crate::job::Card;
use crate::recipe::Settings;

/// All of a card that a finished model needs.
pub(crate) fn read_card(path: &Path) -> Result<Card> {
    read_with_format(path).map(|(card, _)| card)
}

/// A card with its split of the data of `settings`, which are those of the card's run.
pub(crate) fn read_card_with_split(path: &Path, settings: &Settings) -> Result<Card> {
    let (mut card, format) = read_with_format(path)?;
    if format == 1 {
        card.set("training", format_1::training_data(&card, settings)?);
    }
    Ok(card)
}

fn read_with_format(path: &Path) -> Result<(Card, u32)> {
    let Versioned { format, contents } = read_versioned(path)?;
    let entries = serde_json::from_value(contents).map_err(damaged(path))?;
    let mut card = Card { entries, path: Some(path.into()) };
    if format == 1 {
        format_1::upgrade_card(&mut card)?;
    }
    card.get::<String>("job")?;
    Ok((card, format))
}
