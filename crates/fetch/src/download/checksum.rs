//! Verifying a downloaded file.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

/// What a good copy satisfies. Digests are in lower-case hexadecimal.
#[derive(Clone, Copy, Debug)]
pub(super) enum Checksum<'a> {
    Sha256(&'a str),
    /// For gzip files that mirrors and distributions recompress.
    GunzippedSha256(&'a str),
    /// Git's name for the contents: the SHA-1 of their length and themselves.
    GitBlob(&'a str),
    /// For a zip with no known digest. It catches damage, and not tampering.
    ZipCrcs,
}

impl Checksum<'_> {
    /// An error says what is wrong with the file.
    pub(super) fn verify(self, path: &Path) -> Result<(), String> {
        let file = File::open(path).map_err(|error| format!("it cannot be opened: {error}"))?;
        let file = BufReader::with_capacity(1 << 16, file);
        match self {
            Self::Sha256(expected) => compare::<Sha256>("its SHA-256", file, expected),
            Self::GunzippedSha256(expected) => {
                let contents = MultiGzDecoder::new(file);
                compare::<Sha256>("the SHA-256 of its contents", contents, expected)
            }
            Self::GitBlob(expected) => {
                let metadata = file.get_ref().metadata();
                let size = metadata.map_err(|error| format!("it cannot be read: {error}"))?.len();
                let header = format!("blob {size}\0");
                compare::<Sha1>("its Git hash", header.as_bytes().chain(file), expected)
            }
            Self::ZipCrcs => read_entries(file)
                .map_err(|error| format!("it is not a complete zip file: {error}")),
        }
    }
}

fn compare<D: Digest + Write>(
    what: &str,
    mut bytes: impl Read,
    expected: &str,
) -> Result<(), String> {
    let mut hasher = D::new();
    io::copy(&mut bytes, &mut hasher).map_err(|error| format!("it cannot be read: {error}"))?;
    let found: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    if found == expected { Ok(()) } else { Err(format!("{what} is {found}, not {expected}")) }
}

/// `zip` compares an entry's CRC when it is read to its end.
fn read_entries(file: BufReader<File>) -> io::Result<()> {
    let mut archive = ZipArchive::new(file)?;
    for index in 0..archive.len() {
        io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    }
    Ok(())
}
