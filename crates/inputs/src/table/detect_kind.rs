//! Detecting the kind of an input column. Every row counts, so that no seed changes it.

use std::cell::LazyCell;

use super::cells::Table;
use super::content::{Content, holds_booleans, holds_codes};
use super::dates::{DateReader, holds_dates, holds_numeric_dates};
use super::decimal_mark::DecimalMark;
use super::identifiers::{NumberRole, TextRole, number_role, text_role};
use super::kind::{ColumnKind, ColumnType, Extent, NumberFormat, Unusable};
use super::number_format::{column_numbers, shared_unit};
use super::numbers::without_nan;
use super::plain_numbers::plain_numbers;
use super::scan::Dictionary;
use super::spelling::is_missing;
use super::vocabulary::{Lookup, ValueCounts};
use crate::Result;
use crate::messages::quoted;
use crate::numeric::{is_constant, min_and_max, missing_codes};

impl Table {
    /// Reads numbers with this mark, for a file whose cells are ambiguous, as `1,234` is.
    #[must_use]
    pub fn with_decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.detected.stated_mark = Some(mark);
        self.detected.forget_guesses();
        self
    }

    /// Reads the column `name` as this type, even if it would be left out as an identifier.
    pub fn with_column_type(mut self, name: &str, column_type: ColumnType) -> Result<Self> {
        let column = self.column(name)?;
        self.detected.stated_types[column] = Some(column_type);
        self.detected.forget_guesses();
        Ok(self)
    }
}

/// A kind, and for each row its number, its time, or an index of its category or text. That is NaN
/// where the cell is missing. An unusable column has no values.
type Detection = (ColumnKind, Vec<f64>);

pub(super) fn column_kind(table: &Table, column: usize) -> Result<ColumnKind> {
    match table.detected.kinds[column].get() {
        Some(kind) => Ok(kind.clone()),
        None => Ok(kind_and_values(table, column, plain_numbers(table, column))?.0),
    }
}

/// `plain` is what [`plain_numbers`] gives for the column.
pub(super) fn kind_and_values(
    table: &Table,
    column: usize,
    plain: Option<Vec<f64>>,
) -> Result<Detection> {
    let dictionary = || Dictionary::of(table, column, 0..table.rows());
    let (kind, values) = match table.detected.stated_types[column] {
        None => guess(table, column, plain)?,
        Some(ColumnType::Number) => {
            let (format, values) = column_numbers(table, column)?;
            as_numbers(format, &without_nan(&values), values)
        }
        Some(ColumnType::Category) => as_categories(&dictionary(), None, false),
        Some(ColumnType::Date) => as_dates(table, column)?,
        Some(ColumnType::Text) => as_text(&dictionary()),
    };
    Ok((table.detected.kinds[column].get_or_init(|| kind).clone(), values))
}

fn guess(table: &Table, column: usize, plain: Option<Vec<f64>>) -> Result<Detection> {
    if let Some(values) = plain {
        return guess_from_numbers(table, column, NumberFormat::default(), values);
    }
    if holds_dates(table, column) {
        return as_dates(table, column);
    }
    let name = table.quoted_name(column);
    let not_numbers = |cause| format!("{name} is read as text and not numbers, for {cause}");
    // Formatted numbers seldom repeat, so their dictionary would be large and of no use.
    let dictionary = LazyCell::new(|| Dictionary::of(table, column, 0..table.rows()));
    let content = match Content::of(table, column, &Vec::from_iter(0..table.rows().min(100))) {
        Content::Numbers => Content::of(table, column, &table.all_rows()),
        _ => Content::of_cells(dictionary.cells.iter().copied()),
    };
    let note = match content {
        _ if holds_booleans(table, column) => None,
        Content::Numbers if holds_codes(table, column) => {
            Some(format!("{name} is read as codes and not numbers, for its leading zeros"))
        }
        Content::Numbers => {
            let (format, values) = column_numbers(table, column)?;
            return guess_from_numbers(table, column, format, values);
        }
        Content::Mixed(row) => Some(not_numbers(table.cite(row, column))),
        Content::Text => {
            shared_unit(table, column).map(|unit| not_numbers(format!("its unit {}", quoted(unit))))
        }
    };
    Ok(match text_role(&dictionary) {
        TextRole::Category => as_categories(&dictionary, note, false),
        TextRole::SparseCategory => as_categories(&dictionary, note, true),
        TextRole::FreeText => as_text(&dictionary),
        TextRole::Identifier => (ColumnKind::Unusable(Unusable::Identifiers, note), Vec::new()),
    })
}

fn guess_from_numbers(
    table: &Table,
    column: usize,
    format: NumberFormat,
    values: Vec<f64>,
) -> Result<Detection> {
    let present = without_nan(&values);
    if is_constant(&present) && present.len() == values.len() {
        return Ok((ColumnKind::Unusable(Unusable::OneValue, None), Vec::new()));
    }
    if holds_numeric_dates(&table.names()[column], &present) {
        return as_dates(table, column);
    }
    Ok(match number_role(table, column, &present) {
        NumberRole::Quantity => as_numbers(format, &present, values),
        NumberRole::Identifier => (ColumnKind::Unusable(Unusable::Identifiers, None), Vec::new()),
        NumberRole::Code => {
            let name = table.quoted_name(column);
            let note = format!("{name} is read as codes and not numbers, for its name");
            as_categories(&Dictionary::of(table, column, 0..table.rows()), Some(note), false)
        }
    })
}

fn as_numbers(mut format: NumberFormat, present: &[f64], mut values: Vec<f64>) -> Detection {
    format.is_boolean = present.iter().all(|value| matches!(value, 0.0 | 1.0));
    format.missing_codes = missing_codes(present);
    for code in &format.missing_codes {
        values.iter_mut().filter(|value| *value == code).for_each(|value| *value = f64::NAN);
    }
    let extremes = min_and_max(values.iter().copied()).into();
    let has_missing = present.len() < values.len() || !format.missing_codes.is_empty();
    (ColumnKind::Numbers(format, Extent { extremes, has_missing }), values)
}

fn as_categories(dictionary: &Dictionary, note: Option<String>, is_sparse: bool) -> Detection {
    let counts = ValueCounts::of_dictionary(dictionary);
    let rows: usize = dictionary.cells.iter().map(|cell| cell.count).sum();
    let reason = match counts.values.len() {
        0 => Unusable::NoValues,
        1 if counts.present == rows => Unusable::OneValue,
        _ => {
            let lookup = Lookup::new(&counts.values);
            let values = dictionary.map(|_, cell| lookup.find(cell));
            return (ColumnKind::Categories { note, is_sparse }, values);
        }
    };
    (ColumnKind::Unusable(reason, note), Vec::new())
}

fn as_dates(table: &Table, column: usize) -> Result<Detection> {
    let reader = DateReader::new(table, column, None)?;
    Ok((ColumnKind::Dates, reader.instants(0..table.rows())?))
}

fn as_text(dictionary: &Dictionary) -> Detection {
    (ColumnKind::Text, dictionary.map(|code, cell| (!is_missing(cell)).then_some(code)))
}
