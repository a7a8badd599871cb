//! The examples of a file or a folder, read as the training data was.

use std::ops::Range;
use std::path::Path;

use gradkiln_inputs::DataKind;
use gradkiln_inputs::card::{Reads, Texts};
use gradkiln_inputs::images::{ImageSplits, read_cifar, read_idx};
use gradkiln_inputs::ndarray::{ArrayD, Axis};
use gradkiln_inputs::npz::{Archive, ChannelAxis, Stored};
use gradkiln_inputs::photos::{self, ImageFile, Preprocess};
use gradkiln_inputs::table::{DecimalMark, Encoding, Table};
use gradkiln_inputs::text::Sequence;

use crate::batch::{self, Batch};
use crate::model::Model;
use crate::{Error, Result};

/// How to read a file, where the model's own way does not suit it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// How a table writes its numbers, for when that is ambiguous.
    pub decimal_mark: Option<DecimalMark>,
    /// The names of the columns of a table without a header. By default they are those of training.
    pub columns: Option<Vec<String>>,
    /// Whether to leave out broken pictures with a note, instead of failing.
    pub skip_broken: bool,
}

#[derive(Debug)]
pub(crate) enum Examples<'a> {
    Rows(Table, &'a Encoding),
    Texts(Table, Vec<Sequence>),
    Photos(Vec<ImageFile>, &'a Preprocess),
    /// `[N, H, W, C]`.
    Pixels(Vec<u8>, &'a [usize]),
    Numbers(ArrayD<f64>),
}

impl<'a> Examples<'a> {
    pub(crate) fn read(
        model: &'a Model,
        path: &Path,
        how: &Reading,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        how.check(&model.reads)?;
        std::fs::metadata(path).map_err(Error::unreadable(path))?;
        match (&model.reads, DataKind::of(path)) {
            (Reads::Table { encoding, texts }, Ok(DataKind::Table | DataKind::Bytes)) => {
                let table = encoding.read(path, how.columns.as_deref())?;
                let table = how.decimal_mark.into_iter().fold(table, Table::with_decimal_mark);
                notes.extend_from_slice(table.notes());
                notes.extend(encoding.surprises(&table)?);
                Self::of_table(table, encoding, texts.as_ref(), notes)
            }
            (Reads::Arrays, Ok(DataKind::Npz)) => Ok(Self::Numbers(read_npz(model, path)?)),
            (Reads::Images { .. }, Ok(DataKind::Npz)) => {
                let pixels = read_npz::<u8>(model, path)?.permuted_axes(&[0, 2, 3, 1][..]);
                Ok(Self::Pixels(pixels.iter().copied().collect(), &model.input))
            }
            (Reads::Images { .. }, Ok(kind @ (DataKind::Idx | DataKind::Cifar))) => {
                let read = if kind == DataKind::Idx { read_idx } else { read_cifar };
                let ImageSplits { train, test, .. } = read(path)?;
                let images = test.unwrap_or(train);
                let [height, width, channels] = images.size;
                check_shape(model, path, &[channels, height, width])?;
                Ok(Self::Pixels(images.pixels, &model.input))
            }
            (Reads::Images { preprocess }, _) => {
                Ok(Self::Photos(list_photos(path, how.skip_broken, notes)?, preprocess))
            }
            _ => model.wrong_kind(path.display()),
        }
    }

    pub(crate) fn of_table(
        table: Table,
        encoding: &'a Encoding,
        texts: Option<&Texts>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let Some(texts) = texts else { return Ok(Self::Rows(table, encoding)) };
        let sequences = texts.tokenize(&table, &Vec::from_iter(0..table.rows()), notes)?;
        Ok(Self::Texts(table, sequences))
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        if let Self::Rows(table, _) | Self::Texts(table, _) = self { Some(table) } else { None }
    }

    /// The examples that go through the model together. More would only take more memory.
    pub(crate) fn batches(&self, size: Option<usize>) -> Vec<Range<usize>> {
        let (count, usual) = match self {
            Self::Rows(table, _) => (table.rows(), 64),
            Self::Texts(_, sequences) => (sequences.len(), 8),
            Self::Photos(files, _) => (files.len(), 4),
            Self::Pixels(pixels, shape) => (pixels.len() / shape.iter().product::<usize>(), 16),
            Self::Numbers(x) => (x.len_of(Axis(0)), 64),
        };
        let size = size.unwrap_or(usual).max(1);
        (0..count).step_by(size).map(|start| start..count.min(start.saturating_add(size))).collect()
    }

    pub(crate) fn batch(&self, range: Range<usize>) -> Result<Batch> {
        match self {
            Self::Rows(table, encoding) => {
                batch::of_array(encoding.inputs(table, &Vec::from_iter(range))?.view())
            }
            Self::Texts(_, sequences) => batch::of_sequences(&sequences[range]),
            Self::Photos(files, preprocess) => {
                let pixels = |file: &ImageFile| {
                    preprocess.apply(&photos::decode(&file.path, preprocess.levels)?)
                };
                let images = files[range].iter().map(pixels).collect::<Result<Vec<_>, _>>()?;
                batch::of_pixels(
                    &images.concat(),
                    &[preprocess.channels, preprocess.height, preprocess.width],
                )
            }
            Self::Pixels(pixels, shape) => {
                let size: usize = shape.iter().product();
                batch::of_pixels(&pixels[range.start * size..range.end * size], shape)
            }
            Self::Numbers(x) => batch::of_array(x.slice_axis(Axis(0), range.into())),
        }
    }

    /// The heading of the names.
    pub(crate) fn heading(&self) -> &'static str {
        if matches!(self, Self::Photos(..)) { "name" } else { "row" }
    }

    pub(crate) fn name(&self, index: usize) -> String {
        match self {
            Self::Photos(files, _) => files[index].path.display().to_string(),
            _ => self.table().and_then(|it| it.row_number(index)).unwrap_or(index + 1).to_string(),
        }
    }
}

impl Reading {
    /// An option that would do nothing is an error.
    fn check(&self, reads: &Reads) -> Result<()> {
        let message = match reads {
            Reads::Images { .. } | Reads::Arrays
                if self.decimal_mark.is_some() || self.columns.is_some() =>
            {
                "`--decimal-mark` and `--columns` are for tables, and this model reads none"
            }
            Reads::Table { .. } | Reads::Arrays if self.skip_broken => {
                "`--skip-broken` is for folders of photos, and this model reads none"
            }
            _ => return Ok(()),
        };
        Err(Error::BadInput(message.into()))
    }
}

fn list_photos(path: &Path, skip_broken: bool, notes: &mut Vec<String>) -> Result<Vec<ImageFile>> {
    let (found, left_out) = photos::list(path)?;
    let (mut files, mut errors) = (found.files, Vec::new());
    notes.extend(left_out);
    if skip_broken {
        files.retain(|file| photos::check_file(&file.path).map_err(|it| errors.push(it)).is_ok());
    }
    if let ([], [first, ..]) = (&files[..], &errors[..]) {
        return Err(Error::BadInput(format!("every image is broken, such as {first}")));
    }
    notes.extend(errors.iter().map(|error| format!("left out {error}")));
    Ok(files)
}

/// The file's `x`, with its channels first.
fn read_npz<T: num_traits::NumCast + Copy>(model: &Model, path: &Path) -> Result<ArrayD<T>> {
    let mut archive = Archive::open(path)?;
    let reader = archive.inputs()?;
    if matches!(model.reads, Reads::Images { .. }) && reader.header.stored != Stored::Byte {
        let reason = "the model learnt from pixels of 0 to 255, so `x` must be `uint8`";
        return Err(Error::BadInput(format!("{}: {reason}", path.display())));
    }
    let x = reader.read::<T>()?;
    let x = match ChannelAxis::of(x.shape()) {
        ChannelAxis::Absent => x.insert_axis(Axis(1)),
        ChannelAxis::Last => x.permuted_axes(&[0, 3, 1, 2][..]),
        ChannelAxis::First => x,
    };
    check_shape(model, path, &x.shape()[1..]).map(|()| x)
}

fn check_shape(model: &Model, path: &Path, found: &[usize]) -> Result<()> {
    let (path, expected) = (path.display(), &model.input);
    let message =
        format!("{path}: its examples have the shape {found:?}, and the model's have {expected:?}");
    if found == expected { Ok(()) } else { Err(Error::BadInput(message)) }
}
