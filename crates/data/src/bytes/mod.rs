//! Any file as windows for next-byte prediction.

mod duplicates;

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use gradkiln_backend::internal::index_tensor;
use gradkiln_backend::{Device, Kind, Tensor, gpu};
use gradkiln_inputs::{Error, bail, check_indices, ensure};

use crate::split::check_fraction;
use crate::{Dataset, Draw, Result};

/// Adjacent windows of a file, which is read by position, and loaded only onto a GPU with room.
///
/// A batch is inputs and targets, both `i64` `[N, T]`. Each target is the byte after its input,
/// and no byte is a target twice in an epoch.
#[derive(Clone, Debug)]
pub struct Windows {
    path: PathBuf,
    file: Arc<Mutex<File>>,
    /// The bytes to read, which are more than `context`.
    span: Range<u64>,
    context: u64,
    is_shifted: bool,
    /// For each window that is skipped, the number of those before it that are not.
    skipped: Arc<[usize]>,
}

impl Windows {
    /// Fixed windows of `context` bytes that end at the end of the file, as suits evaluation.
    pub fn open(path: impl AsRef<Path>, context: usize) -> Result<Self> {
        let (path, context) = (path.as_ref(), context as u64);
        ensure!(context > 0, "a window must have at least 1 byte");
        let metadata = fs::metadata(path).map_err(Error::unreadable(path))?;
        ensure!(metadata.is_file(), path, "only a regular file can be read by position");
        let bytes = metadata.len();
        ensure!(
            bytes > context,
            path,
            "its {bytes} bytes are too few for a window of {context} and its next byte"
        );
        let file = Arc::new(Mutex::new(File::open(path).map_err(Error::unreadable(path))?));
        let (path, skipped) = (path.to_owned(), Arc::default());
        Ok(Self { path, file, span: 0..bytes, context, is_shifted: false, skipped })
    }

    /// Starts the windows at another offset in each epoch, as suits training.
    #[must_use]
    pub fn shifted(self) -> Self {
        Self { is_shifted: true, ..self }
    }

    /// The shifted training windows, and the fixed ones of the file's tail.
    ///
    /// The tail is `fraction` of the file, rounded to whole windows, so that each of its bytes is
    /// a target exactly once. Its first is predicted from the last training byte.
    pub fn split(&self, fraction: f64) -> Result<(Self, Self)> {
        check_fraction(fraction)?;
        let (bytes, context) = (self.bytes(), self.context);
        let tail = (bytes as f64 * fraction / context as f64).round().max(1.0) as u64 * context;
        ensure!(
            bytes > tail + context,
            &self.path,
            "its {bytes} bytes are too few to hold out {fraction} of them in windows of {context}"
        );
        let boundary = self.span.end - tail;
        let part =
            |span, is_shifted| Self { span, is_shifted, skipped: Arc::default(), ..self.clone() };
        Ok((part(self.span.start..boundary, true), part(boundary - 1..self.span.end, false)))
    }

    /// Without the windows at these `indices`, which are in ascending order.
    pub fn without(self, indices: &[usize]) -> Result<Self> {
        check_indices(indices, self.windows() as usize)?;
        ensure!(indices.is_sorted_by(|a, b| a < b), "the windows to skip must be in rising order");
        let skipped = indices.iter().enumerate().map(|(before, index)| index - before).collect();
        Ok(Self { skipped, ..self })
    }

    /// The number of bytes that an epoch predicts.
    pub fn scored(&self) -> u64 {
        self.examples() as u64 * self.context
    }

    /// The number of bytes that an epoch does not predict because they fill no window, besides
    /// the first, which nothing precedes. It is 0 for the tail of a split.
    pub fn left_out(&self) -> u64 {
        self.bytes() - 1 - self.windows() * self.context
    }

