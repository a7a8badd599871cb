//! The keys that a search varies, and their ranges.

use gradkiln_search::{self as search, Distribution, Trial, float, int};
use serde::Deserialize;
use toml::{Table, Value};

use super::default_space::default_space;
use crate::error::require;
use crate::job::Card;
use crate::{Error, Recipe, RecipeBuilder, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `low` and `high`, or with `choices`")]
struct Range {
    low: Option<Value>,
    high: Option<Value>,
    step: Option<Value>,
    #[serde(default)]
    log: bool,
    choices: Option<Vec<Value>>,
}

pub(super) struct Space {
    /// As they were written.
    pub(super) ranges: Table,
    /// For a default space, the value of each key in the recipe itself.
    pub(super) first: Table,
    /// In the order of drawing: names first, as they decide which other keys exist.
    keys: Vec<(String, Distribution)>,
}

impl Space {
    /// The recipe's own space, or else its study's, or else its model's, without the keys that
    /// `builder` sets.
    pub(super) fn of(
        builder: &RecipeBuilder,
        recipe: &Recipe,
        of_study: Option<&Table>,
        card: &Card,
    ) -> Result<Self> {
        let given =
            [Some(&recipe.space), of_study].into_iter().flatten().find(|space| !space.is_empty());
        let (table, mut first) =
            given.map_or_else(|| default_space(recipe, card), |it| (it.clone(), Table::new()));
        first.retain(|key, _| !builder.sets(key));
        let mut free = Vec::from_iter(table.into_iter().filter(|(key, _)| !builder.sets(key)));
        require(
            !free.is_empty(),
            "there is nothing to search, as the flags fix every key of the space",
        )?;
        free.sort_by_key(|(key, _)| (!key.ends_with(".name"), key == "model.d_model"));

        let mut space = Self { ranges: free.iter().cloned().collect(), first, keys: Vec::new() };
        for (key, range) in free {
            let takes_fractions = |whole: i64| {
                let recipes = space.recipes_with(builder, &key, whole.into());
                recipes.iter().flatten().any(|recipe| {
                    recipe.settings.flattened().get(&key).is_some_and(Value::is_float)
                })
            };
            let range = distribution(&key, range, takes_fractions)?;
            space.keys.push((key, range));
        }
        space.check_keys(builder)?;
        space.fit_heads_to_width(recipe);
        Ok(space)
    }

    fn contains(&self, key: &str) -> bool {
        self.keys.iter().any(|range| range.0 == key)
    }

    pub(super) fn describe(&self) -> String {
        Vec::from_iter(self.keys.iter().map(|(key, range)| format!("  {key}: {range}"))).join("\n")
    }

    /// Gives a trial its parameters.
    pub(super) fn draw(&self, mut builder: RecipeBuilder, trial: &mut Trial) -> Result<()> {
        for (key, range) in &self.keys {
            let mut range = range.clone();
            if self.depends_on_a_name(key)
                && builder.clone().set(key, first_value(&range)).build().is_err()
            {
                continue;
            }
            if let (Distribution::Int(widths), "model.d_model") = (&range, key.as_str()) {
                let heads = builder
                    .build()?
                    .settings
                    .flattened()
                    .get("model.nhead")
                    .and_then(Value::as_integer)
                    .unwrap_or(1)
                    .max(1);
                range = int((widths.low + heads - 1) / heads * heads..=widths.high / heads * heads)
                    .step(heads)
                    .into();
            }
            builder = builder.set(key, to_toml(trial.suggest(key, &range)?));
        }
        Ok(())
    }

    fn depends_on_a_name(&self, key: &str) -> bool {
        key.split_once('.').is_some_and(|(section, rest)| {
            rest != "name" && self.contains(&format!("{section}.name"))
        })
    }

    /// A misspelt key would otherwise fail every trial, or never be drawn.
    fn check_keys(&self, builder: &RecipeBuilder) -> Result<()> {
        for (key, range) in &self.keys {
            let outcomes = self.recipes_with(builder, key, first_value(range)).into_iter();
            (outcomes.reduce(Result::or).transpose())
                .map_err(|error| Error::BadInput(format!("in `search.space`: {error}")))?;
        }
        Ok(())
    }

    /// The recipes with `key` at `value`: one for each name that its section may have.
    fn recipes_with(
        &self,
        builder: &RecipeBuilder,
        key: &str,
        value: Value,
    ) -> Vec<Result<Recipe>> {
        let name_key = format!("{}.name", key.split('.').next().unwrap_or(key));
        let builder = builder.clone().set(key, value);
        match self.keys.iter().find(|range| range.0 == name_key && range.0 != key) {
            Some((_, Distribution::Choice(names))) => {
                let named = |name| builder.clone().set(&name_key, to_toml(name)).build();
                names.iter().cloned().map(named).collect()
            }
            _ => vec![builder.build()],
        }
    }

    /// Attention needs a width that its number of heads divides.
    fn fit_heads_to_width(&mut self, recipe: &Recipe) {
        let width = recipe
            .settings
            .flattened()
            .get("model.d_model")
            .and_then(Value::as_integer)
            .filter(|_| !self.contains("model.d_model"));
        if let (Some(width), Some((_, Distribution::Choice(heads)))) =
            (width, self.keys.iter_mut().find(|range| range.0 == "model.nhead"))
        {
            let divides = |heads: &search::Value| matches!(heads, search::Value::Int(heads @ 1..) if width % heads == 0);
            if heads.iter().any(divides) {
                heads.retain(divides);
            }
        }
    }
}

fn distribution(
    key: &str,
    range: Value,
    takes_fractions: impl Fn(i64) -> bool,
) -> Result<Distribution> {
    let refuse = |reason: &str| Error::BadInput(format!("`{key}` in `search.space`: {reason}"));
    let range: Range =
        range.try_into().map_err(|error: toml::de::Error| refuse(error.message()))?;
    let number = |value: &Value| {
        value
            .as_float()
            .or(value.as_integer().map(|whole| whole as f64))
            .ok_or_else(|| refuse("its bounds and step must be numbers"))
    };
    // `low = 0, high = 1` means all between, for a key that takes fractions. A warm-up
    // does so only below 1.
    let is_whole = |low, high| !takes_fractions(low) || (key == "schedule.warmup" && high > 1);

    let distribution = match (range.low, range.high, range.choices) {
        (None, None, Some(choices)) if range.step.is_none() && !range.log => {
            Distribution::Choice(choices.into_iter().map(from_toml).collect())
        }
        (Some(Value::Integer(low)), Some(Value::Integer(high)), None) if is_whole(low, high) => {
            let step = range
                .step
                .map_or(Some(1), |step| step.as_integer())
                .ok_or_else(|| refuse("whole bounds need a whole step"))?;
            let whole = int(low..=high).step(step);
            if range.log { whole.log() } else { whole }.into()
        }
        (Some(low), Some(high), None) => {
            let mut real = float(number(&low)?..=number(&high)?);
            (real.step, real.log) = (range.step.as_ref().map(number).transpose()?, range.log);
            real.into()
        }
        _ => {
            return Err(refuse(
                "give `low` and `high`, with `log` or `step` if wanted, or else just `choices`",
            ));
        }
    };
    distribution.check(key)?;
    Ok(distribution)
}

fn first_value(range: &Distribution) -> Value {
    match range {
        Distribution::Int(range) => range.low.into(),
        Distribution::Float(range) => range.low.into(),
        Distribution::Choice(choices) => choices.first().cloned().map_or("".into(), to_toml),
        _ => "".into(),
    }
}

/// A study has no lists, so one is kept as its text.
pub(super) fn from_toml(value: Value) -> search::Value {
    match value {
        Value::Boolean(flag) => flag.into(),
        Value::Integer(whole) => whole.into(),
        Value::Float(real) => real.into(),
        Value::String(text) => search::Value::Text(text),
        list => search::Value::Text(list.to_string()),
    }
}

pub(super) fn to_toml(value: search::Value) -> Value {
    match value {
        search::Value::Bool(flag) => flag.into(),
        search::Value::Int(whole) => whole.into(),
        search::Value::Float(real) => real.into(),
        search::Value::Text(text) => {
            text.parse().ok().filter(Value::is_array).unwrap_or(Value::String(text))
        }
        other => other.to_string().into(),
    }
}
