//! JSON Lines: an object on each line, whose keys name the columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::csv_writer::{CsvWriter, Value};
use super::document::Document;
use super::json_objects::{lines, parse, without_position};
use crate::messages::quoted;
use crate::table::size::check_shape;

/// Bounds the depth of objects too, as each level adds a dot.
const MAX_NAME_BYTES: usize = 500;

pub(super) fn read(text: &str) -> Result<Document, String> {
    let (mut writer, mut columns) = (CsvWriter::default(), Columns::default());
    for (number, line) in lines(text) {
        if let Some(line) = line {
            write_line(&line, &mut columns, &mut writer)
                .map_err(|reason| format!("line {number}{reason}"))?;
        }
        writer.end_row()?;
    }
    if columns.names.is_empty() {
        return Err("the file is empty".into());
    }
    Ok(writer.finish(Some(columns.names), "line"))
}

/// With the columns that each of the `objects` has a key for.
pub(in crate::table) fn read_objects(
    objects: &[String],
) -> Result<(Document, Vec<Vec<usize>>), String> {
    let (mut writer, mut columns, mut keys) =
        (CsvWriter::default(), Columns::default(), Vec::new());
    for (object, number) in objects.iter().zip(1_usize..) {
        if !object.starts_with('{') {
            return Err(format!("row {number} is no map or struct, so its values have no names"));
        }
        let written = write_line(object, &mut columns, &mut writer);
        keys.push(written.map_err(|reason| format!("row {number}{reason}"))?);
        writer.end_row()?;
    }
    Ok((writer.finish(Some(columns.names), "row"), keys))
}

/// Returns its columns. An error continues a sentence that starts with the line's number.
fn write_line(
    line: &str,
    columns: &mut Columns,
    writer: &mut CsvWriter,
) -> Result<Vec<usize>, String> {
    let mut cells = Vec::with_capacity(columns.names.len());
    flatten(line, "", columns, &mut cells)?;
    cells.sort_by_key(|&(column, _)| column);
    if let Some([(column, _), _]) = cells.array_windows().find(|[a, b]| a.0 == b.0) {
        return Err(format!(" has the key {} twice", quoted(&columns.names[*column])));
    }
    let written = cells.iter().try_for_each(|(column, value)| writer.cell(*column, value));
    written.map_err(|reason| format!(": {reason}"))?;
    Ok(cells.into_iter().map(|(column, _)| column).collect())
}

/// Adds the members of an `object` to `cells`, and those of objects in it under dotted names.
fn flatten<'a>(
    object: &'a str,
    prefix: &str,
    columns: &mut Columns,
    cells: &mut Vec<(usize, Value<'a>)>,
) -> Result<(), String> {
    let Members(members) = parse(object)?;
    for (Text(key), json) in members {
        let name = if prefix.is_empty() { key } else { format!("{prefix}{key}").into() };
        let failed = |reason| format!(", column {}: {reason}", quoted(&name));
        if name.len() > MAX_NAME_BYTES {
            return Err(failed(format!("the name is past the limit of {MAX_NAME_BYTES} bytes")));
        }
        let json = json.get();
        let value = match json.as_bytes().first() {
            Some(b'{') => {
                flatten(json, &format!("{name}."), columns, cells)?;
                continue;
            }
            Some(b'"') => match serde_json::from_str(json) {
                Ok(Text(text)) => Value::Text(text),
                Err(error) => return Err(failed(without_position(&error))),
            },
            Some(b'n') => Value::Missing,
            Some(b't' | b'f') => Value::Bool(json == "true"),
            Some(b'[') => Value::Text(json.into()),
            _ => Value::Number(json.into()),
        };
        let likely = cells.last().map_or(0, |(column, _)| column + 1);
        cells.push((columns.index(&name, likely).map_err(failed)?, value));
    }
    Ok(())
}

/// The names, in the order in which they first appear.
#[derive(Default)]
struct Columns {
    names: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Columns {
    /// Most files keep one order of keys, so trying the `likely` column saves hashing.
    fn index(&mut self, name: &str, likely: usize) -> Result<usize, String> {
        if self.names.get(likely).is_some_and(|other| other == name) {
            return Ok(likely);
        } else if let Some(&column) = self.indices.get(name) {
            return Ok(column);
        }
        check_shape(1, self.names.len() + 1)?;
        self.indices.insert(name.into(), self.names.len());
        self.names.push(name.into());
        Ok(self.names.len() - 1)
    }
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, with each value as it is spelled, so that no digit is lost.
struct Members<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
