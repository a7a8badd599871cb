//! Tables with one or more target columns.

mod budget;
mod holdout;
mod rows;

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use gradkiln_data::DataKind;
use gradkiln_data::inputs::table::{Layout, Target};
use gradkiln_data::table::{Encoding, Table};
use gradkiln_models::layers::{Columns, TextColumn};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card};
use crate::jobs::{Examples, Head, Inputs, Signature, TrainingData};
use crate::recipe::Source;
use crate::recipe::values::{Epochs, OneOrMore, TypedColumn};
use crate::{Error, Result};
use budget::Cost;
use rows::Rows;

pub(super) const TABLE: InputKind = InputKind {
    name: "table",
    noun: "tables",
    keys: &[
        "data.target",
        "data.ignore",
        "data.columns",
        "data.as",
        "data.decimal_mark",
        "data.task",
        "data.quantiles",
        "data.weight",
        "data.folds",
        "data.split_by",
        "data.order_by",
    ],
    is_bytes: false,
    recognises: |probe| match probe.format {
        DataKind::Table => probe.has_target || !probe.network_reads_bytes,
        DataKind::Bytes => probe.has_target,
        _ => false,
    },
    base_recipe: |_| Ok("table"),
    fit,
    from_card: from_card::<TableInput>,
};

/// Enough rows to place the bins of a number.
const MAX_BINNED_ROWS: usize = 100_000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "table")]
pub(crate) struct TableInput {
    pub(crate) encoding: Encoding,
    /// The column with each row's weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weight: Option<String>,
}

fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let (data, table) = (&request.settings.data, read_training_table(request)?);
    // A group's value never recurs in held-out rows, and a weight is seldom known in advance.
    let ignore = data.ignore.iter().chain(&data.weight).chain(&data.split_by);
    let ignore = Vec::from_iter(ignore.map(String::as_str));
    let targets = Target::find_all(&table, &data.targets(), data.task, &ignore)?;
    let layout = if request.embeds_columns { Layout::Indexed } else { Layout::Dense };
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
    training.notes = [table.notes(), &of_targets, &encoding.describe(), &training.notes].concat();
    training.notes.dedup();

    let budget = Some(cost.budget(folds, request.settings.train.epochs.and_then(Epochs::count)));
    let signature = Signature {
        columns: request.embeds_columns.then_some(columns),
        folds,
        ..Signature::new(vec![encoding.width() as i64], head(&encoding, &data.quantiles()))
    };
    let input = TableInput { encoding, weight: data.weight.clone() };
    let parts = input.parts(table, &training)?;
    Ok((Fitted { reads: json!(input), signature, training, budget }, parts))
}

fn read_training_table(request: &Request) -> Result<Table> {
    let (data, path) = (&request.settings.data, Path::new(&request.data.source));
    let table = match &request.data.columns {
        Some(names) => {
            Table::read_with_names(path, &Vec::from_iter(names.iter().map(String::as_str)))?
        }
        None => Table::read(path, &data.targets())?,
    };
    if data.targets().is_empty() {
        let columns = Vec::from_iter(table.names().iter().take(40).map(String::as_str)).join(", ");
        let reason = format!("name the column to predict with `--target`; it has {columns}");
        return Err(Error::bad_file(path, reason));
    }
    let mut table = with_decimal_mark(table, &request.data);
    for TypedColumn(name, column_type) in data.column_types.iter().flat_map(OneOrMore::as_slice) {
        let column = table.column(name)?;
        if data.targets().iter().any(|target| table.column(target).is_ok_and(|it| it == column)) {
            let reason = format!("`{name}` is a target: say what it is with `--task`, not `--as`");
            return Err(Error::bad_file(path, reason));
        }
        table = table.with_column_type(name, *column_type)?;
    }
    Ok(table)
}

fn with_decimal_mark(table: Table, data: &Inputs) -> Table {
    if let Some(mark) = data.decimal_mark { table.with_decimal_mark(mark) } else { table }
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

impl TableInput {
    pub(crate) fn read_table(&self, data: &Inputs) -> Result<Table> {
        let path = Source::find(&data.source)?.path(data.verbose)?;
        Ok(with_decimal_mark(self.encoding.read(path, data.columns.as_deref())?, data))
    }

    fn parts(&self, table: Table, training: &TrainingData) -> Result<Parts> {
        let (train, val) = training.split(table.rows())?;
        let (folds, table) = (holdout::fold_of_each(training, &train)?, Rc::new(table));
        let examples = |rows, folds| {
            Rows { table: table.clone(), rows }.labelled(
                &self.encoding,
                self.weight.as_deref(),
                folds,
            )
        };
        let val = match (val, &folds) {
            // The report needs only these rows' cells, so training gets the rest of the table's memory.
            (Some(val), _) => {
                let own =
                    Rows { table: Rc::new(table.select(&val)?), rows: (0..val.len()).collect() };
                Some(Examples { origin: Box::new(own), ..examples(val, None)? })
            }
            // Each row is validated by one network, and trains the others.
            (None, Some(folds)) => Some(examples(train.clone(), Some(folds))?),
            (None, None) => None,
        };
        Ok(Parts::new(examples(train, folds.as_deref())?, val))
    }
}

impl Input for TableInput {
    fn describe(&self, size: &str) -> String {
        format!("table rows of {size} inputs")
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        self.parts(self.read_table(&request.data)?, &fitted.training)
    }

    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>> {
        if !matches!(new.source.format(), Ok(DataKind::Table | DataKind::Bytes)) {
            return Ok(None);
        }
        let (table, encoding) = (Rc::new(self.read_table(new.data)?), &self.encoding);
        notes.extend_from_slice(table.notes());
        notes.extend(encoding.surprises(&table)?);
        if !new.is_labelled {
            let rows = Vec::from_iter(0..table.rows());
            let inputs = encoding.inputs(&table, &rows)?;
            return Examples::unlabelled(&inputs, Rows { table, rows }).map(Some);
        }
        let mut rows = encoding.labelled_rows(&table)?;
        let unlabelled = table.rows() - rows.len();
        if unlabelled > 0 {
            let names = self.target_names().join("` or `");
            notes.push(format!("left out {unlabelled} rows that have no `{names}`"));
        }
        let weight = self.weight.as_deref().filter(|name| table.column(name).is_ok());
        match (weight, &self.weight) {
            (Some(name), _) => rows = holdout::rows_with_weight(&table, name, &rows, notes)?,
            (None, Some(name)) => {
                notes.push(format!("all rows count alike, as there is no `{name}`"))
            }
            (None, None) => {}
        }
        Rows { table, rows }.labelled(encoding, weight, None).map(Some)
    }

    fn target_names(&self) -> Vec<&str> {
        self.encoding.target_columns().iter().map(|target| target.name()).collect()
    }

    fn columns(&self) -> Vec<(&str, Range<usize>)> {
        self.encoding.sources()
    }

    fn identifiers(&self) -> &[String] {
        self.encoding.identifiers()
    }

    fn depends_on_network(&self) -> bool {
        true
    }
}
