//! Tables in CSV, JSON Lines, Parquet or Excel files, and their encoding as numbers.
//!
//! Read a [`Table`], find its [`Target`], and fit an [`Encoding`] on the training rows.

mod cells;
mod column_names;
mod content;
mod currency;
mod dates;
mod decimal_mark;
mod detect_kind;
mod detect_mark;
mod detected;
mod encoding;
mod features;
mod formats;
mod grid;
mod guess_task;
mod header;
mod identifiers;
mod kind;
mod layout;
mod number_format;
mod numbers;
mod objects;
mod plain_numbers;
mod read;
mod record;
mod records;
mod row_keys;
mod rows;
mod scan;
mod size;
mod spelling;
mod target;
mod target_cells;
mod target_column;
mod target_search;
mod text;
mod tokens;
mod totals;
mod vocabulary;

pub use cells::Table;
pub use decimal_mark::DecimalMark;
pub use encoding::{Encoding, Targets};
pub use features::{Layout, Slots, TextSlot};
pub use formats::is_table_path;
pub(crate) use formats::{is_json_lines, json_objects, read_text};
pub use kind::ColumnType;
pub use target::Target;
pub use target_column::TargetColumn;
