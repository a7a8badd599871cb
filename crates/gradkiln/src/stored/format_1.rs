//! Cards and studies of format 1. Its checkpoints are `gradkiln_train::format_1`'s.
//!
//! A card of format 1 has no split, so this draws it once more as release 0.1.0 did.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gradkiln_data::bytes::Windows;
use gradkiln_data::inputs::photos::holds_class_folders;
use gradkiln_data::photos::{self, SplitFolders};
use gradkiln_data::table::{Encoding, Table};
use gradkiln_data::{DataKind, npz, split_by_class};
use gradkiln_train::format_1::loader_identity;
use serde_json::{Value, json};

use crate::files::CARD;
use crate::job::Card;
use crate::jobs::inputs::READS;
use crate::jobs::inputs::pictures::in_memory;
use crate::jobs::inputs::table::TableInput;
use crate::jobs::{Inputs, Signature, TrainingData};
use crate::recipe::{Settings, Source};
use crate::{RecipeBuilder, Result};

/// The keys that a built-in recipe has given another value since.
const CHANGED_DEFAULTS: [&str; 1] = ["augment.flip"];

/// There was one job, the objective had no name, and a target's mean and deviation were lists of one.
pub(super) fn upgrade_card(card: &mut Card) -> Result<()> {
    let scaling: Value = card.get("target_scaling")?;
    let objective = if scaling.is_object() {
        card.set("target_scaling", json!({ "mean": scaling["mean"][0], "std": scaling["std"][0] }));
        "values"
    } else if card.get::<Vec<String>>("classes")?.is_empty() {
        "next_token"
    } else {
        "classes"
    };
    card.set("job", "supervised");
    card.set("objective", objective);
    Ok(())
}

pub(super) fn training_data(card: &Card, recipe: &Settings) -> Result<TrainingData> {
    let (signature, reads) = (card.fields::<Signature>()?, card.get::<Value>(READS)?);
    let (source, classes) = (Source::find(&recipe.data.source)?, &signature.head.classes);
    let draw = |examples, rows: Vec<usize>, labels: &[i64]| {
        let draw = |fraction| split_by_class(labels, fraction, recipe.seed);
        let mut split = recipe.data.val_fraction().map(draw).transpose()?;
        split.iter_mut().flat_map(|split| &mut split.val).for_each(|at| *at = rows[*at]);
        Ok(TrainingData::new(examples, &rows, split))
    };
    let draw_from_all = |labels: &[i64]| draw(labels.len(), (0..labels.len()).collect(), labels);

    match (reads["kind"].as_str(), source.format()?) {
        (Some("bytes"), _) => {
            let bytes = Windows::open(source.path(false)?, signature.input[0] as usize)?.scored();
            let most =
                if recipe.data.val.is_none() { f64::from(1 << 20) / bytes as f64 } else { 1.0 };
            let tail = recipe.data.val_fraction().map(|fraction| fraction.min(most));
            Ok(TrainingData { tail, ..TrainingData::default() })
        }
        (Some("table"), _) => {
            let input: TableInput = card.get(READS)?;
            let (table, encoding) = (input.read_table(&Inputs::of(recipe))?, &input.encoding);
            let mut rows = encoding.labelled_rows(&table)?;
            rows.retain(|&row| !was_dropped(&table, row));
            let split = draw(table.rows(), rows.clone(), &labels_of(encoding, &table, &rows)?)?;
            Ok(TrainingData { notes: encoding.describe(), ..split })
        }
        (_, DataKind::Idx | DataKind::Cifar) => {
            draw_from_all(in_memory::read(&source, false)?.train.labels())
        }
        (_, DataKind::Npz) => {
            let archive = npz::read(source.path(false)?)?;
            let target = archive.target()?;
            draw_from_all(&if classes.is_empty() {
                vec![0; target.values().len()]
            } else {
                target.labels(classes)?
            })
        }
        _ => {
            let root = source.path(false)?;
            let folders = split_folders(&root)?;
            let mut train = photos::scan_splits(&root, &folders, classes)?.train;
            if recipe.data.skip_broken {
                train = train.without_broken()?.0;
            }
            let split = match folders.val.is_some() && recipe.data.val.is_none() {
                true => TrainingData::of_all(train.labels().len(), None),
                false => draw_from_all(train.labels())?,
            };
            Ok(TrainingData { folders: Some(folders), ..split })
        }
    }
}

