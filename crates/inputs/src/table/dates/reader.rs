//! Reading a column of dates, in the order and the unit that its cells show.

use jiff::civil::Date;

use super::moment::Moment;
use super::numeric::DateUnit;
use super::order::{First, OrderEvidence, Unsettled};
use super::written::{Day, Written};
use crate::table::cells::Table;
use crate::table::decimal_mark::parse_number;
use crate::table::scan::scan;
use crate::table::spelling::is_missing_number;
use crate::{Error, Result};

/// What a cell alone may leave open.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct DateFormat {
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<First>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_with_dots: Option<First>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<DateUnit>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_time_only: bool,
}

pub(crate) struct DateReader<'a> {
    table: &'a Table,
    column: usize,
    pub(crate) format: DateFormat,
}

impl<'a> DateReader<'a> {
    /// Every row counts. What they all leave open is as it was in a `trained` format.
    pub(crate) fn new(
        table: &'a Table,
        column: usize,
        trained: Option<&DateFormat>,
    ) -> Result<Self> {
        let mut reader = Self { table, column, format: trained.cloned().unwrap_or_default() };
        let [mut plain, mut dotted] = <[OrderEvidence; 2]>::default();
        let (mut numbers, mut times, mut days) = (Vec::new(), 0, 0);
        for (row, cell) in scan(table, column, 0..table.rows()) {
            if matches!(cell.as_bytes(), [b'1' | b'2', _, b'0'..=b'9', _, b'-', ..]) {
                days += 1;
                continue;
            }
            match Written::parse(cell).map(|written| written.day) {
                None => numbers.extend(parse_number(cell)),
                Some(Day::Absent) => times += 1,
                Some(day) => {
                    days += 1;
                    if let Day::Unordered(date) = day {
                        if date.has_dots { &mut dotted } else { &mut plain }.add(row, date);
                    }
                }
            }
        }
        let DateFormat { first, first_with_dots, unit, is_time_only } = reader.format;
        // A few numbers among written dates are mistakes.
        let shown_unit = DateUnit::shown_by(&numbers).filter(|&u| u != DateUnit::Year || days == 0);
        let likeliest = || DateUnit::likeliest(&numbers).filter(|_| trained.is_none() && days == 0);
        reader.format = DateFormat {
            first: reader.settle(&plain, first)?,
            first_with_dots: reader.settle(&dotted, first_with_dots.or(Some(First::Day)))?,
            unit: shown_unit.or(unit).or_else(likeliest),
            is_time_only: if trained.is_some() {
                is_time_only
            } else {
                times > days + numbers.len()
            },
        };
        Ok(reader)
    }

    /// The moment in the `cell` of `row`, unless it is missing.
    pub(crate) fn read(&self, row: usize, cell: &str) -> Result<Option<Moment>> {
        let moment = match Written::parse(cell) {
            Some(written) => self.moment(written).ok_or("is not a day of the calendar"),
            None if is_missing_number(cell) => return Ok(None),
            None => (self.format.unit.zip(parse_number(cell)))
                .and_then(|(unit, number)| unit.moment(number))
                .ok_or("is not a date or a time"),
        };
        let problem = match moment {
            Ok(moment) if moment.date.is_none() == self.format.is_time_only => {
                return Ok(Some(moment));
            }
            Ok(_) if self.format.is_time_only => "is a date among times of day",
            Ok(_) => "is a time of day among dates",
            Err(problem) => problem,
        };
        Err(self.error(row, problem, "correct or empty the cell"))
    }

    /// The instant of each of the `rows`, or NaN where it is missing.
    pub(crate) fn instants(&self, rows: impl Iterator<Item = usize>) -> Result<Vec<f64>> {
        let instant = |(row, cell)| Ok(self.read(row, cell)?.map_or(f64::NAN, Moment::instant));
        scan(self.table, self.column, rows).map(instant).collect()
    }

    fn moment(&self, Written { day, clock: (seconds, offset) }: Written) -> Option<Moment> {
        let [year, month, day] = match day {
            Day::Absent => return Some(Moment { date: None, seconds, offset }),
            Day::Month([year, month]) => [year, month, 1],
            Day::Known(fields) => fields,
            Day::Unordered(date) => {
                let first =
                    if date.has_dots { self.format.first_with_dots } else { self.format.first };
                first.unwrap_or(First::Day).arrange(date)
            }
        };
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        // 24:00 is the start of the next day.
        let (date, seconds) =
            if seconds == 86_400.0 { (date.tomorrow().ok()?, 0.0) } else { (date, seconds) };
        Some(Moment { date: Some(date), seconds, offset })
    }

    fn settle(&self, evidence: &OrderEvidence, assumed: Option<First>) -> Result<Option<First>> {
        evidence.settle(assumed).map_err(|unsettled| {
            let (row, problem) = match unsettled {
                Unsettled::Ambiguous(row) => {
                    (row, "could have its day or its month first, and no cell shows which".into())
                }
                Unsettled::Contradictory([earlier, row]) => {
                    let other = self.table.cite(earlier, self.column);
                    (row, format!("has its day and month in another order than {other}"))
                }
            };
            self.error(row, &problem, "write ISO dates such as 2020-10-15")
        })
    }

    fn error(&self, row: usize, problem: &str, fix: &str) -> Error {
        let name = self.table.quoted_name(self.column).replace('`', "");
        let reason =
            format!("{problem}: {fix}, or give `--as {name}=category` or `--ignore {name}`");
        self.table.bad_cell(row, self.column, &reason)
    }
}

/// Whether most of a column's first values are written as dates or times.
pub(crate) fn holds_dates(table: &Table, column: usize) -> bool {
    let (mut dates, mut partial, mut others) = (0, 0, 0);
    for cell in table.cells(column).filter(|cell| !is_missing_number(cell)).take(1000) {
        match Written::parse(cell).map(|written| written.day) {
            Some(Day::Absent | Day::Month(_)) => partial += 1,
            Some(_) => dates += 1,
            None => others += 1,
        }
    }
    // `23:10` beside `45:30` is a duration, and `2011-12` beside `2012-13` is a season.
    dates > others || (dates + partial > others && (others == 1 || others * 20 <= dates + partial))
}
