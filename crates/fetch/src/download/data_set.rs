//! The data sets that can be fetched by name.

mod catalogue;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::checksum::Checksum;
use super::remote::{Failures, Remote};
use super::{Error, Fetcher, archive};

/// A data set that [`Fetcher::data_set`] can download.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataSet {
    /// Handwritten digits, as four gzip IDX files.
    Mnist,
    /// Clothes, in MNIST's format and under its file names.
    FashionMnist,
    /// Photos of 10 classes, as `data_batch_1.bin` to `data_batch_5.bin` and `test_batch.bin`.
    Cifar10,
    /// Photos of 100 classes, as `train.bin` and `test.bin`.
    Cifar100,
    /// 1.1 MB of Shakespeare, as `input.txt`.
    TinyShakespeare,
    /// The first 100 MB of an English Wikipedia dump, as `enwik8`.
    Enwik8,
}

impl DataSet {
    /// Every data set.
    pub const ALL: &[Self] = &[
        Self::Mnist,
        Self::FashionMnist,
        Self::Cifar10,
        Self::Cifar100,
        Self::TinyShakespeare,
        Self::Enwik8,
    ];

    /// The data set with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|set| set.name() == name)
    }

    /// Its name on the command line, in the cache and on a mirror, such as `fashion-mnist`.
    pub fn name(self) -> &'static str {
        self.listing().name
    }

    fn listing(self) -> &'static Listing<'static> {
        match self {
            Self::Mnist => &catalogue::MNIST,
            Self::FashionMnist => &catalogue::FASHION_MNIST,
            Self::Cifar10 => &catalogue::CIFAR_10,
            Self::Cifar100 => &catalogue::CIFAR_100,
            Self::TinyShakespeare => &catalogue::TINY_SHAKESPEARE,
            Self::Enwik8 => &catalogue::ENWIK8,
        }
    }
}

impl fmt::Display for DataSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a data set comes from, and what it consists of.
pub(super) struct Listing<'a> {
    pub(super) name: &'a str,
    pub(super) origins: &'a [&'a str],
    pub(super) files: &'a [(&'a str, Checksum<'a>)],
    /// If the files are archives, what a reader needs out of them.
    pub(super) unpacked: Option<&'a [&'a str]>,
}

impl Listing<'_> {
    fn file_names(&self) -> Vec<&str> {
        self.files.iter().map(|&(name, _)| name).collect()
    }
}

impl Fetcher {
    /// The folder that directly holds the data set's files, which are downloaded the first time.
    pub fn data_set(&self, data_set: DataSet) -> Result<PathBuf, Error> {
        self.fetch_listing(data_set.listing())
    }

    pub(super) fn fetch_listing(&self, listing: &Listing) -> Result<PathBuf, Error> {
        let folder = self.cache_dir().join("data").join(listing.name);
        self.publish(listing.name, &folder, |staging| {
            let stage = |&(file, checksum)| self.stage(listing, file, checksum, staging);
            listing.files.iter().map(stage).collect()
        })?;
        let needed = listing.unpacked.map_or_else(|| listing.file_names(), Vec::from);
        match needed.into_iter().find(|name| !folder.join(name).exists()) {
            Some(name) => Err(Error::corrupt(&folder, format_args!("it lacks {name}"))),
            None => Ok(folder),
        }
    }

    /// Puts one file's contents into `staging`, and returns the download.
    fn stage(
        &self,
        listing: &Listing,
        file: &str,
        checksum: Checksum,
        staging: &Path,
    ) -> Result<PathBuf, Error> {
        let remote = Remote { group: listing.name, file, checksum, origins: listing.origins };
        let mut failures = Failures::new();
        let Some(download) = self.fetch(&remote, &mut failures)? else {
            return Err(Error::Unavailable {
                failures,
                files: listing.file_names().into_iter().map(Into::into).collect(),
                folder: self.downloads(listing.name),
            });
        };
        if listing.unpacked.is_some() {
            self.reporter.say(format_args!("Unpacking {file}"));
            archive::unpack(&download, staging, |parts| Some(vec![*parts.last()?]))?;
        } else {
            // Not `fs::copy`, which would keep the permissions of a file that was placed by hand.
            let contents = fs::read(&download).map_err(Error::io("read", &download))?;
            let path = staging.join(file);
            fs::write(&path, contents).map_err(Error::io("write", &path))?;
        }
        Ok(download)
    }
}
