//! Fitting a column's feature on the training rows.

use crc32c::crc32c;

use super::calendar::Calendar;
use super::feature::{Feature, Transform};
use super::hashed::Hashed;
use super::slots::Layout;
use crate::Result;
use crate::messages::listed;
use crate::numeric::{Scale, is_constant};
use crate::table::cells::Table;
use crate::table::dates::DateReader;
use crate::table::detect_kind::column_kind;
use crate::table::kind::{ColumnKind, Extent, NumberFormat, Unusable};
use crate::table::numbers::read_numbers;
use crate::table::scan::scan;
use crate::table::spelling::is_missing;
use crate::table::vocabulary::ValueCounts;

const MAX_ONE_HOT: usize = 100;
const MAX_INDEXED: usize = 1_000_000;
/// In a column with more values, one that occurs once is rare. Those teach a model the index 0.
const MAX_WITHOUT_RARE: usize = 30;
/// It gives a mean to within about 0.003 standard deviations.
const SAMPLE_SIZE: usize = 100_000;
/// A column with a value farther out than this is fitted on every row, as few rows decide its scale.
const MAX_SAMPLED_Z_SCORE: f64 = 20.0;

pub(crate) struct Fitted {
    pub(crate) feature: Result<Feature, Unusable>,
    pub(crate) notes: Vec<String>,
}

/// A transform, and whether any training cell is missing.
type Outcome = Result<(Transform, bool), Unusable>;

struct Fitter<'a> {
    table: &'a Table,
    column: usize,
    rows: &'a [usize],
    layout: Layout,
    notes: Vec<String>,
}

impl Fitted {
    pub(crate) fn of(table: &Table, column: usize, rows: &[usize], layout: Layout) -> Result<Self> {
        let mut fitter = Fitter { table, column, rows, layout, notes: Vec::new() };
        let mut format = NumberFormat::default();
        let outcome = match column_kind(table, column)? {
            ColumnKind::Unusable(reason, note) => {
                fitter.notes.extend(note);
                Err(reason)
            }
            ColumnKind::Numbers(found, extent) => {
                format = found;
                fitter.numbers(&format, extent)?
            }
            ColumnKind::Categories { note, is_sparse } => {
                fitter.notes.extend(note);
                fitter.categories(is_sparse)
            }
            ColumnKind::Dates => fitter.dates()?,
            ColumnKind::Text => fitter.text(),
        };
        let name = table.names()[column].clone();
        let feature = outcome.map(|(transform, marks_missing)| Feature {
            name,
            transform,
            marks_missing,
            format,
        });
        Ok(Self { feature, notes: fitter.notes })
    }
}

/// One row from each stretch of the `rows`, if they are many.
fn sample_rows(rows: &[usize]) -> Option<Vec<usize>> {
    let stretch = rows.len() / SAMPLE_SIZE;
    // A fixed stride could follow a cycle in the data.
    let pick =
        |(index, rows): (u32, &[usize])| rows[crc32c(&index.to_le_bytes()) as usize % rows.len()];
    (stretch > 1).then(|| (0..).zip(rows.chunks(stretch)).map(pick).collect())
}

impl Fitter<'_> {
    fn numbers(&mut self, format: &NumberFormat, extent: Extent) -> Result<Outcome> {
        let fit = |rows: &[usize]| -> Result<_> {
            let mut values = read_numbers(self.table, self.column, rows, None, format)?;
            values.retain(|value| !value.is_nan());
            let has_missing = values.len() < rows.len();
            Ok((Scale::of_input(&values), values, has_missing))
        };
        let sample = sample_rows(self.rows).map(|rows| fit(&rows)).transpose()?;
        let sample = sample.filter(|(scale, values, has_missing)| {
            let is_near = |&extreme: &f64| scale.apply(extreme).abs() <= MAX_SAMPLED_Z_SCORE;
            *has_missing == extent.has_missing
                && values.len() * 2 >= SAMPLE_SIZE
                && !is_constant(values)
                && extent.extremes.iter().all(is_near)
        });
        let (scale, values, has_missing) = sample.map_or_else(|| fit(self.rows), Ok)?;
        if values.is_empty() || (!has_missing && is_constant(&values)) {
            return Ok(Err(Unusable::OneValue));
        }
        if !format.missing_codes.is_empty() {
            let codes = listed(format.missing_codes.iter().map(|code| format!("{code:?}")));
            let (codes, name) = (codes.replace(".0", ""), self.table.quoted_name(self.column));
            self.notes.push(format!("read {codes} in {name} as missing"));
        }
        Ok(Ok((Transform::Standardised(scale), has_missing)))
    }

    fn categories(&mut self, is_sparse: bool) -> Outcome {
        let counts = ValueCounts::of(self.table, self.column, self.rows);
        let (distinct, has_missing) = (counts.values.len(), counts.present < self.rows.len());
        if distinct + usize::from(has_missing) < 2 {
            return Err(Unusable::OneValue);
        }
        let repeated = counts.counts.partition_point(|&count| count > 1);
        let (wanted, limit) = match self.layout {
            Layout::Dense if is_sparse => return Err(Unusable::SeldomRepeats),
            Layout::Dense => (distinct, MAX_ONE_HOT),
            Layout::Indexed if distinct > MAX_WITHOUT_RARE => (repeated, MAX_INDEXED),
            Layout::Indexed => (distinct, MAX_INDEXED),
        };
        let name = self.table.quoted_name(self.column);
        if wanted > limit {
            self.notes
                .push(format!("{name} keeps the {limit} most frequent of its {distinct} values"));
        } else if wanted == 0 {
            self.notes.push(format!("no value of {name} repeats in training, so all are rare"));
        }
        let values =
            Vec::from_iter(counts.values.into_iter().take(wanted.min(limit)).map(String::from));
        let transform = match self.layout {
            Layout::Dense => Transform::OneHot(values),
            Layout::Indexed => Transform::Indexed { has_rare: values.len() < distinct, values },
        };
        Ok((transform, has_missing))
    }

    fn dates(&self) -> Result<Outcome> {
        let reader = DateReader::new(self.table, self.column, None)?;
        let cells = scan(self.table, self.column, self.rows.iter().copied());
        let moments = cells.filter_map(|(row, cell)| reader.read(row, cell).transpose());
        let moments = moments.collect::<Result<Vec<_>>>()?;
        let has_missing = moments.len() < self.rows.len();
        let calendar = Calendar::fit(reader.format, &moments, has_missing);
        Ok(calendar
            .map(|calendar| (Transform::Date(calendar), has_missing))
            .ok_or(Unusable::OneValue))
    }

    fn text(&self) -> Outcome {
        let cells = scan(self.table, self.column, self.rows.iter().copied()).map(|(_, cell)| cell);
        let texts = Vec::from_iter(cells.filter(|cell| !is_missing(cell)));
        let hashed =
            Hashed::fit(&texts, self.table.rows(), self.layout).ok_or(Unusable::NoValues)?;
        Ok((Transform::Hashed(hashed), texts.len() < self.rows.len()))
    }
}
