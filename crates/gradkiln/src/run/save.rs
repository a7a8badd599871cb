//! The copy of the final weights that `--save` asks for.

use std::fs::File;
use std::io;
use std::path::Path;

use gradkiln_backend::internal::replace_with;

use crate::error::require;
use crate::files::WEIGHTS;
use crate::{Error, Result};

/// Better now than after hours of training.
pub(crate) fn check_save(to: &Path) -> Result<()> {
    let name = to.display();
    require(!to.is_dir(), format!("{name} is a folder, and the weights need a file's name"))?;
    let nearest = to.ancestors().skip(1).find(|folder| folder.exists());
    require(nearest.is_none_or(Path::is_dir), format!("{name} is below a file, not a folder"))
}

pub(crate) fn copy_weights(run: &Path, to: &Path) -> Result<()> {
    let weights = run.join(WEIGHTS);
    to.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(Error::unwritable(to))?;
    let mut weights = File::open(&weights).map_err(Error::unreadable(&weights))?;
    Ok(replace_with(to, |partial| io::copy(&mut weights, &mut File::create(partial)?).map(drop))?)
}
