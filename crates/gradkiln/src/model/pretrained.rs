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

pub(crate) fn find(name: &str, shows_progress: bool) -> Result<Option<Pretrained>> {
    let folder = match (local_folder(name), name.strip_prefix("hf:")) {
        (Some(folder), _) => folder.into(),
        (None, Some(model)) => Fetcher::from_env()?.verbose(shows_progress).hub_model(model)?,
        (None, None) => return Ok(None),
    };
    Ok(Some(Pretrained::open(folder)?))
}
