//! Dotted keys: setting them in a table, and telling the known ones from typos.

use gradkiln_backend::internal::closest;
use toml::{Table, Value};

/// Every value that is no table, by its dotted key.
pub(crate) fn flattened(table: &Table) -> Vec<(String, Value)> {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => flattened(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        _ => vec![(key.clone(), value.clone())],
    };
    table.iter().flat_map(entry).collect()
}

pub(crate) fn get<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    match key.split_once('.') {
        Some((section, rest)) => get(table.get(section)?.as_table()?, rest),
        None => table.get(key),
    }
}

pub(crate) fn set(table: &mut Table, key: &str, value: Value) {
    let Some((section, rest)) = key.split_once('.') else {
        table.insert(key.into(), value);
        return;
    };
    // A section that is no table is refused when the recipe is read.
    if let Value::Table(section) = table.entry(section).or_insert(Table::new().into()) {
        set(section, rest, value);
    }
}

pub(crate) fn remove(table: &mut Table, key: &str) {
    if let Some((section, rest)) = key.split_once('.')
        && let Some(Value::Table(section)) = table.get_mut(section)
    {
        section.remove(rest);
    }
}

/// Advice for a key that is not among the `known`: the closest, or else those of its section.
pub(crate) fn advice(key: &str, known: &[String]) -> String {
    let key = key.to_lowercase().replace('-', "_").replace("learning_rate", "lr");
    let (section, name) = parts(&key);
    let mut sections: Vec<_> =
        known.iter().map(|known| parts(known).0).filter(|section| !section.is_empty()).collect();
    sections.dedup();

    // A typo in the name, in the section, or in where the name belongs.
    let meant_section = closest(section, sections.iter().copied()).unwrap_or(section);
    let neighbours: Vec<_> = known.iter().filter(|known| parts(known).0 == meant_section).collect();
    let among = |keys: &[&String]| {
        let meant = closest(name, keys.iter().map(|key| parts(key).1))?;
        keys.iter().find(|key| parts(key).1 == meant).map(|key| format!("did you mean `{key}`?"))
    };
    if let Some(advice) = among(&neighbours).or_else(|| among(&Vec::from_iter(known))) {
        advice
    } else if neighbours.is_empty() || section.is_empty() {
        format!("the sections are {}", sections.join(", "))
    } else {
        let names = Vec::from_iter(neighbours.iter().map(|key| parts(key).1));
        format!("`{meant_section}` has {}", names.join(", "))
    }
}

fn parts(key: &str) -> (&str, &str) {
    key.split_once('.').unwrap_or(("", key))
}
