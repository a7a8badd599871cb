//! Delimited files with a target column.

use std::path::Path;
use std::rc::Rc;

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::Arrays;
use gradkiln_data::table::{Encoding, Table, Target};

use super::{Examples, Inputs, Origin, Parts};
use crate::model::{Reads, Scaling, Signature};
use crate::recipe::sections::Sections;
use crate::{Error, Result};

fn read(
    path: &Path,
    inputs: &Inputs,
    expected: &[&str],
    notes: &mut Vec<String>,
) -> Result<Rc<Table>> {
    let table = inputs
        .decimal_mark
        .into_iter()
        .fold(Table::read(path, expected)?, Table::with_decimal_mark);
    notes.extend(table.notes().iter().cloned());
    Ok(Rc::new(table))
}

pub(super) fn parts(inputs: &Inputs, recipe: &Sections, notes: &mut Vec<String>) -> Result<Parts> {
    let (path, data) = (Path::new(&inputs.source), &recipe.data);
    let table = read(path, inputs, data.target.as_deref().as_slice(), notes)?;
    let Some(name) = &data.target else {
        let columns: Vec<_> = table.names().iter().take(40).map(String::as_str).collect();
        return Err(Error::bad_file(
            path,
            format!("name the column to predict with `--target`; it has {}", columns.join(", ")),
        ));
    };
    let target = Target::find(&table, name, data.task)?;
    let (train, val) = match data.val_fraction() {
        Some(fraction) => {
            target.split(fraction, recipe.seed).map(|split| (split.train, Some(split.val)))?
        }
        None => (target.rows().to_vec(), None),
    };
    let encoding = Encoding::fit(
        &table,
        &target,
        &train,
        &Vec::from_iter(data.ignore.iter().map(String::as_str)),
    )?;
    notes.extend(target.notes().iter().cloned().chain(encoding.describe()));

    let examples = |rows: Vec<usize>| {
        Ok::<_, Error>(Examples::new(
            encoding.dataset(&table, &rows)?,
            Origin::Table(table.clone(), rows),
        ))
    };
    let (train, val) = (examples(train)?, val.map(examples).transpose()?);
    let target_scaling = encoding
        .target_scale()
        .map(|scale| Scaling { mean: vec![scale.mean], std: vec![scale.std] });
    let (input, classes) = (vec![encoding.width() as i64], encoding.classes().to_vec());
    let signature =
        Signature { target_scaling, ..Signature::new(Reads::Table { encoding }, input, classes) };
    Ok(Parts { train, val, test: None, signature })
}

pub(super) fn read_for(
    path: &Path,
    inputs: &Inputs,
    encoding: &Encoding,
    is_labelled: bool,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let table = read(path, inputs, &encoding.columns(), notes)?;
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
