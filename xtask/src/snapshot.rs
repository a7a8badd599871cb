//! The files of a commit or of the working tree, for builds that must not touch the checkout.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files;
use crate::process::output;

/// Files by relative path.
pub(crate) struct Snapshot(BTreeMap<PathBuf, File>);

#[derive(PartialEq)]
struct File {
    contents: Vec<u8>,
    is_program: bool,
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self { contents: files::read(path)?, is_program: files::is_program(path) })
    }
}

impl Snapshot {
    pub(crate) fn of_commit(root: &Path, commit: &str) -> Result<Self> {
        let archive = output(git(root).args(["archive", "--format=tar", commit]))?;
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(archive.as_slice()).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() {
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents)?;
                let is_program = entry.header().mode()? & 0o100 != 0;
                files.insert(entry.path()?.into_owned(), File { contents, is_program });
            }
        }
        Ok(Self(files))
    }

    /// Every file that git does not ignore, committed or not.
    pub(crate) fn of_working_tree(root: &Path) -> Result<Self> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let names = String::from_utf8(output(git(root).args(list))?)
            .context("a file's name in the checkout is not Unicode")?;
        // A deleted file is listed until its deletion is staged.
        let present = names.split('\0').filter(|name| root.join(name).is_file());
        let files = present.map(|name| Ok((name.into(), File::read(&root.join(name))?)));
        files.collect::<Result<_>>().map(Self)
    }

    /// Makes `folder` hold these files and no others.
    ///
    /// A file that is right already keeps its time, so cargo builds again exactly what differs.
    pub(crate) fn mirror_into(&self, folder: &Path) -> Result<()> {
        self.remove_others(folder, Path::new(""))?;
        for (name, file) in &self.0 {
            let path = folder.join(name);
            if !File::read(&path).is_ok_and(|present| present == *file) {
                files::write(&path, &file.contents)?;
                files::set_program(&path, file.is_program)?;
            }
        }
        Ok(())
    }

    fn remove_others(&self, root: &Path, folder: &Path) -> Result<()> {
        for path in files::list(&root.join(folder))? {
            let name = path.strip_prefix(root)?;
            let is_parent = |file: &PathBuf| file != name && file.starts_with(name);
            if path.is_dir() && self.0.keys().any(is_parent) {
                self.remove_others(root, name)?;
            } else if path.is_dir() || !self.0.contains_key(name) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}

/// The short name of the commit that `reference` stands for.
pub(crate) fn resolve(root: &Path, reference: &OsStr) -> Result<String> {
    let mut commit = reference.to_owned();
    commit.push("^{commit}");
    let verify = ["rev-parse", "--short", "--verify", "--quiet", "--end-of-options"];
    let name = output(git(root).args(verify).arg(commit))
        .with_context(|| format!("git knows no commit `{}`", reference.display()))?;
    Ok(String::from_utf8_lossy(&name).trim().to_owned())
}

/// Git in `root`, whichever repository a calling hook has named in the environment.
pub(crate) fn git(root: &Path) -> Command {
    let mut git = Command::new("git");
    for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        git.env_remove(variable);
    }
    git.current_dir(root);
    git
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_mirror_changes_only_what_differs() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let mirror = |files: &[(&str, &str)]| {
            let files = files.iter().map(|&(name, text)| {
                (name.into(), File { contents: text.into(), is_program: name == "d/e" })
            });
            Snapshot(files.collect()).mirror_into(folder.path()).unwrap();
        };
        mirror(&[("a/same", "1"), ("a/edited", "1"), ("a/gone", "1"), ("b/c", "1"), ("d", "1")]);
        let same = fs::File::options().write(true).open(path("a/same")).unwrap();
        same.set_modified(SystemTime::UNIX_EPOCH).unwrap();

        mirror(&[("a/same", "1"), ("a/edited", "2"), ("b", "2"), ("d/e", "2")]);
        assert_eq!(path("a/same").metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
        for name in ["a/edited", "b", "d/e"] {
            assert_eq!(fs::read_to_string(path(name)).unwrap(), "2");
        }
        assert!(!path("a/gone").exists());
        assert_eq!(["b", "d/e"].map(|name| files::is_program(&path(name))), [false, cfg!(unix)]);
    }
}
