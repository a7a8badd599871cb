//! A recipe as data: its keys, its files, and how settings override and compare with each other.

pub(crate) mod builtin;
mod comparison;
mod file;
pub(crate) mod keys;
pub(crate) mod overrides;
pub(crate) mod settings;
mod source;
pub(crate) mod values;

pub(crate) use comparison::{Comparable, LOGGING_KEYS, MACHINE_KEYS, is_among};
pub(crate) use file::RecipeFile;
pub(crate) use settings::Settings;
pub(crate) use source::Source;
