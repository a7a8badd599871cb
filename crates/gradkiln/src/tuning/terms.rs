//! What a study's trials have in common. It is kept in the study, and every worker is held to it.

use std::hash::{BuildHasher, RandomState};

use gradkiln_search::Study;
use serde::{Deserialize, Serialize};

use super::space::Space;
use crate::error::require;
use crate::recipe::{Binding, OF_THE_RECORD};
use crate::sources::Prepared;
use crate::{Error, Recipe, Result};

/// The study's attribute.
const KEY: &str = "gradkiln:search";

#[derive(Serialize, Deserialize)]
struct Stored {
    /// Tells this study from another of its name.
    id: String,
    settings: Binding,
}

pub(super) struct Terms {
    settings: Binding,
    defaults: Binding,
}

impl Terms {
    pub(super) fn of(recipe: &Recipe, space: &Space, data: &Prepared) -> Self {
        let mut settings = recipe.binding(&OF_THE_RECORD);
        for (_, value) in settings.0.iter_mut().filter(|(key, _)| space.contains(key)) {
            *value = "searched".into();
        }
        let loaders =
            [("the training data", Some(&data.train)), ("the validation data", data.val.as_ref())];
        for (name, loader) in loaders {
            settings.0.extend(loader.map(|loader| (name.into(), loader.identity().into())));
        }
        settings.0.extend(
            recipe
                .first_weights()
                .map(|checksum| ("the checksum of the first weights".into(), checksum.into())),
        );
        Self { settings, defaults: recipe.defaults().binding(&[]) }
    }

    /// It leaves out what has its default, so that a later release's new keys do not change it.
    pub(super) fn digest(&self, study: &str) -> u32 {
        let chosen =
            self.settings.0.iter().filter(|(key, value)| self.defaults.0.get(*key) != Some(value));
        crc32c::crc32c(serde_json::json!([study, Vec::from_iter(chosen)]).to_string().as_bytes())
    }

    /// Stores these terms in a new study, and refuses one that has others. Returns the study's id.
    pub(super) fn agree_with(&self, study: &Study) -> Result<String> {
        let id = format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now()));
        let ours = serde_json::json!(Stored { id, settings: self.settings.clone() });
        let name = study.name();
        let Stored { id, mut settings } =
            serde_json::from_value(study.set_attr_if_absent(KEY, ours)?).map_err(|error| {
                Error::BadInput(format!("`{KEY}` of the study `{name}` is damaged: {error}"))
            })?;

        // A key that is newer than the study had its default there.
        for (key, default) in
            self.defaults.0.iter().filter(|(key, _)| self.settings.0.contains_key(*key))
        {
            settings.0.entry(key.clone()).or_insert_with(|| default.clone());
        }
        let changes = settings.changes_to(&self.settings);
        let advice = "Choose another `--out`, and with `--storage` another `--study` too.";
        require(
            changes.is_empty(),
            format!(
                "the study `{name}` has other settings, so its trials cannot be compared with these:{changes}\n{advice}"
            ),
        )?;
        Ok(id)
    }
}
