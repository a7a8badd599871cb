//! Checkpoints of format 1, which held their facts as English sentences and their sinks by position.

use std::collections::BTreeMap;

use gradkiln_backend::State;
use gradkiln_data::LoaderIdentity;

use crate::identity::Identity;
use crate::sinks::file_name;
use crate::{Error, Result};

/// Format 1 did not store the number of sinks.
const MAX_SINKS: usize = 64;

/// Brings a checkpoint to format 2, unless it has that. `sinks` are the names of the fit's own.
pub(crate) fn upgrade(checkpoint: &mut State, sinks: &[String]) -> Result<()> {
    if checkpoint.contains("sinks") {
        return Ok(());
    }
    let facts: BTreeMap<String, String> = checkpoint.get("identity")?;
    let damaged = || Error::Setting("its description of the fit is damaged".into());
    checkpoint.put("identity", &identity(&facts).ok_or_else(damaged)?)?;
    checkpoint.put("scales_loss", &facts.contains_key("the scaling of the loss"))?;
    checkpoint.put("sinks", &sink_names(checkpoint, sinks))?;
    // It has no record of the learning rates, so there is nothing to compare or restore.
    checkpoint.put("rates", &[(); 0])?;
    Ok(checkpoint.put("trainable", &BTreeMap::<String, bool>::new())?)
}

fn identity(facts: &BTreeMap<String, String>) -> Option<Identity> {
    let fact = |subject: &str| facts.get(subject).map(String::as_str);
    let (end, watched) = fact("the watched value")?.strip_prefix("the ")?.split_once(' ')?;
    Some(Identity {
        named_val: Vec::new(),
        train: loader_identity(fact("the training data")?)?,
        val: loader_identity(fact("the validation data")?),
        batches_per_epoch: fact("the number of batches in an epoch")?.parse().ok()?,
        accumulate: fact("the number of batches in a step")?.parse().ok()?,
        seed: fact("the seed")?.parse().ok()?,
        optimizers: serde_json::from_str(fact("the list of optimizers")?).ok()?,
        watched: watched.into(),
        maximize: end == "highest",
        averages_weights: fact("the averaging of weights")? == "on",
        restores_best: fact("the restoring of the best weights")? == "on",
    })
}

/// Reads `48 examples (checksum b7292024) in 6 batches of 8, shuffled by seed 0`.
pub fn loader_identity(sentence: &str) -> Option<LoaderIdentity> {
    let after = |words: &str| sentence.split_once(words)?.1.split([' ', ',', ')']).next();
    Some(LoaderIdentity {
        examples: sentence.split_once(' ')?.0.parse().ok()?,
        checksum: after("checksum ").and_then(|digits| u32::from_str_radix(digits, 16).ok()),
        batches: after(" in ")?.parse().ok()?,
        batch_size: after("batches of ")?.parse().ok()?,
        shuffle_seed: after("seed ").and_then(|seed| seed.parse().ok()),
    })
}

/// A log stored its length under its file's name. Any other sink is the one at its position.
fn sink_names(checkpoint: &State, sinks: &[String]) -> Vec<String> {
    let has_length =
        |index, sink: &str| checkpoint.contains(&format!("sink.{index}/{}", file_name(sink)));
    let is_log = |sink: &str| (0..MAX_SINKS).any(|index| has_length(index, sink));
    let name = |index| match sinks.iter().find(|sink| has_length(index, sink)) {
        Some(log) => file_name(log).to_owned(),
        None => sinks.get(index).filter(|sink| !is_log(sink)).cloned().unwrap_or("gone".into()),
    };
    (0..MAX_SINKS).map(name).collect()
}
