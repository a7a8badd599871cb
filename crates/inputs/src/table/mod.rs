//! Tables in CSV, JSON Lines, Parquet or Excel files, and their encoding as numbers.
//!
//! Read a [`Table`], find its [`Target`], and fit an [`Encoding`] on the training rows.

mod cells;
mod content;
mod dates;
mod decimal_mark;
mod detect_kind;
mod detected;
mod encoding;
mod feature;
mod formats;
mod grid;
mod header;
mod kind;
mod layout;
mod numbers;
mod read;
mod record;
mod records;
mod rows;
mod size;
mod spelling;
mod target;
mod target_cells;
mod text;
mod totals;
mod unusable;
mod vocabulary;

pub use cells::Table;
pub use decimal_mark::DecimalMark;
pub use encoding::{Encoding, Targets};
pub use formats::is_table_path;
pub use target::Target;
