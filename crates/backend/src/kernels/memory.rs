//! Tensors as slices, and working memory.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::ptr;

use torch_sys::C_tensor;

use crate::Tensor;
pub(super) use crate::error::or_panic;
use crate::shim::{Failure, Handle, check};

unsafe extern "C" {
    fn gradkiln_is_laid_out(tensor: Handle, channels_last: bool) -> bool;
    fn gradkiln_laid_out(
        tensor: Handle,
        channels_last: bool,
        out: &mut *mut C_tensor,
        data: &mut *mut f32,
        len: &mut usize,
    ) -> Failure;
    fn gradkiln_empty(
        shape: *const i64,
        axes: usize,
        channels_last: bool,
        out: &mut *mut C_tensor,
        data: &mut *mut f32,
        len: &mut usize,
    ) -> Failure;
}

/// The order of a tensor's elements in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    RowMajor,
    /// `[N, C, H, W]` stored as `[N, H, W, C]`.
    ChannelsLast,
}

impl Layout {
    /// The layout that keeps the second axis of a matrix or of images adjacent.
    pub(super) fn with_adjacent_channels(tensor: &Tensor) -> Self {
        if tensor.dim() == 4 { Self::ChannelsLast } else { Self::RowMajor }
    }

    pub(super) fn holds(self, tensor: &Tensor) -> bool {
        // SAFETY: the handle is live.
        unsafe { gradkiln_is_laid_out(tensor.as_ptr(), self == Self::ChannelsLast) }
    }

    /// The elements of an `f32` CPU tensor in this order. They are copied only if they must be.
    pub(super) fn read(self, tensor: &Tensor) -> Elements {
        // SAFETY: the handle is live.
        Elements::from_shim(|out, data, len| unsafe {
            gradkiln_laid_out(tensor.as_ptr(), self == Self::ChannelsLast, out, data, len)
        })
    }

    /// A new tensor, whose elements are arbitrary until they are written.
    pub(super) fn empty(self, shape: &[i64]) -> NewTensor {
        // SAFETY: the pointer and the length are one slice's.
        NewTensor(Elements::from_shim(|out, data, len| unsafe {
            gradkiln_empty(shape.as_ptr(), shape.len(), self == Self::ChannelsLast, out, data, len)
        }))
    }
}

/// A tensor's elements in row-major order.
pub(super) fn read(tensor: &Tensor) -> Elements {
    Layout::RowMajor.read(tensor)
}

/// The elements of an `i64` tensor in row-major order.
pub(super) fn read_indices(tensor: &Tensor) -> Vec<i64> {
    let mut indices = vec![0; tensor.numel()];
    tensor.copy_data(&mut indices, tensor.numel());
    indices
}

/// A new row-major tensor.
pub(super) fn empty<const AXES: usize>(shape: [usize; AXES]) -> NewTensor {
    Layout::RowMajor.empty(&shape.map(|side| side as i64))
}

/// The sizes of a tensor with exactly this many axes.
pub(super) fn dims<const AXES: usize>(tensor: &Tensor) -> Option<[usize; AXES]> {
    Some(<[i64; AXES]>::try_from(tensor.size()).ok()?.map(|side| side as usize))
}

pub(super) struct Elements {
    owner: Tensor,
    memory: *mut [f32],
}

// SAFETY: a shared reference reaches only the floats, and not the tensor that keeps them alive.
unsafe impl Sync for Elements {}

impl Elements {
    fn from_shim(
        call: impl FnOnce(&mut *mut C_tensor, &mut *mut f32, &mut usize) -> Failure,
    ) -> Self {
        let (mut out, mut data, mut len) = (ptr::null_mut(), ptr::null_mut(), 0);
        or_panic(check(call(&mut out, &mut data, &mut len)));
        let data = if data.is_null() { ptr::dangling_mut() } else { data };
        // SAFETY: on success this is a tensor from `new`, which `tch` frees with `delete`.
        let owner = unsafe { Tensor::from_ptr(out) };
        Self { owner, memory: ptr::slice_from_raw_parts_mut(data, len) }
    }
}

impl Deref for Elements {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        // SAFETY: `owner` keeps the memory alive, and a kernel never writes an input that it reads.
        unsafe { &*self.memory }
    }
}

/// A tensor that nothing else sees yet.
pub(super) struct NewTensor(Elements);

impl NewTensor {
    pub(super) fn into_tensor(self) -> Tensor {
        self.0.owner
    }
}

impl Deref for NewTensor {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for NewTensor {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: the memory is alive, and this is the only way to it.
        unsafe { &mut *self.0.memory }
    }
}

/// The floats of one cache line.
pub(super) const CACHE_LINE: usize = 16;

/// A stride of at least `len` floats that is an odd number of cache lines, so that the rows of a
/// matrix do not compete for the same few cache sets.
pub(super) fn padded_stride(len: usize) -> usize {
    len.next_multiple_of(CACHE_LINE) | CACHE_LINE
}

thread_local! {
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// Aligned working memory with arbitrary contents. The thread reuses it, so it stays in its cache.
pub(super) struct Scratch {
    buffer: Vec<f32>,
    start: usize,
    len: usize,
}

impl Scratch {
    pub(super) fn new(len: usize) -> Self {
        let spare = SPARE.with_borrow_mut(|spare| {
            let fitting =
                spare.iter().enumerate().filter(|(_, buffer)| buffer.len() >= len + CACHE_LINE);
            let smallest = fitting.min_by_key(|(_, buffer)| buffer.len()).map(|(index, _)| index);
            // One that is too small makes way, so that a thread keeps no more than it uses at once.
            let index = smallest.or(spare.len().checked_sub(1))?;
            Some(spare.swap_remove(index)).filter(|_| smallest.is_some())
        });
        let buffer = spare.unwrap_or_else(|| vec![0.0; len + CACHE_LINE]);
        let start = buffer.as_ptr().align_offset(CACHE_LINE * size_of::<f32>());
        Self { buffer, start, len }
    }
}

impl Deref for Scratch {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.buffer[self.start..][..self.len]
    }
}

impl DerefMut for Scratch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.start..][..self.len]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.buffer)));
    }
}
