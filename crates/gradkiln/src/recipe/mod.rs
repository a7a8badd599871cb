//! Recipes: everything that decides a run, as TOML.

mod binding;
mod builder;
mod builtin;
mod keys;
mod overrides;
mod resolve;
pub(crate) mod sections;
mod text;
pub(crate) mod values;

use std::collections::BTreeMap;

pub(crate) use binding::{Binding, OF_THE_MACHINE, OF_THE_RECORD, is_among};
pub use builder::RecipeBuilder;
pub(crate) use resolve::stop_rules;
use sections::Sections;

/// A whole, checked description of a run. Its keys are listed in the manual's `recipes.md`.
#[derive(Clone, Debug)]
pub struct Recipe {
    base: String,
    /// The built-in recipe at the bottom of it, if there is one.
    pub(crate) builtin_base: Option<String>,
    /// What it was built from, which tells the settings that were named from those that were not.
    pub(crate) builder: RecipeBuilder,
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

    /// Every setting as TOML, with paths made absolute, and with the defaults that depend on no data.
    pub fn to_toml(&self) -> String {
        let mut table = self.to_table();
        if !self.space.is_empty() {
            keys::set(&mut table, "search.space", self.space.clone().into());
        }
        table.to_string()
    }

    /// The recipe of a run's folder.
    pub(crate) fn of_run(folder: &std::path::Path) -> crate::Result<Self> {
        Self::builder().base(folder.join(crate::run::folder::CONFIG).to_string_lossy()).build()
    }

    fn to_table(&self) -> toml::Table {
        toml::Table::try_from(&self.sections)
            .expect("every setting came from TOML, or is a default that TOML can hold")
    }

    /// Every setting by its dotted key.
    pub(crate) fn settings(&self) -> BTreeMap<String, toml::Value> {
        keys::flattened(&self.to_table()).into_iter().filter(|(key, _)| key != "format").collect()
    }

    /// Each key's plain default, and those of the options of this recipe's model and rules.
    pub(crate) fn defaults(&self) -> Self {
        let mut sections = resolve::defaults_for(&self.sections).unwrap_or_default();
        let Sections { model, optim, schedule, stop, .. } = &mut sections;
        for options in
            [&mut model.options, &mut optim.options, &mut schedule.options, &mut stop.options]
        {
            options.retain(|_, value| !value.is_null());
        }
        Self { sections, space: toml::Table::new(), ..self.clone() }
    }
}
