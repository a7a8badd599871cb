//! Model names that mean pretrained weights: `hf:OWNER/NAME[@REVISION]`, or a local folder.

use std::path::Path;

use gradkiln_fetch::Fetcher;
use gradkiln_models::networks;
use gradkiln_models::pretrained::Pretrained;

use crate::Result;

/// The folder that `name` means, with or without `hf:` before it. A built-in name wins.
pub(crate) fn local_folder(name: &str) -> Option<&str> {
    let path = name.strip_prefix("hf:").unwrap_or(name);
    // A stored recipe has the absolute path, and has to open after the folder has moved.
    let is_folder = Path::new(path).is_dir() || Path::new(path).is_absolute();
    (!networks::catalogue().names().contains(&name) && is_folder).then_some(path)
}

pub(crate) fn is_pretrained(name: &str) -> bool {
    name.starts_with("hf:") || local_folder(name).is_some()
}

/// The weights that a recipe names, with their commit if they are the hub's. A `commit` that is
/// known stands in for the name's revision, which may have moved.
pub(crate) fn find(
    name: &str,
    commit: Option<&str>,
    shows_progress: bool,
) -> Result<Option<(Pretrained, Option<String>)>> {
    if let Some(folder) = local_folder(name) {
        return Ok(Some((Pretrained::open(folder)?, None)));
    }
    let Some(model) = name.strip_prefix("hf:") else { return Ok(None) };
    let repository = model.split('@').next().unwrap_or(model);
    let model = commit.map_or(model.into(), |commit| format!("{repository}@{commit}"));
    let snapshot = Fetcher::from_env()?.verbose(shows_progress).hub_model(&model)?;
    // The hub's cache names each snapshot by its commit.
    let commit = snapshot.file_name().map(|commit| commit.to_string_lossy().into_owned());
    Ok(Some((Pretrained::open(snapshot)?, commit)))
}
