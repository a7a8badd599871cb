//! The conventions of every call into C++, and the shared calls into `csrc/shim.cpp`.
#![allow(unsafe_code)]

use std::borrow::Borrow;
use std::ffi::{CStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use torch_sys::C_tensor;

use crate::error::catch_panic;
use crate::{Error, Result, Tensor};

/// An operation on each tensor of a list. The order is that of the C++ enum.
#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub(crate) enum Unary {
    Neg,
    Sqrt,
    Abs,
    Sign,
    Reciprocal,
    Norm,
}

/// An operation on the pairs of two lists. The order is that of the C++ enum.
#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

pub(crate) type Handle = *const C_tensor;
pub(crate) type Failure = *const c_char;

unsafe extern "C" {
    safe fn gradkiln_version() -> *const c_char;
    fn gradkiln_identity(tensor: Handle) -> *const c_void;
    fn gradkiln_dense_floats(
        tensor: Handle,
        like: Handle,
        data: &mut *mut f32,
        len: &mut i64,
    ) -> Failure;
    fn gradkiln_device_floats(tensor: Handle, like: Handle, data: &mut *mut f32) -> Failure;
    fn gradkiln_read_doubles(tensor: Handle, out: *mut f64, len: i64) -> Failure;
    fn gradkiln_vector_of_longs(values: *const i64, len: i64, out: *mut *mut C_tensor) -> Failure;
    fn gradkiln_mark_written(tensor: Handle) -> Failure;
    fn gradkiln_seeded_normal(seed: u64, like: Handle, out: *mut *mut C_tensor) -> Failure;
    fn gradkiln_set_grad(tensor: Handle, grad: Handle) -> Failure;
    fn gradkiln_parallel_for(
        len: i64,
        grain: i64,
        body: unsafe extern "C" fn(*const c_void, i64, i64),
        context: *const c_void,
    ) -> Failure;
    fn gradkiln_foreach_unary(
        op: Unary,
        list: *const Handle,
        count: usize,
        out: *mut *mut C_tensor,
    ) -> Failure;
    fn gradkiln_foreach_binary(
        op: Binary,
        left: *const Handle,
        right: *const Handle,
        scalar: f64,
        count: usize,
        out: *mut *mut C_tensor,
    ) -> Failure;
    fn gradkiln_foreach_copy(to: *const Handle, from: *const Handle, count: usize) -> Failure;
}

pub(crate) fn check(failure: Failure) -> Result<()> {
    if failure.is_null() {
        return Ok(());
    }
    // SAFETY: the shim's message is a C string that lasts until this thread's next call.
    Err(Error::torch(&unsafe { CStr::from_ptr(failure) }.to_string_lossy()))
}

pub(crate) fn handles(list: &[impl Borrow<Tensor>]) -> Vec<Handle> {
    list.iter().map(|tensor| tensor.borrow().as_ptr()).collect()
}

/// # Safety
/// `handle` must outlive the result.
pub(crate) unsafe fn borrowed(handle: Handle) -> ManuallyDrop<Tensor> {
    // SAFETY: the tensor is never dropped, so C++ stays its owner.
    ManuallyDrop::new(unsafe { Tensor::from_ptr(handle.cast_mut()) })
}

pub(crate) fn into_raw(tensor: Tensor) -> *mut C_tensor {
    ManuallyDrop::new(tensor).as_mut_ptr()
}

/// Takes ownership of the `count` tensors that `call` writes to its argument.
pub(crate) fn new_tensors(
    count: usize,
    call: impl FnOnce(*mut *mut C_tensor) -> Failure,
) -> Result<Vec<Tensor>> {
    let mut out = vec![ptr::null_mut(); count];
    if count > 0 {
        check(call(out.as_mut_ptr()))?;
    }
    // SAFETY: on success every entry is a tensor from `new`, which `tch` frees with `delete`.
    Ok(out.into_iter().map(|tensor| unsafe { Tensor::from_ptr(tensor) }).collect())
}

/// The version of the libtorch headers that this build used.
pub(crate) fn version() -> String {
    // SAFETY: the result is a string literal.
    unsafe { CStr::from_ptr(gradkiln_version()) }.to_string_lossy().into_owned()
}

/// The folder that libtorch was loaded from, where the system tells.
pub(crate) fn loaded_libtorch_dir() -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find_map(|line| line.strip_suffix("/libtorch_cpu.so"))?;
    Some(line[line.find('/')?..].into())
}

