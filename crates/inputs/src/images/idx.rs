//! IDX, the format of MNIST: a type, the sizes as big-endian integers, then the values.

use std::fs::File;
use std::io::ErrorKind::{InvalidInput, UnexpectedEof};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::arrays::{ImageArray, ImageSplits, numbered_classes};
use super::files::files_in;
use crate::limits::MAX_BYTES;
use crate::{Error, Result, bail, ensure};

const IMAGES: &str = "images-idx3-ubyte";
const LABELS: &str = "labels-idx1-ubyte";

/// Reads a folder with files named as MNIST's are.
///
/// `train-images-idx3-ubyte` and `train-labels-idx1-ubyte` are needed, and their `t10k-` or `test-`
/// counterparts are the test split. Each may be gzipped, have a prefix, or have `.` or `_` for `-`.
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
pub fn read_idx_bytes(
    origin: &str,
    train: [&[u8]; 2],
    test: Option<[&[u8]; 2]>,
) -> Result<ImageSplits> {
    let read = |bytes| Array::read(origin.as_ref(), bytes);
    let parse = |[images, labels]: [_; 2]| Ok::<_, Error>([read(images)?, read(labels)?]);
    assemble(parse(train)?, test.map(parse).transpose()?)
}

/// Whether `folder` has files with MNIST's names. None is opened.
pub fn holds_idx(folder: &Path) -> Result<bool> {
    let is_idx =
        |name: &str| [IMAGES, LABELS].iter().any(|ending| normalised(name).ends_with(ending));
    Ok(files_in(folder, &["raw"])?.iter().any(|(name, _)| is_idx(name)))
}

fn normalised(name: &str) -> String {
    name.trim_end_matches(".gz").replace(['.', '_'], "-")
}

fn find<'a>(
    files: &'a [(String, PathBuf)],
    splits: &[&str],
    ending: &str,
) -> Result<Option<&'a Path>> {
    let is_wanted = |name: &str| {
        splits.iter().any(|split| normalised(name).ends_with(&format!("{split}-{ending}")))
    };
    let mut found = files.iter().filter(|(name, _)| is_wanted(name));
    let Some((name, path)) = found.next() else { return Ok(None) };
    // A file may lie beside its own archive.
    if let Some((other, _)) = found.find(|(other, _)| normalised(other) != normalised(name)) {
        bail!(path, "`{other}` could be the data too: keep each data set in its own folder");
    }
    Ok(Some(path))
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
        if source.fill_buf().map_err(Error::unreadable(path))?.starts_with(&[0x1f, 0x8b]) {
            Self::parse(path, MultiGzDecoder::new(source))
        } else {
            Self::parse(path, source)
        }
    }

    fn parse(path: &Path, mut source: impl Read) -> Result<Self> {
        let shape = read_shape(path, &mut source)?;
        let claimed = shape.iter().fold(1_u64, |bytes, &side| bytes.saturating_mul(side as u64));
        ensure!(
            claimed <= MAX_BYTES,
            path,
            "the header claims the shape {shape:?}, which is more than the file holds or than the limit of 8 GiB"
        );

        // The buffer grows with what is read, never with what the header claims.
        let mut values = Vec::new();
        source.take(claimed + 1).read_to_end(&mut values).map_err(read_error(path))?;
        let found = match values.len() as u64 {
            held if held == claimed => return Ok(Self { path: path.to_owned(), shape, values }),
            held if held < claimed => {
                format!("only {held}: it is truncated, or the header is wrong")
            }
            _ => "more".into(),
        };
        bail!(
            path,
            "the header claims {claimed} bytes for the shape {shape:?}, but the file holds {found}"
        )
    }
}

fn read_shape(path: &Path, source: &mut impl Read) -> Result<Vec<usize>> {
    let mut word = || {
        let mut bytes = [0; 4];
        source.read_exact(&mut bytes).map(|()| bytes).map_err(read_error(path))
    };
    match word()? {
        [0, 0, 0x08, dimensions @ 1..=4] => {
            (0..dimensions).map(|_| Ok(u32::from_be_bytes(word()?) as usize)).collect()
        }
        [0, 0, 0x08, dimensions] => {
            bail!(path, "it has {dimensions} dimensions, where labels have 1 and images 3 or 4")
        }
        [0, 0, code @ 0x09..=0x0e, _] => bail!(
            path,
            "its values have the type {code:#04x}, and only unsigned bytes (0x08) are supported"
        ),
        start => bail!(path, "this is not an IDX file: it starts with the bytes {start:02x?}"),
    }
}

fn read_error(path: &Path) -> impl Fn(io::Error) -> Error {
    |error| match error.kind() {
        UnexpectedEof => Error::bad_file(path, "the file is truncated: it ends too early"),
        InvalidInput => Error::bad_file(path, format!("its gzip data is damaged ({error})")),
        _ => Error::unreadable(path)(error),
    }
}

fn assemble(train: [Array; 2], test: Option<[Array; 2]>) -> Result<ImageSplits> {
    // The format has no count of classes. Past the ten of MNIST, training labels must have no gap.
    let max_label = (9..u8::MAX).find(|label| !train[1].values.contains(&(label + 1)));
    let mut classes = 0;
    for [images, labels] in std::iter::once(&train).chain(&test) {
        check_pair(images, labels)?;
        let (size, expected) = (&images.shape[1..], &train[0].shape[1..]);
        ensure!(
            size == expected,
            &images.path,
            "its images are {size:?}, and the training images {expected:?}"
        );
        for (&label, number) in labels.values.iter().zip(1_usize..) {
            let max = max_label.unwrap_or(u8::MAX);
            ensure!(
                label <= max,
                &labels.path,
                "example {number} has the label {label}, which is out of range: the classes are 0 to {max}"
            );
            classes = classes.max(usize::from(label) + 1);
        }
    }
    Ok(ImageSplits { train, test }.map(|[images, labels]| ImageArray {
        size: [images.shape[1], images.shape[2], images.shape.get(3).copied().unwrap_or(1)],
        pixels: images.values,
        labels: labels.values.into_iter().map(i64::from).collect(),
        classes: numbered_classes(classes),
    }))
}

fn check_pair(Array { path, shape, values }: &Array, labels: &Array) -> Result<()> {
    if !matches!(shape.len(), 3 | 4) || values.is_empty() {
        bail!(path, "its shape is {shape:?}, and images need a count, height and width above 0");
    }
    let (found, file, count) = (&labels.shape, path.display(), shape[0]);
    if *found != [count] {
        bail!(&labels.path, "it has labels of shape {found:?}, but {file} has {count} images");
    }
    Ok(())
}
