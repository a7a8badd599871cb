//! Getting one verified file: one that the user has put in the cache, or from a mirror or its origin.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::checksum::Checksum;
use super::http::{Failure, Retry, Source, partial_size};
use super::{Error, Fetcher};

/// How many retries in a row may make no progress.
const RETRIES: u32 = 3;

/// A file that can be downloaded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Remote<'a> {
    /// Its folder, both on a mirror and among the cache's downloads.
    pub(super) group: &'a str,
    pub(super) file: &'a str,
    pub(super) checksum: Checksum<'a>,
    /// The URLs of the folders that it is published in.
    pub(super) origins: &'a [&'a str],
}

/// The sources that have failed so far, each with its reason.
pub(super) type Failures = Vec<String>;

impl Fetcher {
    /// A good copy among the cache's downloads, or `None` if every source has failed, as `failures` says.
    ///
    /// The caller has to hold the lock of the remote's group.
    pub(super) fn fetch(
        &self,
        remote: &Remote,
        failures: &mut Failures,
    ) -> Result<Option<PathBuf>, Error> {
        let path = self.downloads(remote.group).join(remote.file);
        if path.exists() {
            // A download gets this name only once it is checked, so a bad file is the user's to delete.
            (remote.checksum.verify(&path)).map_err(|problem| Error::corrupt(&path, problem))?;
            return Ok(Some(path));
        }
        let partial = path.with_added_extension("part");
        // S3 takes a `+` in a path for a space.
        let (group, file) = (remote.group, remote.file.replace('+', "%2B"));
        let origins = remote.origins.iter().map(|base| format!("{base}/{file}"));
        // A mirror may keep its files in a folder for each group, or all in one.
        let layouts = |base| [format!("{base}/{group}/{file}"), format!("{base}/{file}")];
        let mirrors = self.mirrors.iter().flat_map(layouts);
        for url in mirrors.chain(origins.clone().filter(|_| !self.mirror_only)) {
            match self.download(Source { url: &url, token: None }, &partial, remote.checksum) {
                Ok(()) => {
                    fs::rename(&partial, &path).map_err(Error::io("write", &path))?;
                    return Ok(Some(path));
                }
                Err(Failure::Server(reason, _)) => failures.push(reason),
                Err(Failure::Local(error)) => return Err(error),
            }
        }
        for url in origins.filter(|_| self.mirror_only) {
            failures.push(format!("{url} is skipped because of GRADKILN_MIRROR_ONLY"));
        }
        Ok(None)
    }

    /// Completes `partial`, and verifies it.
    pub(super) fn download(
        &self,
        source: Source,
        partial: &Path,
        checksum: Checksum,
    ) -> Result<(), Failure> {
        // Bytes left by another run or another server may be the bad ones, so this server is blamed
        // only for a file that is all its own.
        let is_resumed = partial_size(partial) > 0;
        self.with_retries(source.url, || partial_size(partial), || self.get(source, partial))?;
        let Err(problem) = checksum.verify(partial) else {
            return Ok(());
        };
        fs::remove_file(partial).map_err(Error::io("delete", partial))?;
        if is_resumed {
            return self.download(source, partial, checksum);
        }
        Err(Failure::Server(format!("sent a bad file: {problem}"), Retry::Never).at(source.url))
    }

    /// Repeats `attempt` after a transient failure: a few times, and for as long as `progress` grows.
    pub(super) fn with_retries<T>(
        &self,
        url: &str,
        progress: impl Fn() -> u64,
        attempt: impl Fn() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut best_progress = progress();
        let (mut retries, mut wait_budget) = (0, self.max_wait);
        loop {
            let outcome = attempt().map_err(|failure| failure.at(url));
            let reached = progress();
            if reached > best_progress {
                (best_progress, retries, wait_budget) = (reached, 0, self.max_wait);
            }
            let (reason, wait) = match outcome {
                Err(Failure::Server(reason, Retry::After(wait))) if wait > wait_budget => {
                    let (asked, max) = (wait.as_secs(), self.max_wait.as_secs());
                    let reason = format!(
                        "{reason} and asks for a wait of {asked} s, but gradkiln waits for at \
                         most {max} s in all: try again later"
                    );
                    return Err(Failure::Server(reason, Retry::After(wait)));
                }
                _ if retries == RETRIES => return outcome,
                Err(Failure::Server(reason, Retry::After(wait))) => (reason, wait),
                Err(Failure::Server(reason, Retry::Soon)) => (reason, Duration::ZERO),
                _ => return outcome,
            };
            let when = if wait.is_zero() { String::new() } else { format!(" in {wait:.0?}") };
            self.reporter.say(format_args!("{reason}; trying again{when}"));
            (self.sleep)(wait.max(self.backoff * (1 << retries)));
            (retries, wait_budget) = (retries + 1, wait_budget - wait);
        }
    }
}
