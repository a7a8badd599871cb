use std::sync::Arc;

use clap::Args;
use gradkiln::{Recipe, Registry};

use crate::output::{Result, print, table};

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln recipes mnist > mine.toml")]
pub(crate) struct Recipes {
    /// The recipe to print as TOML, with the defaults that depend on no data
    name: Option<String>,
}

impl Recipes {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        match self.name {
            Some(name) => {
                print(&Recipe::builder().registry(registry.clone()).base(name).build()?.to_toml())
            }
            None => print(&table(&Vec::from_iter(
                Recipe::builtin().map(|(name, purpose)| [name.into(), purpose.into()]),
            ))),
        }
    }
}
