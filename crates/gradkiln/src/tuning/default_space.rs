//! What a search varies if its recipe does not say.

use toml::{Table, Value};

use crate::Recipe;
use crate::job::Card;

const OF_NETWORKS: &str = include_str!("../../recipes/spaces.toml");

/// The ranges, and the recipe's own value of each key. Each range is widened to hold that value.
pub(super) fn default_space(recipe: &Recipe, card: &Card) -> (Table, Table) {
    let (settings, mut own) = (&recipe.settings, recipe.settings.flattened());
    // The card has the sizes that follow the data.
    let options = card.entries.get("options").and_then(|it| it.as_object()).into_iter().flatten();
    own.extend(
        options.filter_map(|(key, value)| {
            Some((format!("model.{key}"), Value::try_from(value).ok()?))
        }),
    );

    let spaces: Table = OF_NETWORKS.parse().expect("the default spaces are valid TOML");
    let of_network = spaces
        .into_iter()
        .find(|(family, _)| card.has("model") && settings.model.name.starts_with(family.as_str()));
    let mut space =
        of_network.and_then(|(_, space)| space.try_into::<Table>().ok()).unwrap_or_default();
    let around = |value: f64| toml::toml! { low = (value / 10.0) high = (value * 10.0) log = true };
    space.insert("optim.lr".into(), around(settings.optim.lr.unwrap_or_default()).into());
    // In `plain` it is only the optimizer's default, which is too small to matter.
    if let Some(decay) = settings
        .optim
        .weight_decay
        .filter(|&decay| decay > 0.0 && recipe.builtin_base.as_deref() != Some("plain"))
    {
        space.insert("optim.weight_decay".into(), around(decay).into());
    }
    space.insert("groups.layer_decay".into(), toml::toml! { low = 0.5 high = 1.0 }.into());
    space.insert("lora.rank".into(), toml::toml! { choices = [4, 8, 16, 32] }.into());

    // The recipe may have no layer decay, and a user's network a name like ours with other options.
    space.retain(|key, _| own.contains_key(key));
    let first = space.iter_mut().map(|(key, range)| {
        widen(range, &own[key]);
        (key.clone(), own[key].clone())
    });
    let first = first.collect();
    (space, first)
}

fn widen(range: &mut Value, value: &Value) {
    let number = |value: &Value| value.as_float().or(value.as_integer().map(|whole| whole as f64));
    for (key, part) in range.as_table_mut().into_iter().flatten() {
        match (key.as_str(), part) {
            ("choices", Value::Array(choices)) if !choices.contains(value) => {
                choices.push(value.clone())
            }
            ("low", low) if number(value) < number(low) => low.clone_from(value),
            ("high", high) if number(value) > number(high) => high.clone_from(value),
            _ => {}
        }
    }
}
