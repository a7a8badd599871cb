//! Tables with one or more target columns.

mod budget;
mod fit;
mod holdout;
mod rows;
mod texts;

use std::ops::Range;
use std::rc::Rc;

use gradkiln_backend::Tensor;
use gradkiln_data::DataKind;
use gradkiln_data::inputs::card::Texts;
use gradkiln_data::table::{Encoding, Table};
use gradkiln_data::text::Tokenizer;
use serde::{Deserialize, Serialize};

use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card};
use crate::Result;
use crate::jobs::{Examples, Inputs, TrainingData};
use crate::recipe::Source;
use rows::Rows;
use texts::Tokenized;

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
        "data.text",
        "data.max_length",
    ],
    is_bytes: false,
    recognises: |probe| match probe.format {
        DataKind::Table => probe.has_target || !probe.network_reads_bytes,
        DataKind::Bytes => probe.has_target,
        _ => false,
    },
    base_recipe: |_| Ok("table"),
    fit: fit::fit,
    from_card: from_card::<TableInput>,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "table")]
pub(crate) struct TableInput {
    pub(crate) encoding: Encoding,
    /// The column with each row's weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weight: Option<String>,
    /// For a pretrained encoder. The encoding then only finds the columns, and encodes the targets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    texts: Option<Texts>,
}

impl TableInput {
    pub(crate) fn read_table(&self, data: &Inputs) -> Result<Table> {
        let path = Source::find(&data.source)?.path(data.verbose)?;
        Ok(with_decimal_mark(self.encoding.read(path, data.columns.as_deref())?, data))
    }

    /// `label` makes examples of the rows and their inputs.
    fn examples(
        &self,
        rows: Rows,
        notes: &mut Vec<String>,
        label: impl FnOnce(Rows, &Tensor) -> Result<Examples>,
    ) -> Result<Examples> {
        let Some(texts) = &self.texts else {
            let inputs = self.encoding.inputs(&rows.table, &rows.rows)?;
            return label(rows, &inputs);
        };
        let tokenized = Tokenized::new(texts.tokenize(&rows.table, &rows.rows, notes)?)?;
        label(rows, &tokenized.keys).map(|examples| tokenized.replace_keys(examples))
    }

    fn parts(
        &self,
        table: Table,
        training: &TrainingData,
        notes: &mut Vec<String>,
    ) -> Result<Parts> {
        let (train, val) = training.split(table.rows())?;
        let (folds, table) = (holdout::fold_of_each(training, &train)?, Rc::new(table));
        let mut examples = |rows, folds: Option<&[usize]>| {
            let label = |rows: Rows, inputs: &_| {
                rows.labelled(inputs, &self.encoding, self.weight.as_deref(), folds)
            };
            self.examples(Rows { table: table.clone(), rows }, notes, label)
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
        match &self.texts {
            Some(texts) => format!("texts of up to {} tokens", texts.max_length),
            None => format!("table rows of {size} inputs"),
        }
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        self.parts(self.read_table(&request.data)?, &fitted.training, &mut Vec::new())
    }

    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>> {
        if !matches!(new.source.format(), Ok(DataKind::Table | DataKind::Bytes)) {
            return Ok(None);
        }
        let (table, encoding) = (Rc::new(self.read_table(new.data)?), &self.encoding);
        notes.extend_from_slice(table.notes());
        notes.extend(encoding.surprises(&table)?);
        if !new.is_labelled {
            let rows = Rows { rows: (0..table.rows()).collect(), table };
            return self
                .examples(rows, notes, |rows, inputs| Examples::unlabelled(inputs, rows))
                .map(Some);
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
        let label = |rows: Rows, inputs: &_| rows.labelled(inputs, encoding, weight, None);
        self.examples(Rows { table, rows }, notes, label).map(Some)
    }

    fn target_names(&self) -> Vec<&str> {
        self.encoding.target_columns().iter().map(|target| target.name()).collect()
    }

    fn columns(&self) -> Vec<(&str, Range<usize>)> {
        if self.texts.is_some() { Vec::new() } else { self.encoding.sources() }
    }

    fn identifiers(&self) -> &[String] {
        self.encoding.identifiers()
    }

    fn tokenizer(&self) -> Option<&Tokenizer> {
        self.texts.as_ref().map(|texts| &texts.tokenizer)
    }

    fn depends_on_network(&self) -> bool {
        true
    }
}

fn with_decimal_mark(table: Table, data: &Inputs) -> Table {
    if let Some(mark) = data.decimal_mark { table.with_decimal_mark(mark) } else { table }
}
