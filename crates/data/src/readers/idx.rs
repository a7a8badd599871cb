//! IDX, the format of MNIST: a type, the sizes as big-endian integers, then the values.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::{ImageSplits, files_in, numbered_classes};
use crate::limits::MOST_BYTES;
use crate::{Error, Images, Result};

const IMAGES: &str = "images-idx3-ubyte";
const LABELS: &str = "labels-idx1-ubyte";

/// Reads a folder with files named as MNIST's are.
///
/// `train-images-idx3-ubyte` and `train-labels-idx1-ubyte` are needed, and their `t10k-` or `test-`
/// twins are the test split. Each may be gzipped, have a prefix, or have `.` or `_` for `-`.
pub fn read_idx(folder: impl AsRef<Path>) -> Result<ImageSplits> {
    let folder = folder.as_ref();
    let files = files_in(folder, &["raw"])?;
    let missing = |split: &str, name: &str| {
        Error::bad_file(folder, format!("`{split}-{name}` is missing, with or without `.gz`"))
    };
    let open_pair =
        |splits: &[&str]| match (find(&files, splits, IMAGES)?, find(&files, splits, LABELS)?) {
            (Some(images), Some(labels)) => Ok(Some([Array::open(images)?, Array::open(labels)?])),
            (Some(_), None) => Err(missing(splits[0], LABELS)),
            (None, Some(_)) => Err(missing(splits[0], IMAGES)),
            (None, None) => Ok(None),
        };
    let train = open_pair(&["train"])?.ok_or_else(|| missing("train", IMAGES))?;
    assemble(train, open_pair(&["t10k", "test"])?)
}

/// Reads the contents of an images file and a labels file, for each split. Messages cite `origin`.
#[doc(hidden)]
pub fn read_idx_bytes(
    origin: &str,
    train: [&[u8]; 2],
    test: Option<[&[u8]; 2]>,
) -> Result<ImageSplits> {
    let parse = |[images, labels]: [&[u8]; 2]| {
        Ok::<_, Error>([
            Array::read(origin.as_ref(), images)?,
            Array::read(origin.as_ref(), labels)?,
        ])
    };
    assemble(parse(train)?, test.map(parse).transpose()?)
}

/// Whether `folder` has files with MNIST's names. None is opened.
pub(crate) fn holds_idx(folder: &Path) -> Result<bool> {
    let is_idx = |name: &str| [IMAGES, LABELS].iter().any(|ending| plain(name).ends_with(ending));
    Ok(files_in(folder, &["raw"])?.iter().any(|(name, _)| is_idx(name)))
}

fn plain(name: &str) -> String {
    name.trim_end_matches(".gz").replace(['.', '_'], "-")
}

fn find<'a>(
    files: &'a [(String, PathBuf)],
    splits: &[&str],
    ending: &str,
) -> Result<Option<&'a Path>> {
    let is_wanted =
        |name: &str| splits.iter().any(|split| plain(name).ends_with(&format!("{split}-{ending}")));
    let mut found = files.iter().filter(|(name, _)| is_wanted(name));
    let Some((name, path)) = found.next() else { return Ok(None) };
    // A file beside its own archive is no rival.
    match found.find(|(other, _)| plain(other) != plain(name)) {
        Some((other, _)) => Err(Error::bad_file(
            path,
            format!("`{other}` could be the data too: keep each data set in its own folder"),
        )),
        None => Ok(Some(path)),
    }
}

struct Array {
    path: PathBuf,
    shape: Vec<usize>,
    values: Vec<u8>,
}

impl Array {
    fn open(path: &Path) -> Result<Self> {
        Self::read(path, BufReader::new(File::open(path).map_err(Error::unreadable(path))?))
    }

    fn read(path: &Path, mut source: impl BufRead) -> Result<Self> {
        let is_gzip =
            source.fill_buf().map_err(Error::unreadable(path))?.starts_with(&[0x1f, 0x8b]);
        let parsed = if is_gzip { parse(MultiGzDecoder::new(source)) } else { parse(source) };
        let (shape, values) = parsed.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Error::bad_file(path, "the file is truncated: it ends too early")
            }
            io::ErrorKind::InvalidData => Error::bad_file(path, error.to_string()),
            io::ErrorKind::InvalidInput => {
                Error::bad_file(path, format!("its gzip data is damaged ({error})"))
            }
            _ => Error::unreadable(path)(error),
        })?;
        Ok(Self { path: path.to_owned(), shape, values })
    }

    fn refuse(&self, reason: String) -> Error {
        Error::bad_file(&self.path, reason)
    }
}