    fn bytes(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn windows(&self) -> u64 {
        let room_to_shift = if self.is_shifted { self.context - 1 } else { 0 };
        ((self.bytes() - 1 - room_to_shift) / self.context).max(1)
    }

    /// Where each of these windows starts in the span.
    fn starts(&self, indices: &[usize], draw: Draw) -> Result<impl Iterator<Item = u64>> {
        check_indices(indices, self.examples())?;
        let offset = if self.is_shifted {
            draw.random("offset", 0).below(self.left_out() as usize + 1) as u64
        } else {
            self.left_out()
        };
        let window = |&index: &usize| index + self.skipped.partition_point(|&kept| kept <= index);
        Ok(indices.iter().map(window).map(move |window| offset + window as u64 * self.context))
    }

    /// The inputs and targets of windows that each have one byte more than the context.
    fn pair(&self, windows: &Tensor) -> Result<(Tensor, Tensor)> {
        let from = |start| windows.f_narrow(1, start, self.context as i64)?.f_to_kind(Kind::Int64);
        Ok((from(0)?, from(1)?))
    }

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        match file.seek(SeekFrom::Start(position)).and_then(|_| file.read_exact(buffer)) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                bail!(&self.path, "the file has shrunk since it was opened")
            }
            read => Ok(read.map_err(Error::unreadable(&self.path))?),
        }
    }
}

impl Dataset for Windows {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.windows() as usize - self.skipped.len()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        let length = self.context as usize + 1;
        let mut bytes = vec![0; indices.len() * length];
        for (start, window) in self.starts(indices, draw)?.zip(bytes.chunks_exact_mut(length)) {
            self.read_at(self.span.start + start, window)?;
        }
        self.pair(&Tensor::f_from_slice(&bytes)?.f_view([indices.len() as i64, length as i64])?)
    }

    fn to_device(&self, device: Device) -> Result<Option<Box<dyn Dataset<Batch = Self::Batch>>>> {
        if !gpu::fits_in_memory(device, self.bytes() as usize)? {
            return Ok(None);
        }
        // In pieces, as the host may have less memory than the GPU.
        let bytes = Tensor::f_empty([self.bytes() as i64], (Kind::Uint8, device))?;
        let mut position = self.span.start;
        for mut piece in bytes.f_split(1 << 26, 0)? {
            let mut buffer = vec![0; piece.numel()];
            self.read_at(position, &mut buffer)?;
            piece.f_copy_(&Tensor::f_from_slice(&buffer)?)?;
            position += buffer.len() as u64;
        }
        let steps = Tensor::f_arange(self.context as i64 + 1, (Kind::Int64, device))?;
        Ok(Some(Box::new(DeviceWindows { windows: self.clone(), bytes, steps })))
    }

    /// Covers the sizes, and 65 evenly spaced blocks of 4 KiB.
    fn fingerprint(&self) -> Option<u32> {
        let sizes = [self.span.start, self.span.end, self.context].map(u64::to_le_bytes);
        let mut block = vec![0; self.bytes().min(4096) as usize];
        let room = self.bytes() - block.len() as u64;
        (0..=64).try_fold(crc32c::crc32c(sizes.as_flattened()), |digest, step| {
            self.read_at(self.span.start + room * step / 64, &mut block).ok()?;
            Some(crc32c::crc32c_append(digest, &block))
        })
    }
}

/// The same batches as its [`Windows`], gathered on a GPU.
struct DeviceWindows {
    windows: Windows,
    bytes: Tensor,
    /// The positions within one window.
    steps: Tensor,
}

impl Dataset for DeviceWindows {
    type Batch = (Tensor, Tensor);

    fn examples(&self) -> usize {
        self.windows.examples()
    }

    fn batch(&self, indices: &[usize], draw: Draw) -> Result<Self::Batch> {
        let starts: Vec<_> =
            self.windows.starts(indices, draw)?.map(|start| start as i64).collect();
        let starts = gpu::upload(&index_tensor(&starts)?, self.bytes.device())?;
        self.windows.pair(&self.bytes.f_take(&starts.f_unsqueeze(1)?.f_add(&self.steps)?)?)
    }

    fn fingerprint(&self) -> Option<u32> {
        self.windows.fingerprint()
    }
}
