//! Turning the cells of a table into a feature's inputs.

use super::calendar::Calendar;
use super::feature::{Feature, Transform};
use super::hashed::Hashed;
use super::slots::Layout;
use crate::Result;
use crate::messages::{counted, quoted};
use crate::numeric::Scale;
use crate::table::cells::Table;
use crate::table::dates::DateReader;
use crate::table::decimal_mark::DecimalMark;
use crate::table::numbers::NumberReader;
use crate::table::spelling::is_missing;
use crate::table::vocabulary::Lookup;

/// In standard deviations. It keeps one wild value from overflowing a model's activations.
const MAX_Z_SCORE: f64 = 100.0;

/// A feature, with its column in one table.
pub(crate) struct Encoder<'a> {
    feature: &'a Feature,
    table: &'a Table,
    column: usize,
    layout: Layout,
    reader: Reader<'a>,
    pub(crate) width: usize,
}

enum Reader<'a> {
    Number(NumberReader<'a>, &'a Scale),
    OneHot(Lookup<'a>),
    Index(Lookup<'a>),
    Date(DateReader<'a>, &'a Calendar),
    Text(&'a Hashed),
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(
        feature: &'a Feature,
        table: &'a Table,
        layout: Layout,
        mark: Option<DecimalMark>,
    ) -> Result<Self> {
        let column = table.column(&feature.name)?;
        let reader = match &feature.transform {
            Transform::Standardised(scale) => {
                Reader::Number(NumberReader::new(table, column, mark, &feature.format)?, scale)
            }
            Transform::OneHot(values) => Reader::OneHot(Lookup::new(values)),
            Transform::Indexed { values, .. } => Reader::Index(Lookup::new(values)),
            Transform::Date(calendar) => {
                Reader::Date(DateReader::new(table, column, Some(&calendar.format))?, calendar)
            }
            Transform::Hashed(hashed) => Reader::Text(hashed),
        };
        Ok(Self { feature, table, column, layout, reader, width: feature.width(layout) })
    }

    /// Writes the inputs of `row` to `out`, which holds a zero for each. Returns whether training
    /// prepared a model for the cell.
    #[inline]
    pub(crate) fn write(&self, row: usize, out: &mut [f32]) -> Result<bool> {
        let cell = self.table.at(row, self.column);
        Ok(match &self.reader {
            Reader::Number(reader, scale) => match reader.read(row, cell)? {
                number if number.is_nan() => self.write_missing(out),
                number => write_clipped(scale.apply(number), out),
            },
            Reader::OneHot(lookup) | Reader::Index(lookup) => match lookup.find(cell) {
                Some(index) if matches!(self.reader, Reader::OneHot(_)) => {
                    out[index] = 1.0;
                    true
                }
                Some(index) => {
                    out[0] = (index + 1) as f32;
                    true
                }
                None => is_missing(cell) && self.write_missing(out),
            },
            Reader::Date(reader, calendar) => match reader.read(row, cell)? {
                Some(moment) => {
                    calendar.write_cycles(moment, &mut out[1..]);
                    write_clipped(calendar.trend.apply(moment.instant()), out)
                }
                None => self.write_missing(out),
            },
            Reader::Text(_) if is_missing(cell) => self.feature.marks_missing,
            Reader::Text(hashed) => {
                hashed.write(cell, self.layout, out);
                true
            }
        })
    }

    fn write_missing(&self, out: &mut [f32]) -> bool {
        match (self.feature.indices(), self.layout) {
            _ if !self.feature.marks_missing => return false,
            (Some(indices), _) => out[0] = (indices - 1) as f32,
            (None, Layout::Dense) => out[self.width - 1] = 1.0,
            (None, Layout::Indexed) => out.fill(f32::NAN),
        }
        true
    }

    /// A note on the cells that training did not prepare a model for.
    pub(crate) fn surprises(&self) -> Result<Option<String>> {
        let (mut rows, mut out) = (Vec::new(), vec![0.0; self.width]);
        for row in 0..self.table.rows() {
            let is_text = matches!(self.reader, Reader::Text(_));
            let has_words = is_text && !is_missing(self.table.at(row, self.column));
            if !has_words && !self.write(row, &mut out)? {
                rows.push(row);
            }
        }
        let Some(&first) = rows.first() else { return Ok(None) };
        let (name, cells) = (quoted(&self.feature.name), counted(rows.len(), "cell"));
        let what = match self.feature.transform {
            Transform::Indexed { has_rare: true, .. } => {
                "whose value was rare or absent in training"
            }
            _ => "unlike any that the model was trained on",
        };
        let example = self.table.cite(first, self.column);
        Ok(Some(format!("{name} has {cells} {what}, such as {example}")))
    }
}

/// Returns whether it was within the limit.
fn write_clipped(z_score: f64, out: &mut [f32]) -> bool {
    out[0] = z_score.clamp(-MAX_Z_SCORE, MAX_Z_SCORE) as f32;
    z_score.abs() <= MAX_Z_SCORE
}
