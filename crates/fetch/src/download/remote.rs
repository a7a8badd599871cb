//! Getting one checked file: from the user's hand, a mirror or its publisher.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::check::Check;
use super::http::{Failure, Source, partial_size, shown};
use super::{Error, Fetcher};

/// How often a server is asked again in a row with nothing gained.
const RETRIES: u32 = 3;

/// A file that can be downloaded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Remote<'a> {
    /// Its folder, both on a mirror and among the cache's downloads.
    pub(super) group: &'a str,
    pub(super) file: &'a str,
    pub(super) check: Check<'a>,
    /// The addresses of the folders in which its publishers keep it.
    pub(super) publishers: &'a [&'a str],
}

/// The sources that have failed so far, each with its reason.
pub(super) type Failures = Vec<String>;

impl Fetcher {
    /// A good copy among the cache's downloads, or `None` if every source has joined `failures`.
    ///
    /// The caller has to hold the lock of the remote's group.
    pub(super) fn obtain(
        &self,
        remote: &Remote,
        failures: &mut Failures,
    ) -> Result<Option<PathBuf>, Error> {
        let path = self.downloads(remote.group).join(remote.file);
        if path.exists() {
            // A download gets this name only once it is checked, so a bad file is the user's to delete.
            (remote.check.apply(&path)).map_err(|problem| Error::corrupt(&path, problem))?;
            return Ok(Some(path));
        }
        let partial = path.with_added_extension("part");
        for url in self.addresses(remote) {
            match self.download(Source { url: &url, token: None }, &partial, remote.check) {
                Ok(()) => {
                    fs::rename(&partial, &path).map_err(Error::io("write", &path))?;
                    return Ok(Some(path));
                }
                Err(
                    Failure::Passing(reason)
                    | Failure::Throttled(reason, _)
                    | Failure::Lasting(reason),
                ) => {
                    failures.push(format!("{} {reason}", shown(&url)));
                }
                Err(Failure::Local(error)) => return Err(error),
            }
        }
        if self.mirror_only {
            let skipped = remote.publishers.iter().map(|base| url(base, remote.file));
            failures.extend(skipped.map(|url| format!("{url} is barred by GRADKILN_MIRROR_ONLY")));
        }
        Ok(None)
    }

    /// A mirror may keep its files in a folder for each group, or all in one.
    fn addresses(&self, remote: &Remote) -> Vec<String> {
        let mirrors = self.mirrors.iter();
        let mut bases: Vec<String> = mirrors
            .flat_map(|mirror| [format!("{mirror}/{}", remote.group), mirror.clone()])
            .collect();
        if !self.mirror_only {
            bases.extend(remote.publishers.iter().map(|&base| base.to_owned()));
        }
        bases.iter().map(|base| url(base, remote.file)).collect()
    }

    /// Completes `partial`, and checks it.
    pub(super) fn download(
        &self,
        source: Source,
        partial: &Path,
        check: Check,
    ) -> Result<(), Failure> {
        // Bytes left by another run or another server may be the bad ones, so this server is blamed
        // only for a file that is all its own.
        let inherited = partial_size(partial) > 0;
        self.with_retries(source.url, || partial_size(partial), || self.request(source, partial))?;
        let Err(problem) = check.apply(partial) else {
            return Ok(());
        };
        fs::remove_file(partial).map_err(Error::io("delete", partial))?;
        if inherited {
            return self.download(source, partial, check);
        }
        Err(Failure::Lasting(format!("sent a bad file: {problem}")))
    }

    /// Repeats `attempt` after a passing failure: a few times, and for as long as `progress` grows.
    pub(super) fn with_retries<T>(
        &self,
        url: &str,
        progress: impl Fn() -> u64,
        attempt: impl Fn() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut furthest = progress();
        let (mut retries, mut allowance) = (0, self.longest_wait);
        loop {
            let outcome = attempt();
            let reached = progress();
            if reached > furthest {
                (furthest, retries, allowance) = (reached, 0, self.longest_wait);
            }
            let (reason, wait) = match outcome {
                Err(Failure::Throttled(reason, wait)) if wait > allowance => {
                    let (asked, most) = (wait.as_secs(), self.longest_wait.as_secs());
                    let reason = format!(
                        "{reason} and asks for a wait of {asked} s, but gradkiln waits for at \
                         most {most} s in all: try again later"
                    );
                    return Err(Failure::Throttled(reason, wait));
                }
                Err(Failure::Throttled(reason, wait)) if retries < RETRIES => (reason, wait),
                Err(Failure::Passing(reason)) if retries < RETRIES => (reason, Duration::ZERO),
                outcome => return outcome,
            };
            let when = if wait.is_zero() { String::new() } else { format!(" in {wait:.0?}") };
            self.reporter.say(format_args!("{} {reason}; trying again{when}", shown(url)));
            (self.sleep)(wait.max(self.retry_pause * (1 << retries)));
            (retries, allowance) = (retries + 1, allowance - wait);
        }
    }
}

/// S3 takes a `+` in a path for a space.
fn url(base: &str, file: &str) -> String {
    format!("{base}/{}", file.replace('+', "%2B"))
}
