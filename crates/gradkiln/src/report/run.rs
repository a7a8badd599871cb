//! The report of one run.

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
use gradkiln_train::Summary;
use serde_json::Value;

use super::{REPORT, scores};
use crate::run::folder::{CARD, CONFIG, METRICS, SUMMARY};
use crate::sources::Prepared;
use crate::stored::{read_card_with_split, read_json};
use crate::{Error, Model, Recipe, Result};
use gradkiln_report::{Line, RunPage};

/// Reads the model and its data again. Without them the report still has its curves.
pub(super) fn report_again(folder: &Path) -> Result<Option<String>> {
    if !folder.join(CONFIG).exists() {
        return Err(Error::bad_file(
            folder,
            format!("this is not a run folder: it has no `{CONFIG}`"),
        ));
    }
    let scored = || {
        let (recipe, model) = (Recipe::of_run(folder)?, Model::open(folder)?);
        let card = read_card_with_split(&folder.join(CARD), &recipe.sections)?;
        Ok((model, Prepared::load(&recipe, Some(&card), false)?))
    };
    match scored() {
        Ok((model, data)) => write_run_report(folder, Ok((&model, &data))),
        Err(error) => write_run_report(folder, Err(error)),
    }
}

/// Returns the reason if no example could be scored.
pub(crate) fn write_run_report(
    folder: &Path,
    scored: Result<(&Model, &Prepared)>,
) -> Result<Option<String>> {
    let read = |name| {
        std::fs::read_to_string(folder.join(name)).map_err(Error::unreadable(&folder.join(name)))
    };
    let summary: Option<Summary> =
        folder.join(SUMMARY).exists().then(|| read_json(&folder.join(SUMMARY))).transpose()?;
    let mut notes = scored.as_ref().map_or(Vec::new(), |(_, data)| data.notes.clone());
    if let (Ok((_, data)), Some(summary)) = (&scored, &summary) {
        notes.extend(data.baseline_warning(summary)?);
    }
    let scores = scored.and_then(|(model, data)| scores::of(model, data));
    let warning = scores.as_ref().err().map(|error| format!("No example was scored: {error}"));
    notes.extend(warning.clone());

    let page = RunPage {
        title: super::title_of(folder),
        facts: summary.as_ref().map_or(vec![("state".into(), "not finished".into())], facts),
        metrics: summary.map(|summary| summary.metrics).unwrap_or_default(),
        // A run that is going on, or was killed, may end in half a line.
        lines: read(METRICS)?.lines().filter_map(line).collect(),
        scores: scores.unwrap_or_default(),
        notes,
        recipe: read(CONFIG)?,
    };
    write_atomically(&folder.join(REPORT), page.html().as_bytes())?;
    Ok(warning)
}

fn facts(summary: &Summary) -> Vec<(String, String)> {
    let weights = summary
        .best_epoch
        .filter(|_| summary.restored_best)
        .map_or("the last".into(), |epoch| format!("of epoch {epoch}"));
    let facts = [
        ("stopped as", summary.stop_reason.to_string()),
        ("epochs", summary.epochs.to_string()),
        ("steps", summary.steps.to_string()),
        ("weights", weights),
        ("parameters", summary.parameters.to_string()),
        ("time", format!("{:.1} s on {}", summary.seconds, summary.device)),
    ];
    facts.into_iter().map(|(name, fact)| (name.into(), fact)).collect()
}

fn line(text: &str) -> Option<Line> {
    let line: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
    let values = line.iter().filter(|(name, _)| name.contains('/'));
    Some(Line {
        is_epoch: *line.get("kind")? == "epoch",
        epoch: line.get("epoch")?.as_u64()?,
        step: line.get("step")?.as_u64()?,
        lr: line.get("lr")?.as_f64()?,
        values: values
            .map(|(name, value)| (name.clone(), value.as_f64().unwrap_or(f64::NAN)))
            .collect(),
    })
}
