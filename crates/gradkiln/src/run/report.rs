//! The report of one run.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use gradkiln_backend::DeviceChoice;
use gradkiln_backend::internal::write_atomically;
use gradkiln_report::{Line, RunPage};
use gradkiln_train::Summary;
use gradkiln_train::sinks::Pictures;
use serde_json::Value;

use super::prepare::{Known, prepare};
use crate::error::require;
use crate::files::{
    CARD, CONFIG, METRICS, PICTURES, REPORT, SUMMARY, WEIGHTS, folder_name, read_json,
};
use crate::job::{Launch, Review};
use crate::stored::read_card_with_split;
use crate::{Error, Recipe, Registry, Result};

/// Reads the model and its data again. Without them the report still has its curves, and the
/// reason is returned.
pub(crate) fn report_again(folder: &Path, registry: &Arc<Registry>) -> Result<Option<String>> {
    if !folder.join(CONFIG).exists() {
        let reason = format!("this is not a run folder: it has no `{CONFIG}`");
        return Err(Error::bad_file(folder, reason));
    }
    let mut notes = Vec::new();
    let mut review = || {
        require(folder.join(WEIGHTS).exists(), format!("this run has no `{WEIGHTS}` yet"))?;
        let recipe = Recipe::of_run(folder, registry)?;
        let card = read_card_with_split(&folder.join(CARD), &recipe.settings)?;
        let device = DeviceChoice::Auto.resolve()?;
        let launch = Launch { device, verbose: false, loads_weights: false };
        let prepared = prepare(&recipe, Known { card: Some(card), data: None }, launch)?;
        notes = prepared.notes;
        prepared.job.params().load(folder.join(WEIGHTS))?;
        prepared.job.review()
    };
    let review = review();
    write_run_report(folder, notes, review)
}

/// Returns the reason if no example could be scored.
pub(super) fn write_run_report(
    folder: &Path,
    mut notes: Vec<String>,
    review: Result<Review>,
) -> Result<Option<String>> {
    let read = |name| {
        std::fs::read_to_string(folder.join(name)).map_err(Error::unreadable(&folder.join(name)))
    };
    let summary: Option<Summary> =
        folder.join(SUMMARY).exists().then(|| read_json(&folder.join(SUMMARY))).transpose()?;
    let failure = review.as_ref().err().map(|error| format!("No example was scored: {error}"));
    let Review { scores, baselines, importances, warnings } = review.unwrap_or_default();
    notes.extend(warnings.into_iter().chain(failure.clone()));
    notes.extend(
        summary
            .iter()
            .filter_map(|it| Some(format!("Training diverged: {}", it.divergence.as_ref()?))),
    );

    let page = RunPage {
        title: folder_name(folder),
        facts: summary.as_ref().map_or(vec![("state".into(), "not finished".into())], facts),
        metrics: summary.map(|summary| summary.metrics).unwrap_or_default(),
        // A run that is going on, or was killed, may end in half a line.
        lines: read(METRICS)?.lines().filter_map(line).collect(),
        pictures: pictures(&folder.join(PICTURES))?,
        scores,
        baselines,
        importances,
        notes,
        recipe: read(CONFIG)?,
    };
    write_atomically(&folder.join(REPORT), page.html().as_bytes())?;
    Ok(failure)
}

/// The last picture of each name, and up to three that lead to it.
fn pictures(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    const MAX_NAMES: usize = 16;
    let mut shown = Vec::new();
    for all in Pictures::list(folder).chunk_by(|a, b| a.0 == b.0).take(MAX_NAMES) {
        for index in BTreeSet::from_iter((0..4).map(|part| part * (all.len() - 1) / 3)) {
            let (name, step, path) = &all[index];
            shown.push((
                format!("{name}, step {step}"),
                std::fs::read(path).map_err(Error::unreadable(path))?,
            ));
        }
    }
    Ok(shown)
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
