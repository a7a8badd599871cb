//! Which rows of a table validate: some of each class, whole groups, the latest, or each in its fold.

use std::collections::HashMap;

use gradkiln_data::inputs::LabelledRows;
use gradkiln_data::table::Table;
use gradkiln_data::{Split, assign_folds, split_by_group, split_by_order, split_rows};

use crate::error::require;
use crate::jobs::TrainingData;
use crate::recipe::Settings;
use crate::recipe::settings::Data;
use crate::{Error, Result};

/// By default. More would cost time in every epoch, and tell no more.
const MAX_VALIDATION_ROWS: f64 = 100_000.0;

/// Unless most rows have several, more rows than this with equal inputs are no copies.
const MAX_COPIES: usize = 10;

/// Whether the user has said nothing of how to hold out rows.
pub(super) fn is_open(Data { val, folds, split_by, order_by, .. }: &Data) -> bool {
    val.is_none() && folds.is_none() && split_by.is_none() && order_by.is_none()
}

pub(super) fn split(
    table: &Table,
    all: &LabelledRows,
    settings: &Settings,
    folds: Option<usize>,
) -> Result<TrainingData> {
    let (Settings { data, seed, .. }, mut notes) = (settings, Vec::new());
    let labelled = match &data.weight {
        Some(name) => &only(all, &rows_with_weight(table, name, &all.rows, &mut notes)?),
        None => all,
    };
    let rows = &labelled.rows;
    let groups = data.split_by.as_ref().map(|name| table.groups(name, rows)).transpose()?;
    let keys = data.order_by.as_ref().map(|name| table.sort_keys(name, rows)).transpose()?;
    let in_table = |error: gradkiln_data::Error| {
        let names = Vec::from_iter(data.split_by.iter().chain(&data.order_by).map(String::as_str));
        let by =
            if names.is_empty() { "".into() } else { format!("by `{}`, ", names.join("` and `")) };
        Error::bad_file(table.path(), format!("{by}{error}"))
    };
    if let Some(name) = &data.split_by {
        notes.push(format!(
            "each value of `{name}` lies on one side of the split, so it is no input"
        ));
    }

    if let Some(count) = folds {
        let groups = groups.unwrap_or_else(|| groups_of_duplicates(labelled));
        let folds = assign_folds(&groups, &labelled.labels, count, *seed).map_err(in_table)?;
        let rows_of =
            |fold| rows.iter().zip(&folds).filter(move |it| *it.1 == fold).map(|it| *it.0);
        let folds = (0..count).map(|fold| rows_of(fold).collect()).collect();
        notes.push(format!(
            "{count} networks each validate on one fold of the rows and train on the others; `--val 0.1` trains one"
        ));
        return Ok(TrainingData { folds, notes, ..TrainingData::new(table.rows(), rows, None) });
    }

    let most = if data.val.is_none() { MAX_VALIDATION_ROWS / rows.len() as f64 } else { 1.0 };
    let of_rows = |mut split: Split| {
        split.train.iter_mut().chain(&mut split.val).for_each(|index| *index = rows[*index]);
        split
    };
    let split = data.val_fraction().map(|fraction| fraction.min(most)).map(|fraction| {
        match (keys, groups) {
            (Some(keys), Some(groups)) => {
                split_by_order(&latest_of_group(&keys, &groups), fraction).map(of_rows)
            }
            (Some(keys), None) => split_by_order(&keys, fraction).map(of_rows),
            (None, Some(groups)) => split_by_group(&groups, fraction, *seed).map(of_rows),
            (None, None) => split_rows(labelled, fraction, *seed),
        }
    });
    let split = split.transpose().map_err(in_table)?;
    Ok(TrainingData { notes, ..TrainingData::new(table.rows(), rows, split) })
}

/// Those of `rows` that count at all.
pub(super) fn rows_with_weight(
    table: &Table,
    name: &str,
    rows: &[usize],
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let weighted = rows.iter().zip(table.weights(name, rows)?);
    let kept = Vec::from_iter(weighted.filter(|(_, weight)| *weight > 0.0).map(|(&row, _)| row));
    match rows.len() - kept.len() {
        0 => {}
        _ if kept.is_empty() => {
            return Err(Error::bad_file(table.path(), format!("every weight in `{name}` is 0")));
        }
        count => notes.push(format!("left out {count} rows whose `{name}` is 0")),
    }
    Ok(kept)
}

/// The fold of each of the training `rows`, if the run has folds.
pub(super) fn fold_of_each(training: &TrainingData, rows: &[usize]) -> Result<Option<Vec<usize>>> {
    if training.folds.is_empty() {
        return Ok(None);
    }
    let mut fold_of = vec![None; training.examples];
    for (fold, members) in training.folds.iter().enumerate() {
        members.below(training.examples)?.into_iter().for_each(|row| fold_of[row] = Some(fold));
    }
    let folds: Option<Vec<_>> = rows.iter().map(|&row| fold_of[row]).collect();
    require(folds.is_some(), "the card's folds do not cover the training data")?;
    Ok(folds)
}

fn only(all: &LabelledRows, rows: &[usize]) -> LabelledRows {
    fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
        let mut is_kept = is_kept.iter();
        items.retain(|_| is_kept.next() == Some(&true));
    }
    let is_kept = Vec::from_iter(all.rows.iter().map(|row| rows.binary_search(row).is_ok()));
    let mut kept = all.clone();
    retain(&mut kept.rows, &is_kept);
    retain(&mut kept.labels, &is_kept);
    kept.duplicate_keys.iter_mut().for_each(|keys| retain(keys, &is_kept));
    kept
}

/// Inputs that recur far more often than others are a common case, which every network has to learn.
fn groups_of_duplicates(LabelledRows { rows, duplicate_keys, .. }: &LabelledRows) -> Vec<usize> {
    let Some(keys) = duplicate_keys else { return (0..rows.len()).collect() };
    let mut groups = HashMap::new();
    for (index, key) in keys.iter().enumerate() {
        groups.entry(key).or_insert((index, 0)).1 += 1;
    }
    let most = (3 * keys.len() / groups.len()).max(MAX_COPIES);
    let group = |(index, key)| match groups[key] {
        (first, size) if size <= most => first,
        _ => index,
    };
    keys.iter().enumerate().map(group).collect()
}

/// Each row gets the last key of its group, so that a group is never cut.
fn latest_of_group(keys: &[f64], groups: &[usize]) -> Vec<f64> {
    let mut latest = HashMap::new();
    for (&key, group) in keys.iter().zip(groups) {
        latest.entry(group).and_modify(|so_far| *so_far = key.max(*so_far)).or_insert(key);
    }
    groups.iter().map(|group| latest[group]).collect()
}
