//! One column as inputs of a model.

use super::numbers::{Content, Scale, are_equal, read_numbers};
use super::spelling::is_missing;
use super::unfit::{
    holds_dates, holds_serial_dates, is_id_or_free_text, is_numeric_id, shared_unit,
};
use super::vocabulary::{Census, Lookup};
use super::{DecimalMark, Table};
use crate::Result;
use crate::notes::{counted, quoted};

/// The most inputs that the values of one text column get.
const MOST_CATEGORIES: usize = 100;

/// In standard deviations. It keeps one wild value from overflowing a model's activations.
const FARTHEST: f64 = 100.0;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Feature {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) code: Code,
    /// Whether one more input is 1 where the cell is missing. The others are 0 there.
    marks_missing: bool,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Code {
    Standardised(Scale),
    OneHot(Vec<String>),
}

pub(super) enum Fitted {
    Kept(Feature),
    /// With what the column has that makes it useless.
    LeftOut(&'static str),
}

impl Feature {
    pub(super) fn fit(
        table: &Table,
        column: usize,
        rows: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Fitted> {
        let name = table.names()[column].clone();
        let content = Content::of(table, column, rows);
        if let Content::Numbers = content {
            let values: Vec<_> =
                read_numbers(table, column, rows, None)?.into_iter().flatten().collect();
            let marks_missing = values.len() < rows.len();
            return Ok(if are_equal(&values) && !marks_missing {
                Fitted::LeftOut("one value")
            } else if holds_serial_dates(&name, &values) {
                Fitted::LeftOut("dates")
            } else if values.len() > 1 && is_numeric_id(table, column, &values) {
                Fitted::LeftOut("ids")
            } else {
                let code = Code::Standardised(Scale::fit(&values));
                Fitted::Kept(Self { name, code, marks_missing })
            });
        }

        if let Content::Mixed(row) = content {
            let word = table.cite(row, column);
            notes.push(format!("{} is read as text and not numbers, for {word}", quoted(&name)));
        }
        if holds_dates(table, column, rows) {
            return Ok(Fitted::LeftOut("dates"));
        }
        if let Some(unit) = shared_unit(table, column, rows) {
            let (name, unit) = (quoted(&name), quoted(unit));
            notes.push(format!("{name} is read as text and not numbers, for its unit {unit}"));
        }
        let census = Census::of(table, column, rows);
        let marks_missing = census.present < rows.len();
        match census.values.len() {
            0 => return Ok(Fitted::LeftOut("no values")),
            1 if !marks_missing => return Ok(Fitted::LeftOut("one value")),
            _ if is_id_or_free_text(&census) => return Ok(Fitted::LeftOut("ids or free text")),
            distinct if distinct > MOST_CATEGORIES => notes.push(format!(
                "{} keeps the {MOST_CATEGORIES} commonest of its {distinct} values",
                quoted(&name)
            )),
            _ => {}
        }
        let values = census.values.into_iter().take(MOST_CATEGORIES).map(String::from).collect();
        Ok(Fitted::Kept(Self { name, code: Code::OneHot(values), marks_missing }))
    }

    pub(super) fn width(&self) -> usize {
        let values = match &self.code {
            Code::Standardised(_) => 1,
            Code::OneHot(values) => values.len(),
        };
        values + usize::from(self.marks_missing)
    }

    /// Writes each row's inputs at the start of its part of `out`, which holds zeros.
    pub(super) fn write<'a>(
        &self,
        table: &Table,
        rows: &[usize],
        mark: Option<DecimalMark>,
        out: impl Iterator<Item = &'a mut [f32]>,
    ) -> Result<()> {
        let column = table.column(&self.name)?;
        let mark_missing = |out: &mut [f32]| {
            if self.marks_missing {
                out[self.width() - 1] = 1.0;
            }
        };
        match &self.code {
            Code::Standardised(scale) => {
                for (value, out) in read_numbers(table, column, rows, mark)?.into_iter().zip(out) {
                    match value {
                        Some(value) => {
                            out[0] = scale.apply(value).clamp(-FARTHEST, FARTHEST) as f32
                        }
                        None => mark_missing(out),
                    }
                }
            }
            Code::OneHot(values) => {
                let lookup = Lookup::new(values);
                for (cell, out) in rows.iter().map(|&row| table.at(row, column)).zip(out) {
                    if is_missing(cell) {
                        mark_missing(out);
                    } else if let Some(place) = lookup.find(cell) {
                        out[place] = 1.0;
                    }
                }
            }
        }
        Ok(())
    }

    /// A note on the cells of `table` that this feature has no input for.
    pub(super) fn surprises(
        &self,
        table: &Table,
        mark: Option<DecimalMark>,
    ) -> Result<Option<String>> {
        let column = table.column(&self.name)?;
        let rows = Vec::from_iter(0..table.rows());
        let is_surprise: Vec<_> = match &self.code {
            Code::Standardised(scale) => {
                let is_far = |value| scale.apply(value).abs() > FARTHEST;
                let values = read_numbers(table, column, &rows, mark)?.into_iter();
                values.map(|value| value.map_or(!self.marks_missing, is_far)).collect()
            }
            Code::OneHot(values) => {
                let lookup = Lookup::new(values);
                let is_new = |cell| {
                    if is_missing(cell) { !self.marks_missing } else { lookup.find(cell).is_none() }
                };
                rows.iter().map(|&row| is_new(table.at(row, column))).collect()
            }
        };
        let mut rows = rows.into_iter().filter(|&row| is_surprise[row]);
        Ok(rows.next().map(|first| {
            format!(
                "{} has {} unlike any that the model was trained on, such as {}",
                quoted(&self.name),
                counted(1 + rows.count(), "cell"),
                table.cite(first, column)
            )
        }))
    }
}
