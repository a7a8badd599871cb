//! Reads a file's header when it is opened, and each tensor only when it is wanted.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use safetensors::tensor::{Metadata as Header, TensorInfo};

use super::{KINDS, METADATA_KEY, Metadata, add_label};
use crate::tensors::tensor_of_bytes;
use crate::{Error, Kind, Result, Tensor};

/// About this many bytes are in memory while a tensor is copied or compared.
const PIECE: usize = 1 << 20;
/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// Any safetensors file, whose header and checksum are sound.
#[derive(Debug)]
pub struct TensorFile<R = File> {
    source: Source<R>,
    entries: BTreeMap<String, (Kind, TensorInfo)>,
    /// Text that is stored with the tensors.
    pub(crate) notes: Option<String>,
}

#[derive(Debug)]
struct Source<R> {
    path: PathBuf,
    reader: R,
    /// Where the tensors begin.
    start: u64,
}

impl TensorFile {
    /// Reads the header.
    pub fn open(path: &Path) -> Result<Self> {
        Self::of(path, File::open(path).map_err(Error::unreadable(path))?)
    }
}

impl<R: Read + Seek> TensorFile<R> {
    /// Errors call it `path`.
    pub(crate) fn of(path: &Path, mut reader: R) -> Result<Self> {
        let header = read_header(&mut reader).map_err(Error::unreadable(path))?;
        let (header, start) = header.map_err(|reason| Error::bad_file(path, reason))?;
        let json = header.metadata().as_ref().and_then(|all| all.get(METADATA_KEY));
        let metadata = json.map(|json| Metadata::read(path, json)).transpose()?.unwrap_or_default();

        let mut entries = BTreeMap::new();
        for (name, info) in BTreeMap::from_iter(header.tensors()) {
            let Some(&(kind, _)) = KINDS.iter().find(|pair| pair.1 == info.dtype) else {
                let reason =
                    format!("`{name}` is of type {:?}, which is not supported", info.dtype);
                return Err(Error::bad_file(path, reason));
            };
            entries.insert(name, (kind, info.clone()));
        }
        let source = Source { path: path.into(), reader, start };
        let mut file = Self { source, entries, notes: metadata.notes };
        match file.checksum()? == metadata.crc32c {
            true => Ok(file),
            false => Err(Error::bad_file(path, "it is damaged: its checksum does not match")),
        }
    }

    /// Each tensor's name and shape.
    pub fn shapes(&self) -> BTreeMap<String, Vec<i64>> {
        self.entries.iter().map(|(name, (_, info))| (name.clone(), shape_of(info))).collect()
    }

    /// A tensor that [`shapes`](Self::shapes) names, in its stored type.
    pub fn read(&mut self, name: &str) -> Result<Tensor> {
        let (kind, info) = &self.entries[name];
        self.source.tensor(name, &shape_of(info), *kind, info.data_offsets.0)
    }

    pub(crate) fn read_all(&mut self) -> Result<BTreeMap<String, Tensor>> {
        self.shapes().into_keys().map(|name| self.read(&name).map(|it| (name, it))).collect()
    }

    /// Copies into a `target` of the same shape, some rows at a time.
    pub(crate) fn read_into(&mut self, name: &str, target: &Tensor) -> Result<()> {
        let (kind, TensorInfo { data_offsets: (first, end), .. }) = self.entries[name];
        if end - first <= PIECE {
            return Ok(target.shallow_clone().f_copy_(&self.read(name)?)?);
        }
        let row = (end - first) / target.size()[0] as usize;
        let rows = PIECE.div_ceil(row);
        for (index, mut piece) in target.f_split(rows as i64, 0)?.into_iter().enumerate() {
            let offset = first + index * rows * row;
            piece.f_copy_(&self.source.tensor(name, &piece.size(), kind, offset)?)?;
        }
        Ok(())
    }

