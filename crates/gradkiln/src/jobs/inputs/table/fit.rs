//! What a run finds out about its table when it begins.

use std::path::Path;

use gradkiln_data::inputs::table::{ColumnType, Layout, Target};
use gradkiln_data::table::{Encoding, Table};
use gradkiln_models::layers::{Columns, TextColumn};
use serde_json::json;

use super::budget::Cost;
use super::texts;
use super::{TableInput, holdout, with_decimal_mark};
use crate::error::require;
use crate::jobs::inputs::{Fitted, Parts, Request};
use crate::jobs::{Head, Signature, TrainingData};
use crate::recipe::values::{Epochs, OneOrMore, TypedColumn};
use crate::{Error, Result};

/// Enough rows to place the bins of a number.
const MAX_BINNED_ROWS: usize = 100_000;

pub(super) fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let (data, table) = (&request.settings.data, read_training_table(request)?);
    // A group's value never recurs in held-out rows, and a weight is seldom known in advance.
    let ignore = data.ignore.iter().chain(&data.weight).chain(&data.split_by);
    let mut ignore = Vec::from_iter(ignore.map(String::as_str));
    let texts = request.text_model.map(|model| texts::fit(model, data)).transpose()?;
    if texts.is_some() {
        let used = data.texts().iter().map(String::as_str).chain(data.targets());
        let used = used.map(|name| table.column(name)).collect::<Result<Vec<_>, _>>()?;
        let others = table.names().iter().enumerate().filter(|(column, _)| !used.contains(column));
        ignore.extend(others.map(|(_, name)| name.as_str()));
    }
    let targets = Target::find_all(&table, &data.targets(), data.task, &ignore)?;
    let layout =
        if request.embeds_columns || texts.is_some() { Layout::Indexed } else { Layout::Dense };
    let fit_on = |training: TrainingData| {
        let (train, _) = training.split(table.rows())?;
        let encoding = Encoding::fit_targets(&table, &targets, &train, &ignore, layout)?;
        let columns = columns(&encoding, &table, &train)?;
        Ok::<_, Error>((training, encoding, columns))
    };
    let split = |folds| holdout::split(&table, targets[0].labelled(), request.settings, folds);
    let (mut training, mut encoding, mut columns) = fit_on(split(data.folds)?)?;

    let cost = Cost::of(targets[0].labelled().rows.len(), &columns);
    let is_split_open = request.embeds_columns && holdout::is_open(data);
    let mut folds = data.folds;
    // Folds fail if nearly all rows are copies of a few.
    if let Some(count) = cost.affordable_folds().filter(|_| is_split_open)
        && let Ok(in_folds) = split(Some(count))
    {
        (folds, (training, encoding, columns)) = (Some(count), fit_on(in_folds)?);
    }
    let of_targets = Vec::from_iter(targets.into_iter().flat_map(|it| it.notes().to_vec()));
    let mut described = encoding.describe();
    let mut budget = cost.budget(folds, request.settings.train.epochs.and_then(Epochs::count));
    let mut shape = vec![encoding.width() as i64];
    if let Some((texts, model)) = texts.as_ref().zip(request.text_model) {
        let rows = Vec::from_iter(0..table.rows());
        (budget, shape) = (texts::budget(rows.len()), vec![2, texts.max_length as i64]);
        let batch_size = request.settings.train.batch_size.or(budget.batch_size).min(rows.len());
        model.check_batch(batch_size * texts::typical_length(texts, &table, &rows)?)?;
        described.truncate(encoding.target_columns().len());
        described.push(format!(
            "the encoder reads `{}`, and no other column",
            texts.columns.join("` and `")
        ));
    }
    let mut notes = [table.notes(), &of_targets, &described, &training.notes].concat();
    let signature = Signature {
        columns: request.embeds_columns.then_some(columns),
        folds,
        ..Signature::new(shape, head(&encoding, &data.quantiles()))
    };
    let input = TableInput { encoding, weight: data.weight.clone(), texts };
    let parts = input.parts(table, &training, &mut notes)?;
    notes.dedup();
    training.notes = notes;
    Ok((Fitted { reads: json!(input), signature, training, budget: Some(budget) }, parts))
}

fn read_training_table(request: &Request) -> Result<Table> {
    let (data, path) = (&request.settings.data, Path::new(&request.data.source));
    let table = match &request.data.columns {
        Some(names) => {
            Table::read_with_names(path, &Vec::from_iter(names.iter().map(String::as_str)))?
        }
        None => Table::read(path, &data.targets())?,
    };
    let columns = Vec::from_iter(table.names().iter().take(40).map(String::as_str)).join(", ");
    let wanted = match request.text_model {
        _ if data.targets().is_empty() => Some("the column to predict with `--target`"),
        Some(_) if data.texts().is_empty() => {
            Some("the column that the encoder reads with `--text`")
        }
        _ => None,
    };
    if let Some(wanted) = wanted {
        return Err(Error::bad_file(path, format!("name {wanted}; it has {columns}")));
    }
    let is_for_encoder = data.text.is_some() || data.max_length.is_some();
    let reason = format!(
        "`--text` and `--max-length` need a pretrained text model, and `{}` is none",
        request.settings.model.name
    );
    require(request.text_model.is_some() || !is_for_encoder, reason)?;
    let mut table = with_decimal_mark(table, &request.data);
    let typed = data
        .column_types
        .iter()
        .flat_map(OneOrMore::as_slice)
        .map(|TypedColumn(name, it)| (name, *it));
    for (name, column_type) in typed.chain(data.texts().iter().map(|name| (name, ColumnType::Text)))
    {
        let column = table.column(name)?;
        if data.targets().iter().any(|target| table.column(target).is_ok_and(|it| it == column)) {
            let reason =
                format!("`{name}` is a target, so it is no input: `--task` says what it is");
            return Err(Error::bad_file(path, reason));
        }
        table = table.with_column_type(name, column_type)?;
    }
    Ok(table)
}

fn head(encoding: &Encoding, quantiles: &[f64]) -> Head {
    let heads = encoding.target_columns().iter().map(|target| match target.scale() {
        Some(scale) => (target.name(), Head::of_values(scale, quantiles)),
        None => (target.name(), Head::of_classes(target.classes())),
    });
    Head::of_targets(heads.collect())
}

fn columns(encoding: &Encoding, table: &Table, train: &[usize]) -> Result<Columns> {
    let slots = encoding.slots();
    // An odd stride keeps clear of rows that alternate.
    let stride = train.len().div_ceil(MAX_BINNED_ROWS) | 1;
    let sample = encoding.inputs(table, &Vec::from_iter(train.iter().copied().step_by(stride)))?;
    let mut columns = Columns::of_numbers(&sample.f_narrow(1, 0, slots.numbers as i64)?)?;
    columns.categories = slots.categories.iter().map(|&count| count as i64).collect();
    let texts = slots.texts.iter().map(|it| TextColumn::new(it.buckets as i64, it.length as i64));
    columns.texts = texts.collect();
    Ok(columns)
}
