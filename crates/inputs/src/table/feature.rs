//! One column as inputs of a model.

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::detect_kind::column_kind;
use super::kind::{ColumnKind, NumberFormat};
use super::numbers::read_numbers;
use super::vocabulary::{Lookup, ValueCounts};
use crate::Result;
use crate::messages::{counted, listed, quoted};
use crate::numeric::{Scale, is_constant};

/// The most inputs that the values of one text column get.
const MAX_CATEGORIES: usize = 100;

/// In standard deviations. It keeps one wild value from overflowing a model's activations.
const MAX_Z_SCORE: f64 = 100.0;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Feature {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) transform: Transform,
    /// Whether one more input is 1 where the cell is missing. The others are 0 there.
    marks_missing: bool,
    #[serde(flatten)]
    format: NumberFormat,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Transform {
    Standardised(Scale),
    OneHot(Vec<String>),
}

enum Encoded {
    Number(f64),
    Category(usize),
    Unknown,
    Missing,
}

pub(super) enum Fitted {
    Kept(Feature),
    /// With what the column has that makes it useless.
    Unusable(&'static str),
}

impl Feature {
    pub(super) fn fit(
        table: &Table,
        column: usize,
        rows: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Fitted> {
        let name = table.names()[column].clone();
        match column_kind(table, column)? {
            ColumnKind::Unusable(reason, note) => {
                notes.extend(note);
                Ok(Fitted::Unusable(reason))
            }
            ColumnKind::Numbers(format) => {
                let values = read_numbers(table, column, rows, None, &format)?;
                let values = Vec::from_iter(values.into_iter().flatten());
                let marks_missing = values.len() < rows.len();
                if values.is_empty() || (is_constant(&values) && !marks_missing) {
                    return Ok(Fitted::Unusable("one value"));
                }
                if !format.missing_codes.is_empty() {
                    let codes = listed(format.missing_codes.iter().map(|code| format!("{code:?}")));
                    let (codes, name) = (codes.replace(".0", ""), quoted(&name));
                    notes.push(format!("read {codes} in {name} as missing"));
                }
                let transform = Transform::Standardised(Scale::of_input(&values));
                Ok(Fitted::Kept(Self { name, transform, marks_missing, format }))
            }
            ColumnKind::Categories(note) => {
                notes.extend(note);
                let counts = ValueCounts::of(table, column, rows);
                let (distinct, marks_missing) = (counts.values.len(), counts.present < rows.len());
                if distinct + usize::from(marks_missing) < 2 {
                    return Ok(Fitted::Unusable("one value"));
                }
                if distinct > MAX_CATEGORIES {
                    let name = quoted(&name);
                    notes.push(format!(
                        "{name} keeps the {MAX_CATEGORIES} most frequent of its {distinct} values"
                    ));
                }
                let values = counts.values.into_iter().take(MAX_CATEGORIES).map(String::from);
                let transform = Transform::OneHot(values.collect());
                let format = NumberFormat::default();
                Ok(Fitted::Kept(Self { name, transform, marks_missing, format }))
            }
        }
    }

    pub(super) fn width(&self) -> usize {
        let values = match &self.transform {
            Transform::Standardised(_) => 1,
            Transform::OneHot(values) => values.len(),
        };
        values + usize::from(self.marks_missing)
    }

    /// Writes each row's inputs at the start of its part of `out`, which holds zeros.
    pub(super) fn write<'a>(
        &self,
        table: &Table,
        rows: &[usize],
        mark: Option<DecimalMark>,
        mut out: impl Iterator<Item = &'a mut [f32]>,
    ) -> Result<()> {
        self.encode(table, rows, mark, |_, cell| match (cell, out.next()) {
            (Encoded::Number(z), Some(out)) => out[0] = z.clamp(-MAX_Z_SCORE, MAX_Z_SCORE) as f32,
            (Encoded::Category(index), Some(out)) => out[index] = 1.0,
            (Encoded::Missing, Some(out)) if self.marks_missing => out[self.width() - 1] = 1.0,
            _ => {}
        })
    }

    /// A note on the cells of `table` that this feature has no input for.
    pub(super) fn unseen_values(
        &self,
        table: &Table,
        mark: Option<DecimalMark>,
    ) -> Result<Option<String>> {
        let mut rows = Vec::new();
        self.encode(table, &table.all_rows(), mark, |row, cell| match cell {
            Encoded::Number(z) if z.abs() > MAX_Z_SCORE => rows.push(row),
            Encoded::Missing if !self.marks_missing => rows.push(row),
            Encoded::Unknown => rows.push(row),
            _ => {}
        })?;
        let Some(&first) = rows.first() else { return Ok(None) };
        let (name, cells) = (quoted(&self.name), counted(rows.len(), "cell"));
        let example = table.cite(first, table.column(&self.name)?);
        Ok(Some(format!(
            "{name} has {cells} unlike any that the model was trained on, such as {example}"
        )))
    }

    /// Passes each of the `rows` to `take`, with what its cell becomes.
    fn encode(
        &self,
        table: &Table,
        rows: &[usize],
        mark: Option<DecimalMark>,
        mut take: impl FnMut(usize, Encoded),
    ) -> Result<()> {
        let column = table.column(&self.name)?;
        match &self.transform {
            Transform::Standardised(scale) => {
                let numbers = read_numbers(table, column, rows, mark, &self.format)?;
                for (&row, number) in rows.iter().zip(numbers) {
                    take(row, number.map_or(Encoded::Missing, |x| Encoded::Number(scale.apply(x))));
                }
            }
            Transform::OneHot(values) => {
                let lookup = Lookup::new(values);
                for &row in rows {
                    let cell = table.at(row, column);
                    let known = || lookup.find(cell).map_or(Encoded::Unknown, Encoded::Category);
                    take(row, if lookup.is_missing(cell) { Encoded::Missing } else { known() });
                }
            }
        }
        Ok(())
    }
}