fn parse(mut source: impl Read) -> io::Result<(Vec<usize>, Vec<u8>)> {
    let invalid = |reason: String| io::Error::new(io::ErrorKind::InvalidData, reason);
    let mut word = || {
        let mut bytes = [0; 4];
        source.read_exact(&mut bytes).map(|()| bytes)
    };
    let dimensions = match word()? {
        [0, 0, 0x08, dimensions @ 1..=4] => dimensions,
        [0, 0, 0x08, dimensions] => {
            return Err(invalid(format!(
                "it has {dimensions} dimensions, where labels have 1 and images 3 or 4"
            )));
        }
        [0, 0, code @ 0x09..=0x0e, _] => {
            return Err(invalid(format!(
                "its values have the type {code:#04x}, and only unsigned bytes (0x08) are supported"
            )));
        }
        start => {
            return Err(invalid(format!(
                "this is not an IDX file: it starts with the bytes {start:02x?}"
            )));
        }
    };
    let shape = (0..dimensions)
        .map(|_| Ok(u32::from_be_bytes(word()?) as usize))
        .collect::<io::Result<Vec<_>>>()?;
    let claimed = shape.iter().fold(1_u64, |bytes, &side| bytes.saturating_mul(side as u64));
    if claimed > MOST_BYTES {
        return Err(invalid(format!(
            "the header claims the shape {shape:?}, which is more than the file holds or than the limit of 8 GiB"
        )));
    }

    // The buffer grows with what is read, never with what the header claims.
    let mut values = Vec::new();
    source.take(claimed + 1).read_to_end(&mut values)?;
    let held = values.len() as u64;
    if held == claimed {
        return Ok((shape, values));
    }
    let found = if held < claimed {
        format!("only {held}: it is truncated, or the header is wrong")
    } else {
        "more".into()
    };
    Err(invalid(format!(
        "the header claims {claimed} bytes for the shape {shape:?}, but the file holds {found}"
    )))
}

fn assemble(train: [Array; 2], test: Option<[Array; 2]>) -> Result<ImageSplits> {
    // The format has no count of classes. Past the ten of MNIST, training labels must have no gap.
    let limit = (10..256).find(|&label| !train[1].values.contains(&(label as u8))).unwrap_or(256);
    let mut classes = 0;
    for [images, labels] in std::iter::once(&train).chain(&test) {
        check_pair(images, labels)?;
        if images.shape[1..] != train[0].shape[1..] {
            return Err(images.refuse(format!(
                "its images are {:?}, and the training images {:?}",
                &images.shape[1..],
                &train[0].shape[1..]
            )));
        }
        if let Some(index) = labels.values.iter().position(|&label| usize::from(label) >= limit) {
            return Err(labels.refuse(format!(
                "example {} has the label {}, which is out of range: the classes are 0 to {}",
                index + 1,
                labels.values[index],
                limit - 1
            )));
        }
        classes =
            labels.values.iter().fold(classes, |count, &label| count.max(usize::from(label) + 1));
    }

    let images = |[images, labels]: [Array; 2]| {
        let sides = [images.shape[1], images.shape[2], images.shape.get(3).copied().unwrap_or(1)];
        Images::new(
            images.values,
            sides,
            labels.values.into_iter().map(i64::from).collect(),
            numbered_classes(classes),
        )
    };
    Ok(ImageSplits { train: images(train)?, test: test.map(images).transpose()? })
}

fn check_pair(images: &Array, labels: &Array) -> Result<()> {
    if !matches!(images.shape.len(), 3 | 4) || images.values.is_empty() {
        return Err(images.refuse(format!(
            "its shape is {:?}, and images need a count, height and width above 0",
            images.shape
        )));
    }
    if labels.shape != images.shape[..1] {
        return Err(labels.refuse(format!(
            "it has labels of shape {:?}, but {} has {} images",
            labels.shape,
            images.path.display(),
            images.shape[0]
        )));
    }
    Ok(())
}
