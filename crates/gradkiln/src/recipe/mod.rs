//! Recipes: everything that decides a run, as TOML.

mod builder;
mod builtin;
mod keys;
mod resolve;
pub(crate) mod sections;
mod text;
pub(crate) mod values;

use std::collections::BTreeMap;

pub use builder::RecipeBuilder;
pub(crate) use resolve::stop_rules;
use sections::Sections;

/// A whole, checked description of a run. Its keys are listed in the manual's `recipes.md`.
#[derive(Clone, Debug)]
pub struct Recipe {
    base: String,
    pub(crate) sections: Sections,
    /// The ranges of `[search.space]`, by recipe key. Training ignores them.
    pub(crate) space: toml::Table,
}

impl Recipe {
    /// Starts a recipe from a base and settings on top of it.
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

    /// Every setting as TOML, with defaults filled in and paths made absolute.
    pub fn to_toml(&self) -> String {
        self.to_table().to_string()
    }

    fn to_table(&self) -> toml::Table {
        toml::Table::try_from(&self.sections)
            .expect("every setting came from TOML, or is a default that TOML can hold")
    }

    /// Every setting by its dotted key.
    pub(crate) fn settings(&self) -> BTreeMap<String, toml::Value> {
        keys::flattened(&self.to_table()).into_iter().collect()
    }
}
