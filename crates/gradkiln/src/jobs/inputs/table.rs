//! Delimited files with a target column.

use std::path::Path;
use std::rc::Rc;

use gradkiln_data::DataKind;
use gradkiln_data::table::{Encoding, Table, Target};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card};
use crate::jobs::{Examples, Inputs, Origin, Signature, TrainingData};
use crate::recipe::Source;
use crate::{Error, Result};

pub(super) const TABLE: InputKind = InputKind {
    name: "table",
    noun: "tables",
    keys: &["data.target", "data.ignore", "data.columns", "data.decimal_mark", "data.task"],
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

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "table")]
pub(crate) struct TableInput {
    pub(crate) encoding: Encoding,
}

fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let (data, path) = (&request.settings.data, Path::new(&request.data.source));
    let table = match &request.data.columns {
        Some(names) => Table::read_with_names(path, &as_strs(names))?,
        None => Table::read(path, data.target.as_deref().as_slice())?,
    };
    let table = with_decimal_mark(table, &request.data);
    let Some(name) = &data.target else {
        let columns = Vec::from_iter(table.names().iter().take(40).map(String::as_str)).join(", ");
        let reason = format!("name the column to predict with `--target`; it has {columns}");
        return Err(Error::bad_file(path, reason));
    };
    let ignore = as_strs(&data.ignore);
    let target = Target::find_ignoring(&table, name, data.task, &ignore)?;
    let split = data.val_fraction().map(|fraction| target.split(fraction, request.settings.seed));
    let mut training = TrainingData::new(table.rows(), target.rows(), split.transpose()?);
    let encoding = Encoding::fit(&table, &target, &training.split(table.rows())?.0, &ignore)?;
    training.notes = [table.notes(), target.notes(), &encoding.describe()].concat();

    let shape = vec![encoding.width() as i64];
    let signature = match encoding.target_scale() {
        Some(scale) => Signature::of_values(shape, scale),
        None => Signature::of_classes(shape, encoding.classes()),
    };
    drop(target);
    let input = TableInput { encoding };
    let parts = input.parts(table, &training)?;
    Ok((Fitted { reads: json!(input), signature, training }, parts))
}

fn as_strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn with_decimal_mark(table: Table, data: &Inputs) -> Table {
    if let Some(mark) = data.decimal_mark { table.with_decimal_mark(mark) } else { table }
}

impl TableInput {
    pub(crate) fn read_table(&self, data: &Inputs) -> Result<Table> {
        let path = Source::find(&data.source)?.path(data.verbose)?;
        Ok(with_decimal_mark(self.encoding.read(path, data.columns.as_deref())?, data))
    }

    fn parts(&self, table: Table, training: &TrainingData) -> Result<Parts> {
        let (train, val) = training.split(table.rows())?;
        let table = Rc::new(table);
        let examples = |rows| self.labelled(Rows { table: table.clone(), rows });
        Ok(Parts::new(examples(train)?, val.map(examples).transpose()?))
    }

    fn labelled(&self, rows: Rows) -> Result<Examples> {
        Ok(Examples::new(self.encoding.dataset(&rows.table, &rows.rows)?, rows))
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
        let rows = encoding.labelled_rows(&table)?;
        let unlabelled = table.rows() - rows.len();
        if unlabelled > 0 {
            notes.push(format!("left out {unlabelled} rows that have no `{}`", encoding.target()));
        }
        self.labelled(Rows { table, rows }).map(Some)
    }

    fn target_name(&self) -> &str {
        self.encoding.target()
    }
}

/// A table, and the row of each example.
struct Rows {
    table: Rc<Table>,
    rows: Vec<usize>,
}

impl Origin for Rows {
    fn name(&self, index: usize) -> String {
        self.table.row_number(self.rows[index]).unwrap_or(index + 1).to_string()
    }

    fn caption(&self, _split: &str, index: usize) -> String {
        format!("row {}", self.name(index))
    }

    fn column(&self, name: &str) -> Result<Vec<&str>> {
        self.table.column(name).map(drop)?;
        self.rows.iter().map(|&row| Ok(self.table.cell(row, name)?)).collect()
    }
}
