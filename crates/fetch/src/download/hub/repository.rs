//! One model's part of the cache, laid out as `huggingface_hub` does.
//!
//! ```text
//! models--OWNER--NAME/blobs/DIGEST             a file's contents
//!                     snapshots/COMMIT/FILE    a link to them
//!                     refs/REVISION            the commit that a branch or tag was last seen at
//!                     .no_exist/COMMIT/FILE    empty, for a file that the commit lacks
//! .locks/models--OWNER--NAME/DIGEST.lock
//! ```

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use super::name::{ModelName, is_git_hash};
use crate::download::Error;
use crate::download::cache::create_parent;

pub(super) struct Repository {
    pub(super) folder: PathBuf,
    locks: PathBuf,
}

impl Repository {
    pub(super) fn new(cache: &Path, model: &ModelName) -> Self {
        let name = format!("models--{}--{}", model.owner, model.name);
        Self { folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    pub(super) fn lock_file(&self, name: &str) -> PathBuf {
        self.locks.join(format!("{name}.lock"))
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// The snapshot of `revision`, if it has all the `files`.
    pub(super) fn complete_snapshot(&self, revision: &str, files: &[&str]) -> Option<PathBuf> {
        let snapshot = self.snapshot(&self.commit(revision)?);
        files.iter().all(|file| snapshot.join(file).is_file()).then_some(snapshot)
    }

    /// Whether it has the `file`, or knows that there is none.
    pub(super) fn knows(&self, commit: &str, file: &str) -> bool {
        self.snapshot(commit).join(file).is_file() || self.absence(commit, file).is_file()
    }

    pub(super) fn mark_absent(&self, commit: &str, file: &str) -> Result<(), Error> {
        let marker = self.absence(commit, file);
        create_parent(&marker)?;
        fs::write(&marker, "").map_err(Error::io("write", &marker))
    }

    fn absence(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(file)
    }

    /// The commit that `revision` is, or was last seen at.
    pub(super) fn commit(&self, revision: &str) -> Option<String> {
        if is_git_hash(revision) {
            return Some(revision.to_owned());
        }
        let stored = fs::read_to_string(self.reference(revision)).ok()?;
        Some(stored.trim().to_owned()).filter(|commit| is_git_hash(commit))
    }

    /// Records that `revision` is at `commit`. The caller holds the lock `refs`.
    pub(super) fn set_ref(&self, revision: &str, commit: &str) -> Result<(), Error> {
        // Not among the references, where Python's client would take it for one.
        let partial = self.partial_blob("refs")?;
        fs::write(&partial, commit).map_err(Error::io("write", &partial))?;
        publish(&partial, &self.reference(revision))
    }

    /// Where a blob is downloaded to. Its folder is created.
    pub(super) fn partial_blob(&self, digest: &str) -> Result<PathBuf, Error> {
        let partial = self.blob(digest).with_added_extension("incomplete");
        create_parent(&partial)?;
        Ok(partial)
    }

    /// Links `path` in a snapshot to a blob. The caller holds the blob's lock.
    pub(super) fn link(&self, digest: &str, path: &Path) -> Result<(), Error> {
        create_parent(path)?;
        // Windows lets only privileged users make links.
        #[cfg(unix)]
        let _ = std::os::unix::fs::symlink(Path::new("../../blobs").join(digest), path);
        if path.exists() {
            return Ok(());
        }
        // The file system has no links, or a broken one is in the way.
        let partial = self.partial_blob(digest)?;
        fs::copy(self.blob(digest), &partial).map_err(Error::io("write", &partial))?;
        publish(&partial, path)
    }

    pub(super) fn blob(&self, digest: &str) -> PathBuf {
        self.folder.join("blobs").join(digest)
    }

    fn reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs").join(revision)
    }
}

/// Without the sync, a power cut could leave the rename done and the file empty.
pub(super) fn publish(partial: &Path, path: &Path) -> Result<(), Error> {
    create_parent(path)?;
    let opened = OpenOptions::new().write(true).open(partial);
    opened.and_then(|file| file.sync_all()).map_err(Error::io("write", partial))?;
    fs::rename(partial, path).map_err(Error::io("write", path))
}
