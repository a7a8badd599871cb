//! The rules by name, for configuration files.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::*;
use crate::{AnyRule, Error, Result};

struct Entry {
    name: &'static str,
    options: serde_json::Result<Value>,
    build: Box<dyn Fn(Value) -> serde_json::Result<AnyRule>>,
}

fn catalogue() -> Vec<Entry> {
    let sgdw = || Sgd::default().momentum(0.9).nesterov(true).decoupled_weight_decay(true);
    vec![
        plain("sgd", Sgd::default()),
        plain("adam", Adam::default()),
        plain("adamw", AdamW::default()),
        plain("adamax", Adamax::default()),
        plain("nadam", NAdam::default()),
        plain("nadamw", NAdamW::default()),
        plain("radam", RAdam::default()),
        plain("rmsprop", RmsProp::default()),
        plain("adagrad", Adagrad::default()),
        plain("adadelta", Adadelta::default()),
        plain("asgd", Asgd::default()),
        plain("rprop", Rprop::default()),
        plain("adafactor", Adafactor::default()),
        plain("lbfgs", Lbfgs::default()),
        plain("lion", Lion::default()),
        plain("lamb", Lamb::default()),
        plain("lars", Lars::default()),
        plain("adabelief", AdaBelief::default()),
        plain("adan", Adan::default()),
        plain("muon", Muon::default()),
        entry("cadamw", AdamW::default(), Cautious),
        entry("cnadamw", NAdamW::default(), Cautious),
        entry("clion", Lion::default(), Cautious),
        entry("csgdw", sgdw(), Cautious),
        entry("cadan", Adan::default(), CautiousAdan),
        plain("clamb", Lamb::default().caution(true)),
    ]
}

fn plain<T: Serialize + DeserializeOwned + Into<AnyRule> + 'static>(
    name: &'static str,
    defaults: T,
) -> Entry {
    entry(name, defaults, |rule| rule)
}

fn entry<T: Serialize + DeserializeOwned + 'static, R: Into<AnyRule> + 'static>(
    name: &'static str,
    defaults: T,
    wrap: fn(T) -> R,
) -> Entry {
    let build = move |options| Ok(wrap(serde_json::from_value(options)?).into());
    Entry { name, options: serde_json::to_value(defaults), build: Box::new(build) }
}

fn find(name: &str) -> Result<Entry> {
    catalogue()
        .into_iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| Error::UnknownRule(name.into()))
}

/// The names that [`by_name`] knows. They are PyTorch's and timm's, in lower case.
pub fn names() -> Vec<&'static str> {
    catalogue().iter().map(|entry| entry.name).collect()
}

/// Every option of the rule `name`, with its default.
pub fn default_options(name: &str) -> Result<Map<String, Value>> {
    find(name)?.options.and_then(serde_json::from_value).map_err(|error| bad_options(name, error))
}

/// The rule `name`, with `options` in place of its defaults.
pub fn by_name(name: &str, options: &Map<String, Value>) -> Result<AnyRule> {
    let build = find(name)?.build;
    let mut all = default_options(name)?;
    let mut rule = build(Value::Object(all.clone())).map_err(|error| bad_options(name, error))?;
    // One at a time, so that an error can name its option.
    for (key, value) in options {
        all.insert(key.clone(), value.clone());
        rule = build(Value::Object(all.clone()))
            .map_err(|error| bad_options(name, format!("`{key}`: {error}")))?;
    }
    rule.check().map(|()| rule)
}

fn bad_options(rule: &str, reason: impl ToString) -> Error {
    Error::Options { rule: rule.into(), reason: reason.to_string() }
}