/// Equal for two handles to one tensor, and different for its views and copies.
pub(crate) fn identity(tensor: &Tensor) -> usize {
    // SAFETY: the handle is live.
    unsafe { gradkiln_identity(tensor.as_ptr()) }.addr()
}

/// The memory of a dense `f32` CPU tensor that has the shape and strides of `like`.
pub(crate) fn dense_floats(tensor: &Tensor, like: &Tensor) -> Result<Option<*mut [f32]>> {
    let (mut data, mut len) = (ptr::null_mut(), 0);
    // SAFETY: both handles are live.
    check(unsafe { gradkiln_dense_floats(tensor.as_ptr(), like.as_ptr(), &mut data, &mut len) })?;
    Ok((!data.is_null()).then(|| ptr::slice_from_raw_parts_mut(data, len as usize)))
}

/// The address of a dense `f32` tensor that has the device, shape and strides of `like`.
pub(crate) fn device_floats(tensor: &Tensor, like: &Tensor) -> Result<Option<*mut f32>> {
    let mut data = ptr::null_mut();
    // SAFETY: both handles are live.
    check(unsafe { gradkiln_device_floats(tensor.as_ptr(), like.as_ptr(), &mut data) })?;
    Ok((!data.is_null()).then_some(data))
}

/// The `len` elements of a real tensor, in row-major order. For a small one on the CPU this is one
/// call, where `tch` takes several.
pub fn read_doubles(tensor: &Tensor, len: usize) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(len);
    // SAFETY: the handle is live, and on success the shim has written just `len` numbers.
    unsafe {
        check(gradkiln_read_doubles(tensor.as_ptr(), values.as_mut_ptr(), len as i64))?;
        values.set_len(len);
    }
    Ok(values)
}

/// As `Tensor::f_from_slice`, which goes through libtorch's dispatcher to fill it with zeros first.
pub fn index_tensor(values: &[i64]) -> Result<Tensor> {
    // SAFETY: the pointer and the length are one slice's, and `out` has room for one tensor.
    let call = |out| unsafe { gradkiln_vector_of_longs(values.as_ptr(), values.len() as i64, out) };
    Ok(new_tensors(1, call)?.remove(0))
}

/// Tells autograd of a write through a raw pointer, so that it refuses a stale graph.
pub(crate) fn mark_written(tensor: &Tensor) -> Result<()> {
    // SAFETY: the handle is live.
    check(unsafe { gradkiln_mark_written(tensor.as_ptr()) })
}

pub(crate) fn set_grad(tensor: &Tensor, grad: Option<&Tensor>) -> Result<()> {
    // SAFETY: both handles are live, and the shim accepts a null gradient.
    check(unsafe { gradkiln_set_grad(tensor.as_ptr(), grad.map_or(ptr::null(), Tensor::as_ptr)) })
}

/// Standard normal numbers with the shape, kind and device of `like`. libtorch's generator is left alone.
pub fn seeded_normal(seed: u64, like: &Tensor) -> Result<Tensor> {
    // SAFETY: the handle is live, and `out` has room for one tensor.
    let mut all =
        new_tensors(1, |out| unsafe { gradkiln_seeded_normal(seed, like.as_ptr(), out) })?;
    Ok(all.remove(0))
}

/// Whether other programs leave so little that one thread should do all of the work.
pub(crate) static HAS_ONE_CORE: AtomicBool = AtomicBool::new(false);

/// Splits `0..len` over libtorch's threads, in disjoint parts of about `grain` or more.
pub(crate) fn parallel_for(
    len: usize,
    grain: usize,
    body: &(dyn Fn(Range<usize>) + Sync),
) -> Result<()> {
    // libtorch keeps work that is within one grain on this thread.
    on_all_threads(len, if HAS_ONE_CORE.load(Ordering::Relaxed) { len } else { grain }, body)
}