fn labels_of(encoding: &Encoding, table: &Table, rows: &[usize]) -> Result<Vec<i64>> {
    match encoding.classes() {
        [] => Ok(vec![0; rows.len()]),
        _ => Ok(encoding.targets(table, rows)?.try_into()?),
    }
}

/// Any row that equalled the header was dropped, and any last row that began with a new word for a total.
fn was_dropped(table: &Table, row: usize) -> bool {
    const WORDS: [&str; 8] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];
    let cell = |row, name: &str| table.cell(row, name).unwrap_or_default();
    let is_total = |name: &String| {
        let word = cell(row, name);
        WORDS.contains(&word.trim_end_matches(':').to_lowercase().as_str())
            && (0..row).all(|above| cell(above, name) != word)
    };
    let first_filled = || table.names().iter().find(|name| !cell(row, name).is_empty());
    table.names().iter().all(|name| cell(row, name) == name)
        || (row > 1 && row + 1 == table.rows() && first_filled().is_some_and(is_total))
}

/// Only folders with exactly these names were splits.
fn split_folders(root: &Path) -> Result<SplitFolders> {
    let mut folders = SplitFolders::default();
    for entry in std::fs::read_dir(root).map_err(crate::Error::unreadable(root))?.flatten() {
        let name = PathBuf::from(entry.file_name());
        let is_split =
            || if entry.path().is_dir() { holds_class_folders(&entry.path()) } else { Ok(false) };
        match name.to_string_lossy().to_lowercase().as_str() {
            "train" | "training" if is_split()? => folders.train = name,
            "val" | "valid" | "validation" if is_split()? => folders.val = Some(name),
            "test" | "testing" if is_split()? => folders.test = Some(name),
            _ => {}
        }
    }
    Ok(folders)
}

/// Brings a study's `config` to format 2. It had no card, so that of a trial in `folder` is taken,
/// and no record of the command, which is `command` if that gives the same settings.
pub(crate) fn upgrade_study_config(
    config: &Value,
    folder: Option<&Path>,
    command: &RecipeBuilder,
) -> Value {
    let mut settings = config["settings"].as_object().cloned().unwrap_or_default();
    let mut loader = |subject| settings.remove(subject)?.as_str().and_then(loader_identity);
    let (train, val) = (loader("the training data"), loader("the validation data"));
    let initial_weights = settings.remove("the checksum of the first weights");
    let (searched, fixed): (BTreeMap<_, _>, BTreeMap<_, _>) =
        settings.into_iter().partition(|(_, value)| value == "searched");

    let is_same_command = command.build().is_ok_and(|recipe| {
        let now = recipe.settings.comparable(&[]).0;
        let is_free = |key: &str| {
            key == "train.restore_best" || (CHANGED_DEFAULTS.contains(&key) && !command.sets(key))
        };
        fixed.iter().all(|(key, value)| is_free(key) || now.get(key) == Some(value))
    });
    let varies_data = searched.keys().any(|key| key.starts_with("data.") || key == "seed");
    let card = folder.filter(|_| !varies_data).and_then(|folder| {
        let mut trials = Vec::from_iter(
            std::fs::read_dir(folder.join("trials")).ok()?.flatten().map(|entry| entry.path()),
        );
        trials.sort();
        let trial = trials
            .into_iter()
            .chain([folder.join("best")])
            .find(|trial| trial.join(CARD).exists())?;
        let recipe = command.clone().resuming(&trial).build().ok()?;
        super::read_card_with_split(&trial.join(CARD), &recipe.settings).ok()
    });
    // Of a path only the last part was kept.
    let as_path = |value: Value| {
        value.as_str().and_then(|text| text.strip_prefix('…')).map_or(value.clone(), Value::from)
    };
    json!({
        "format": 2,
        "id": config["id"],
        "command": is_same_command.then(|| command.given().ok()).flatten(),
        "settings": BTreeMap::from_iter(fixed.into_iter().map(|(key, value)| (key, as_path(value)))),
        "searched": Vec::from_iter(searched.keys()),
        "space": {},
        "train": train,
        "val": val,
        "initial_weights": initial_weights,
        "card": card,
    })
}
