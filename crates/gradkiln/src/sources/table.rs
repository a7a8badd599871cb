//! Delimited files with a target column.

use std::path::Path;
use std::rc::Rc;

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::Arrays;
use gradkiln_data::table::{Encoding, Table, Target};

use super::{Examples, Fitted, Inputs, Origin, Parts};
use crate::model::{Reads, Signature, TrainingData};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

fn with_mark(table: Table, inputs: &Inputs) -> Table {
    if let Some(mark) = inputs.decimal_mark { table.with_decimal_mark(mark) } else { table }
}

/// Reads a table for an encoding that exists.
pub(crate) fn read_later(path: &Path, inputs: &Inputs, encoding: &Encoding) -> Result<Table> {
    Ok(with_mark(encoding.read(path, inputs.columns.as_deref())?, inputs))
}

pub(super) fn parts(inputs: &Inputs, recipe: &Sections, earlier: Option<Fitted>) -> Result<Parts> {
    let (table, fitted) = match earlier {
        Some(earlier) => {
            (read_later(inputs.source.as_ref(), inputs, encoding_of(&earlier, inputs)?)?, earlier)
        }
        None => fit(inputs, recipe)?,
    };
    let (table, encoding) = (Rc::new(table), encoding_of(&fitted, inputs)?);
    let (train, val) = fitted.training.split(table.rows())?;
    let examples = |rows: Vec<usize>| {
        let dataset = encoding.dataset(&table, &rows)?;
        Ok::<_, Error>(Examples::new(dataset, Origin::Table(table.clone(), rows)))
    };
    Ok(Parts { train: examples(train)?, val: val.map(examples).transpose()?, test: None, fitted })
}

fn encoding_of<'a>(fitted: &'a Fitted, inputs: &Inputs) -> Result<&'a Encoding> {
    match &fitted.signature.reads {
        Reads::Table { encoding } => Ok(encoding),
        _ => Err(inputs.of_another_kind(&fitted.signature)),
    }
}

fn fit(inputs: &Inputs, Sections { data, seed, .. }: &Sections) -> Result<(Table, Fitted)> {
    let path = Path::new(&inputs.source);
    let table = match &inputs.columns {
        Some(names) => Table::read_with_names(path, &as_strs(names))?,
        None => Table::read(path, data.target.as_deref().as_slice())?,
    };
    let table = with_mark(table, inputs);
    let Some(name) = &data.target else {
        let columns: Vec<_> = table.names().iter().take(40).map(String::as_str).collect();
        return Err(Error::bad_file(
            path,
            format!("name the column to predict with `--target`; it has {}", columns.join(", ")),
        ));
    };
    let ignore = as_strs(&data.ignore);
    let target = Target::find_ignoring(&table, name, data.task, &ignore)?;
    let (train, val) = match data.val_fraction() {
        Some(fraction) => target.split(fraction, *seed).map(|split| (split.train, split.val))?,
        None => (target.rows().to_vec(), Vec::new()),
    };
    let encoding = Encoding::fit(&table, &target, &train, &ignore)?;
    let notes = [table.notes(), target.notes(), &encoding.describe()].concat();
    let training = TrainingData { notes, ..TrainingData::new(table.rows(), target.rows(), val) };

    let (input, classes) = (vec![encoding.width() as i64], encoding.classes().to_vec());
    let signature = Signature {
        target_scaling: encoding.target_scale(),
        ..Signature::new(Reads::Table { encoding: Box::new(encoding) }, input, classes)
    };
    Ok((table, Fitted { signature, training }))
}

fn as_strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

pub(super) fn read_for(
    path: &Path,
    inputs: &Inputs,
    encoding: &Encoding,
    is_labelled: bool,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let table = Rc::new(read_later(path, inputs, encoding)?);
    notes.extend_from_slice(table.notes());
    notes.extend(encoding.surprises(&table)?);
    if !is_labelled {
        let rows = Vec::from_iter(0..table.rows());
        let no_targets = Tensor::f_zeros(rows.len() as i64, (Kind::Uint8, Device::Cpu))?;
        return Ok(Examples::new(
            Arrays::new(&encoding.inputs(&table, &rows)?, &no_targets)?,
            Origin::Table(table, rows),
        ));
    }
    let rows = encoding.labelled_rows(&table)?;
    if rows.len() < table.rows() {
        notes.push(format!(
            "left out {} rows that have no `{}`",
            table.rows() - rows.len(),
            encoding.target()
        ));
    }
    Ok(Examples::new(encoding.dataset(&table, &rows)?, Origin::Table(table, rows)))
}
