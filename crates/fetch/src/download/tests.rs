//! Downloads of small made-up data sets, which the public catalogue cannot name.

mod archives;
mod caching;
mod hub_access;
mod hub_cache;
mod mirrors;
mod mock_hub;
mod rate_limits;
mod resuming;
#[path = "../../tests/fixtures/server.rs"]
mod server;
mod settings;
#[path = "../../tests/fixtures/zip_file.rs"]
mod zip_file;

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::checksum::Checksum;
use super::data_set::Listing;
use super::{Error, Fetcher};
use server::{Reply, Server};
pub(super) use zip_file::zip_of;

const FILE: &str = "toy.bin";

thread_local! {
    /// What this test's fetchers have slept for.
    static PAUSES: RefCell<Vec<Duration>> = const { RefCell::new(Vec::new()) };
}

/// Makes `fetcher` note its pauses in place of sleeping, and take none of its own accord.
fn without_pauses(mut fetcher: Fetcher) -> Fetcher {
    fetcher.backoff = Duration::ZERO;
    fetcher.sleep = |pause| PAUSES.with_borrow_mut(|pauses| pauses.push(pause));
    fetcher
}

fn contents() -> Vec<u8> {
    (0..=250).cycle().take(1000).collect()
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn good_server() -> Server {
    Server::start(|_, _| Reply::File(contents()))
}

/// A fetcher with a cache of its own, and no pause between retries.
pub(super) struct Fixture {
    pub(super) fetcher: Fetcher,
    cache: TempDir,
}

impl Fixture {
    pub(super) fn new() -> Self {
        let cache = tempfile::tempdir().unwrap();
        let get = |name: &str| (name == "GRADKILN_CACHE").then(|| cache.path().into());
        let fetcher = without_pauses(Fetcher::from_variables(get).unwrap());
        Self { fetcher, cache }
    }

    /// Fetches the data set `toy`, whose one file has to hold `contents()`, and reads that file.
    fn fetch(&self, origins: &[&Server]) -> Result<Vec<u8>, Error> {
        let digest = sha256(&contents());
        let folder = self.fetch_as(FILE, Checksum::Sha256(&digest), None, origins)?;
        Ok(fs::read(folder.join(FILE)).unwrap())
    }

    fn fetch_as(
        &self,
        file: &str,
        checksum: Checksum,
        unpacked: Option<&[&str]>,
        origins: &[&Server],
    ) -> Result<PathBuf, Error> {
        let origins: Vec<&str> = origins.iter().map(|server| server.url.as_str()).collect();
        self.fetcher.fetch_listing(&Listing {
            name: "toy",
            origins: &origins,
            files: &[(file, checksum)],
            unpacked,
        })
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.cache.path().join(PathBuf::from_iter(relative.split('/')))
    }

    pub(super) fn put(&self, relative: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), bytes).unwrap();
    }
}

#[track_caller]
fn assert_fails_with<T: std::fmt::Debug>(outcome: Result<T, Error>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