    /// Whether two tensors have the same type, shape and bytes.
    pub(crate) fn are_equal(&mut self, names: [&str; 2]) -> Result<bool> {
        let [(_, one), (_, other)] = names.map(|name| &self.entries[name]);
        if (one.dtype, &one.shape) != (other.dtype, &other.shape) {
            return Ok(false);
        }
        for (ours, theirs) in pieces(one).zip(pieces(other)) {
            if self.source.bytes(ours)? != self.source.bytes(theirs)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn checksum(&mut self) -> Result<Option<u32>> {
        let Some(notes) = &self.notes else { return Ok(None) };
        let mut digest = crc32c::crc32c(notes.as_bytes());
        for (name, (_, info)) in &self.entries {
            digest = add_label(digest, name, info.dtype, &info.shape);
            for piece in pieces(info) {
                digest = crc32c::crc32c_append(digest, &self.source.bytes(piece)?);
            }
        }
        Ok(Some(digest))
    }
}

impl<R: Read + Seek> Source<R> {
    fn fill(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let found = self.reader.seek(SeekFrom::Start(self.start + offset as u64));
        found.and_then(|_| self.reader.read_exact(bytes)).map_err(Error::unreadable(&self.path))
    }

    fn bytes(&mut self, (offset, len): (usize, usize)) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.fill(offset, &mut bytes).map(|()| bytes)
    }

    fn tensor(&mut self, name: &str, shape: &[i64], kind: Kind, offset: usize) -> Result<Tensor> {
        let mut filled = Ok(());
        let tensor = tensor_of_bytes(shape, kind, |bytes| filled = self.fill(offset, bytes));
        filled
            .and(tensor.map_err(|error| Error::bad_file(&self.path, format!("`{name}`: {error}"))))
    }
}

fn shape_of(info: &TensorInfo) -> Vec<i64> {
    info.shape.iter().map(|&size| size as i64).collect()
}

/// The offset and length of each.
fn pieces(info: &TensorInfo) -> impl Iterator<Item = (usize, usize)> {
    let (first, end) = info.data_offsets;
    (first..end).step_by(PIECE).map(move |offset| (offset, PIECE.min(end - offset)))
}

/// The header and where it ends, or what is wrong with the file.
fn read_header(reader: &mut (impl Read + Seek)) -> io::Result<Result<(Header, u64), String>> {
    let mut opening = Vec::new();
    reader.take(512).read_to_end(&mut opening)?;
    let refuse = |error: &dyn Display| Ok(Err(describe_other_format(&opening, error)));
    let size = reader.seek(SeekFrom::End(0))?;
    let len = opening.first_chunk().map_or(u64::MAX, |len| u64::from_le_bytes(*len));
    if len > MAX_HEADER || 8 + len > size {
        return refuse(&"it has no whole header");
    }
    reader.seek(SeekFrom::Start(8))?;
    match serde_json::from_reader::<_, Header>(io::BufReader::new(reader.take(len))) {
        Ok(header) if header.data_len() as u64 == size - 8 - len => Ok(Ok((header, 8 + len))),
        Ok(header) => {
            refuse(&format!("it has {} of {} bytes of tensors", size - 8 - len, header.data_len()))
        }
        Err(error) => refuse(&error),
    }
}

/// Names the kind of file that was given in place of safetensors, with the way to convert it.
fn describe_other_format(bytes: &[u8], error: &dyn Display) -> String {
    const FROM_PYTORCH: &str = "Convert PyTorch's weights in Python with \
        `safetensors.torch.save_file(torch.load(FILE, weights_only=True), \"model.safetensors\")`";
    const FROM_NUMPY: &str = "Convert it in Python with `safetensors.numpy.save_file(dict(numpy.load(FILE)), \"model.safetensors\")`";
    const RESAVE: &str =
        "Load it with the program that made it, and save its weights as safetensors";

    let opens_with_array = bytes.windows(4).take(512).any(|window| window == b".npy");
    let (kind, fix) = match bytes {
        [] => return "the file is empty".into(),
        [b'P', b'K', 3, 4, ..] if opens_with_array => ("a NumPy archive", FROM_NUMPY),
        [b'P', b'K', 3, 4, ..] => ("a PyTorch archive (.pt, .pth, .ckpt or .ot)", FROM_PYTORCH),
        [_, _, _, _, _, _, _, _, b'{', ..] => {
            return format!("this safetensors file is cut short or damaged ({error})");
        }
        [0x80, 2..=5, ..] => ("a Python pickle, which could run code", FROM_PYTORCH),
        [0x93, b'N', b'U', b'M', ..] => ("a single NumPy array", RESAVE),
        [0x89, b'H', b'D', b'F', ..] => ("an HDF5 file", RESAVE),
        [b'G', b'G', b'U', b'F', ..] => ("a GGUF file", RESAVE),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer", "Fetch the real file with `git lfs pull`")
        }
        _ => return format!("this is not a safetensors file ({error})"),
    };
    format!("this is {kind}, not a safetensors file. {fix}")
}
