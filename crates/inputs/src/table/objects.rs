//! From maps or structs in memory to a table.

use std::path::Path;

use serde::Serialize;

use super::cells::Table;
use super::decimal_mark::DecimalMark;
use super::formats::read_objects;
use super::record::{Record, trim};
use super::records::{Dialect, Records};
use crate::messages::quoted;
use crate::{Error, Result};

/// What errors call them, in place of a file.
const NAME: &str = "the input";

impl Table {
    /// One row for each of `objects`, which are read as the lines of a JSON Lines file are.
    ///
    /// Each must have a key for all `required` columns, so that a misspelt one is no missing value.
    pub fn of_objects(objects: &[impl Serialize], required: &[&str]) -> Result<Self> {
        let bad = |reason: String| Error::bad_file(Path::new(NAME), reason);
        let texts = objects.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>();
        let texts = texts.map_err(|error| bad(error.to_string()))?;
        let (document, keys) = read_objects(&texts).map_err(bad)?;

        let mut names = Vec::from_iter(document.names.iter().flatten().map(|name| trim(name)));
        // `"address": null` also stands for `address.city`.
        let is_within = |name: &str, outer: &str| {
            name.strip_prefix(outer).is_some_and(|it| it.starts_with('.'))
        };
        let is_implied =
            |name: &&str| !names.contains(name) && names.iter().any(|outer| is_within(name, outer));
        names.extend(Vec::from_iter(required.iter().copied().filter(is_implied)));

        let mut table =
            Self::with_header(Path::new(NAME), &names, String::new(), b',', document.unit);
        for name in required {
            let column = table.column(name)?;
            let has_it = |own: &Vec<usize>| {
                own.binary_search(&column).is_ok()
                    || own.iter().any(|&key| is_within(name, names[key]))
            };
            if let Some(row) = keys.iter().position(|own| !has_it(own)) {
                let advice = format!(
                    "give row {} the key {}, with `null` for no value",
                    row + 1,
                    quoted(name)
                );
                return Err(Error::MissingColumn {
                    path: NAME.into(),
                    column: name.to_string(),
                    advice,
                });
            }
        }

        // A file's reader passes over a row without values, but here each gets an answer.
        let mut records = Records::new(Dialect { delimiter: b',', is_converted: true });
        let mut records = records.iter(&document.text).peekable();
        for row in 1..=objects.len() {
            let found = records.next_if(|record| {
                record.as_ref().is_ok_and(|it| it.line <= row) || record.is_err()
            });
            let mut record = found.transpose().map_err(bad)?.unwrap_or_else(Record::default);
            (record.len()..names.len()).for_each(|_| record.push(""));
            table.grid.append(&mut record).map_err(bad)?;
        }
        Ok(if document.has_decimal_points {
            table.with_decimal_mark(DecimalMark::Point)
        } else {
            table
        })
    }
}
