//! What a file for a language model holds.

use std::path::Path;

use serde_json::{Map, Value};

use super::Message;
use crate::messages::{listed, quoted};
use crate::table::{Table, is_json_lines, is_table_path, json_objects, read_text};
use crate::{Error, Result, bail};

const EXPECTED: &str = "`text`, or `prompt` and `completion`, or `messages`";

pub(super) enum Document {
    Text(String),
    Completion {
        prompt: String,
        completion: String,
    },
    /// With the indices of the messages to train on.
    Chat {
        messages: Vec<Message>,
        answers: Vec<usize>,
    },
}

/// Each document with its line. A plain text is one document.
pub(super) fn read(path: &Path, notes: &mut Vec<String>) -> Result<Vec<(usize, Document)>> {
    if is_table_path(path) && !is_json_lines(path) {
        return from_table(&Table::read(path, &[])?, notes);
    }
    let (text, note) = read_text(path)?;
    notes.extend(note);
    if !is_json_lines(path) {
        if text.contains('\0') {
            bail!(path, "it is not text, as it has a zero byte");
        }
        let text = text.trim_end().replace("\r\n", "\n").replace('\r', "\n");
        return Ok(vec![(1, Document::Text(text))]);
    }
    let mut documents = Vec::new();
    for (number, line) in json_objects::lines(&text) {
        let Some(line) = line else { continue };
        let document = json_objects::parse(&line)
            .and_then(|record| from_record(record).map_err(|reason| format!(", {reason}")))
            .map_err(|reason| Error::bad_file(path, format!("line {number}{reason}")))?;
        documents.push((number, document));
    }
    Ok(documents)
}

fn from_table(table: &Table, notes: &mut Vec<String>) -> Result<Vec<(usize, Document)>> {
    notes.extend_from_slice(table.notes());
    let has = |name| table.column(name).is_ok();
    if !(has("text") || (has("prompt") && has("completion")) || has("messages")) {
        bail!(
            table.path(),
            "a language model needs the columns {EXPECTED}; it has {}",
            listed(table.names().iter().map(quoted))
        );
    }
    let names = Vec::from_iter(
        ["text", "prompt", "completion", "messages"].into_iter().filter(|name| has(name)),
    );
    let document = |row| {
        let (line, mut record) = (table.line(row).unwrap_or_default(), Map::new());
        for &name in &names {
            let cell = table.cell(row, name)?;
            let list = serde_json::from_str(cell).ok().filter(|_| name == "messages");
            record.insert(name.into(), list.unwrap_or(cell.into()));
        }
        let document = from_record(record)
            .map_err(|reason| Error::bad_file(table.path(), format!("line {line}, {reason}")));
        Ok((line, document?))
    };
    (0..table.rows()).map(document).collect()
}

fn from_record(record: Map<String, Value>) -> Result<Document, String> {
    let keys = if record.is_empty() { "no key".into() } else { listed(record.keys().map(quoted)) };
    let mut record =
        Map::from_iter(record.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)));
    record.retain(|_, value| !value.is_null());
    let messages = |key: &str, value: Value| {
        let mut messages = serde_json::from_value::<Vec<Message>>(value).map_err(|error| {
            format!("`{key}` must be a list of objects with a `role` and a `content`: {error}")
        })?;
        messages.iter_mut().for_each(|message| message.role = message.role.trim().to_lowercase());
        Ok::<_, String>(messages)
    };
    let text = |key: &str, value: Value| match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("`{key}` must be a text")),
    };
    let (context, rest) =
        match ["messages", "prompt", "completion", "text"].map(|key| record.remove(key)) {
            [Some(all), ..] => (Vec::new(), messages("messages", all)?),
            [_, Some(prompt @ Value::Array(_)), Some(completion), _] => {
                (messages("prompt", prompt)?, messages("completion", completion)?)
            }
            [_, Some(prompt), Some(completion), _] => {
                return Ok(Document::Completion {
                    prompt: text("prompt", prompt)?,
                    completion: text("completion", completion)?,
                });
            }
            [.., Some(whole)] => return Ok(Document::Text(text("text", whole)?)),
            [_, Some(_), ..] => return Err("`completion` has no value".into()),
            [_, _, Some(_), _] => return Err("`prompt` has no value".into()),
            _ => return Err(format!("which has {keys}, needs a value for {EXPECTED}")),
        };
    let answers = (context.len()..).zip(&rest).filter(|(_, message)| message.role == "assistant");
    let answers = Vec::from_iter(answers.map(|(index, _)| index));
    if answers.is_empty() {
        return Err("no message has the role `assistant`, so there is no answer to train on".into());
    }
    Ok(Document::Chat { messages: [context, rest].concat(), answers })
}
