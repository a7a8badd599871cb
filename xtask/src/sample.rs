//! Extracts the embedded sample from Fashion-MNIST.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::files;

pub(crate) const FOLDER: &str = "crates/gradkiln/sample";
const DEBIAN_PACKAGE: &str = "dataset-fashion-mnist";
const IMAGE_BYTES: usize = 28 * 28;
const IMAGES_HEADER_BYTES: usize = 16;
const LABELS_HEADER_BYTES: usize = 8;

/// The digests are of the decompressed files, since Debian recompresses them.
struct Split {
    name: &'static str,
    per_class: usize,
    images_sha256: &'static str,
    labels_sha256: &'static str,
}

const SPLITS: [Split; 2] = [
    Split {
        name: "train",
        per_class: 1000,
        images_sha256: "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        labels_sha256: "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    },
    Split {
        name: "t10k",
        per_class: 200,
        images_sha256: "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        labels_sha256: "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    },
];

/// Writes the sample's four files into `sample`, from the whole set in `source` or Debian's copy.
pub(crate) fn extract(source: Option<PathBuf>, sample: &Path) -> Result<()> {
    let source = source.map_or_else(debian_folder, Ok)?;
    for split in SPLITS {
        let images_name = format!("{}-images-idx3-ubyte.gz", split.name);
        let labels_name = format!("{}-labels-idx1-ubyte.gz", split.name);
        let images = read_verified(&source.join(&images_name), split.images_sha256)?;
        let labels = read_verified(&source.join(&labels_name), split.labels_sha256)?;

        let rows = first_of_each_class(&labels[LABELS_HEADER_BYTES..], split.per_class);
        let images = select(&images, IMAGES_HEADER_BYTES, IMAGE_BYTES, &rows)?;
        let labels = select(&labels, LABELS_HEADER_BYTES, 1, &rows)?;
        write_gzip(&sample.join(images_name), &images)?;
        write_gzip(&sample.join(labels_name), &labels)?;
    }
    Ok(())
}

/// Writes the sample's four files into `folder` without compression, as `tch` reads them.
pub(crate) fn unzip(sample: &Path, folder: &Path) -> Result<()> {
    for file in files::list(sample)? {
        if let Some(name) = files::name(&file).strip_suffix(".gz") {
            files::write(&folder.join(name), read_gzip(&file)?)?;
        }
    }
    Ok(())
}

fn debian_folder() -> Result<PathBuf> {
    let listing = Command::new("dpkg").args(["-L", DEBIAN_PACKAGE]).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .find_map(|file| file.strip_suffix("/train-images-idx3-ubyte.gz"))
        .map(PathBuf::from)
        .with_context(|| {
            format!(
                "Fashion-MNIST is not installed: run `apt-get install {DEBIAN_PACKAGE}`, or pass \
                 `--from` the folder that `cargo xtask data fashion-mnist` prints"
            )
        })
}

fn read_gzip(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| MultiGzDecoder::new(file).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

fn read_verified(path: &Path, sha256: &str) -> Result<Vec<u8>> {
    let bytes = read_gzip(path)?;
    let found = format!("{:x}", Sha256::digest(&bytes));
    ensure!(
        found == sha256,
        "{} is not Fashion-MNIST's: decompressed, its SHA-256 is {found}, not {sha256}",
        path.display()
    );
    Ok(bytes)
}

/// The rows of the first `per_class` examples of each class, in their original order.
fn first_of_each_class(labels: &[u8], per_class: usize) -> Vec<usize> {
    let mut seen = [0; 256];
    let mut rows = Vec::new();
    for (row, &label) in labels.iter().enumerate() {
        seen[usize::from(label)] += 1;
        if seen[usize::from(label)] <= per_class {
            rows.push(row);
        }
    }
    rows
}

/// An IDX file with only these rows of `idx`.
fn select(idx: &[u8], header_bytes: usize, row_bytes: usize, rows: &[usize]) -> Result<Vec<u8>> {
    let (header, body) = idx.split_at(header_bytes);
    let mut selected = header.to_vec();
    selected[4..8].copy_from_slice(&u32::try_from(rows.len())?.to_be_bytes());
    for row in rows {
        selected.extend_from_slice(&body[row * row_bytes..][..row_bytes]);
    }
    Ok(selected)
}

/// The encoder stores no name, time or system, so the same bytes give the same file.
fn write_gzip(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    files::write(path, encoder.finish()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_first_of_each_class_in_order() {
        assert_eq!(first_of_each_class(&[1, 1, 1, 0, 1, 0, 0], 2), [0, 1, 3, 5]);
    }

    #[test]
    fn a_selection_states_its_own_length() {
        let idx = [0, 0, 8, 1, 0, 0, 0, 3, 70, 71, 72];
        let selected = select(&idx, LABELS_HEADER_BYTES, 1, &[0, 2]).unwrap();
        assert_eq!(selected, [0, 0, 8, 1, 0, 0, 0, 2, 70, 72]);
    }

    #[test]
    fn refuses_files_that_are_not_fashion_mnist() {
        let folder = tempfile::tempdir().unwrap();
        write_gzip(&folder.path().join("train-images-idx3-ubyte.gz"), b"other").unwrap();
        let error = extract(Some(folder.path().into()), folder.path()).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("train-images-idx3-ubyte.gz is not Fashion-MNIST's"));
    }
}