pub(crate) fn on_all_threads(
    len: usize,
    grain: usize,
    body: &(dyn Fn(Range<usize>) + Sync),
) -> Result<()> {
    struct Job<'a> {
        body: &'a (dyn Fn(Range<usize>) + Sync),
        panic: OnceLock<Error>,
    }

    unsafe extern "C" fn run_part(job: *const c_void, start: i64, end: i64) {
        // SAFETY: this is the `Job` below, which outlives the parallel region.
        let job = unsafe { &*job.cast::<Job>() };
        // A panic must not unwind through OpenMP.
        if let Err(panic) = catch_panic(|| (job.body)(start as usize..end as usize)) {
            job.panic.get_or_init(|| panic);
        }
    }

    let job = Job { body, panic: OnceLock::new() };
    // SAFETY: `run_part` matches its context, which is `Sync`.
    check(unsafe {
        gradkiln_parallel_for(len as i64, grain as i64, run_part, ptr::from_ref(&job).cast())
    })?;
    job.panic.into_inner().map_or(Ok(()), Err)
}

pub(crate) fn foreach_unary(op: Unary, list: &[impl Borrow<Tensor>]) -> Result<Vec<Tensor>> {
    let list = handles(list);
    // SAFETY: `list` and `out` both hold `list.len()` entries.
    new_tensors(list.len(), |out| unsafe {
        gradkiln_foreach_unary(op, list.as_ptr(), list.len(), out)
    })
}

pub(crate) fn foreach_binary(op: Binary, left: &[Tensor], right: &[Tensor]) -> Result<Vec<Tensor>> {
    assert_eq!(left.len(), right.len());
    let (left, right) = (handles(left), handles(right));
    // SAFETY: both lists and `out` hold `left.len()` entries.
    new_tensors(left.len(), |out| unsafe {
        gradkiln_foreach_binary(op, left.as_ptr(), right.as_ptr(), 0.0, left.len(), out)
    })
}

pub(crate) fn foreach_scalar(op: Binary, left: &[Tensor], right: f64) -> Result<Vec<Tensor>> {
    let left = handles(left);
    // SAFETY: `left` and `out` hold `left.len()` entries, and a null list selects the scalar.
    new_tensors(left.len(), |out| unsafe {
        gradkiln_foreach_binary(op, left.as_ptr(), ptr::null(), right, left.len(), out)
    })
}

pub(crate) fn foreach_copy(to: &[&Tensor], from: &[Tensor]) -> Result<()> {
    assert_eq!(to.len(), from.len());
    // SAFETY: both lists hold `to.len()` entries.
    check(unsafe { gradkiln_foreach_copy(handles(to).as_ptr(), handles(from).as_ptr(), to.len()) })
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::thread;

    use super::*;
    use crate::Kind;

    #[test]
    fn work_is_split_among_two_of_libtorchs_threads_unless_it_is_within_one_grain() -> Result<()> {
        tch::set_num_threads(2);
        let split = |len, grain| -> Result<Vec<_>> {
            let parts = Mutex::new(Vec::new());
            let caller = thread::current().id();
            on_all_threads(len, grain, &|part| {
                let is_on_caller = thread::current().id() == caller;
                parts.lock().unwrap().push((part.start, part.end, is_on_caller));
            })?;
            let mut parts = parts.into_inner().unwrap();
            parts.sort_unstable();
            Ok(parts)
        };
        assert_eq!(split(7, 1)?, [(0, 4, true), (4, 7, false)]);
        assert_eq!(split(7, 7)?, [(0, 7, true)]);
        assert_eq!(split(0, 0)?, []);
        Ok(())
    }

    #[test]
    fn any_real_tensor_reads_as_doubles_in_row_major_order() -> Result<()> {
        let matrix = index_tensor(&[1, 0, 3, 4, 5, 6])?.view([2, 3]);
        for kind in [Kind::Int64, Kind::Float, Kind::Double, Kind::Uint8, Kind::BFloat16] {
            let matrix = matrix.to_kind(kind);
            assert_eq!(read_doubles(&matrix, 6)?, [1.0, 0.0, 3.0, 4.0, 5.0, 6.0]);
            assert_eq!(read_doubles(&matrix.get(1), 3)?, [4.0, 5.0, 6.0]);
            assert_eq!(read_doubles(&matrix.tr(), 6)?, [1.0, 4.0, 0.0, 5.0, 3.0, 6.0]);
            assert!(read_doubles(&matrix, 5).is_err());
        }
        assert_eq!(read_doubles(&matrix.get(0).ne(0), 3)?, [1.0, 0.0, 1.0]);
        assert_eq!(read_doubles(&index_tensor(&[])?, 0)?, [0.0; 0]);
        Ok(())
    }
}
