//! One column as inputs of a model.

use super::kind::ColumnKind;
use super::numbers::{Notation, read_numbers};
use super::vocabulary::{Census, Lookup};
use super::{DecimalMark, Scale, Table};
use crate::Result;
use crate::notes::{counted, quoted};
use crate::numeric::is_constant;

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
    #[serde(flatten)]
    notation: Notation,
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
        match ColumnKind::of(table, column)? {
            ColumnKind::LeftOut(fault, reason) => {
                notes.extend(reason);
                Ok(Fitted::LeftOut(fault))
            }
            ColumnKind::Numbers(notation) => {
                let values = read_numbers(table, column, rows, None, &notation)?;
                let values = Vec::from_iter(values.into_iter().flatten());
                let marks_missing = values.len() < rows.len();
                if values.is_empty() || (is_constant(&values) && !marks_missing) {
                    return Ok(Fitted::LeftOut("one value"));
                }
                notes.extend(notation.note(&name));
                let code = Code::Standardised(Scale::of_input(&values));
                Ok(Fitted::Kept(Self { name, code, marks_missing, notation }))
            }
            ColumnKind::Categories(reason) => {
                notes.extend(reason);
                let census = Census::of(table, column, rows);
                let (distinct, marks_missing) = (census.values.len(), census.present < rows.len());
                if distinct + usize::from(marks_missing) < 2 {
                    return Ok(Fitted::LeftOut("one value"));
                }
                if distinct > MOST_CATEGORIES {
                    let name = quoted(&name);
                    notes.push(format!(
                        "{name} keeps the {MOST_CATEGORIES} commonest of its {distinct} values"
                    ));
                }
                let values = census.values.into_iter().take(MOST_CATEGORIES).map(String::from);
                let code = Code::OneHot(values.collect());
                Ok(Fitted::Kept(Self { name, code, marks_missing, notation: Notation::default() }))
            }
        }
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
                for (value, out) in
                    read_numbers(table, column, rows, mark, &self.notation)?.into_iter().zip(out)
                {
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
                    if lookup.is_missing(cell) {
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
                let values = read_numbers(table, column, &rows, mark, &self.notation)?.into_iter();
                values.map(|value| value.map_or(!self.marks_missing, is_far)).collect()
            }
            Code::OneHot(values) => {
                let lookup = Lookup::new(values);
                let is_new = |cell| {
                    if lookup.is_missing(cell) {
                        !self.marks_missing
                    } else {
                        lookup.find(cell).is_none()
                    }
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
