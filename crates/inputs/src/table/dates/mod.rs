//! Dates and times, however they are spelled.

mod clock;
mod moment;
mod numeric;
mod order;
mod reader;
mod recognise;
mod written;

pub(super) use moment::{DAY, Moment};
pub(super) use numeric::holds_numeric_dates;
pub(super) use reader::{DateFormat, DateReader, holds_dates};
pub(super) use recognise::is_date;
