//! The GPU's path: one generated kernel for many tensors, once it has matched the tensor lists.
#![allow(unsafe_code)]

use std::ptr;
use std::rc::Rc;

use super::source::{BLOCK_ELEMENTS, Listing, MAX_CONSTANTS, MAX_TENSORS};
use super::trace::Program;
use super::{MAX_COLUMNS, Operands, lists};
use crate::gpu::kernel::{KERNEL_CACHE, Kernel};
use crate::gpu::platform::platform;
use crate::{Device, Error, Kind, Result, Tensor, gpu, shim};

/// It follows the struct of the same name in `kernel.cu`.
#[repr(C)]
struct Arguments {
    columns: [[*mut f32; MAX_COLUMNS]; MAX_TENSORS],
    lengths: [i64; MAX_TENSORS],
    skip: *const f32,
    block_ends: [u32; MAX_TENSORS],
    constants: [f32; MAX_CONSTANTS],
}

const _: () = assert!(size_of::<Arguments>() <= 4096);

/// The device memory of one weight's operands.
struct Row {
    columns: [*mut f32; MAX_COLUMNS],
    len: usize,
}

/// Runs `program` on the operands that a kernel can take, and returns the others.
pub(super) fn run<'a>(
    program: &Program,
    operands: Vec<Operands<'a>>,
    skip: Option<&Tensor>,
) -> Result<Vec<Operands<'a>>> {
    let mut others = Vec::new();
    for on_device in operands.chunk_by(|a, b| a.weight.device() == b.weight.device()) {
        let device = on_device[0].weight.device();
        let can_see_skip = skip.is_none_or(|skip| skip.device() == device);
        let listing = (gpu::is_gpu(device) && can_see_skip).then(|| Listing::of(program));
        match &listing {
            Some(listing) if let Some(kernel) = checked_kernel(program, listing, device) => {
                others.extend(launch(&*kernel, &listing.constants, on_device, skip)?);
            }
            _ => others.extend(on_device),
        }
    }
    Ok(others)
}

fn checked_kernel(program: &Program, listing: &Listing, device: Device) -> Option<Rc<dyn Kernel>> {
    let build = || {
        if listing.constants.len() > MAX_CONSTANTS {
            return Err(Error::Cuda(format!("it has more than {MAX_CONSTANTS} constants")));
        }
        let kernel = platform().compile(&listing.source(), device)?;
        check(&*kernel, program, device).map(|()| kernel)
    };
    let warn = |error: &Error| {
        gpu::warn(format!("updates use tensor lists, as the optimizer's kernel failed: {error}"));
    };
    KERNEL_CACHE.with_borrow_mut(|kernels| {
        let entry = kernels.entry((device, listing.statements.clone()));
        entry.or_insert_with(|| build().inspect_err(warn).ok()).clone()
    })
}

/// Runs the kernel and the tensor lists on the same test numbers, and compares all they wrote.
fn check(kernel: &dyn Kernel, program: &Program, device: Device) -> Result<()> {
    // Not this step's constants: a warm-up starts at a learning rate of zero, which hides bugs.
    let program = program.with_constants(|index| 0.375 + 0.125 * (index * 3 % 7) as f64);
    let samples = || {
        let tensors = |len: usize| {
            let column = |column: usize| {
                let wave = (0..len).map(|at| (at as f32 * (0.7 + column as f32)).cos());
                // State is often a sum of squares, whose root is taken.
                let values = wave.map(|value| if column < 2 { value } else { 1.5 + value });
                Ok(Tensor::f_from_slice(&Vec::from_iter(values))?.f_to_device(device)?)
            };
            (0..program.outputs.len()).map(column).collect::<Result<Vec<_>>>()
        };
        Ok::<_, Error>([tensors(3)?, tensors(BLOCK_ELEMENTS + 7)?, tensors(1)?])
    };
    fn operands(samples: &[Vec<Tensor>]) -> Vec<Operands<'_>> {
        samples.iter().map(|each| Operands::new(&each[0], &each[1], &each[2..])).collect()
    }

    let (found, expected) = (samples()?, samples()?);
    lists::run(&program, &operands(&expected), None)?;
    let constants = Listing::of(&program).constants;
    for skip in [1.0, 0.0] {
        let skip = Tensor::f_full([1], skip, (Kind::Float, device))?;
        launch(kernel, &constants, &operands(&found), Some(&skip))?;
    }
    for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
        if !found.f_allclose(expected, 1e-4, 1e-5, true)? {
            return Err(Error::Cuda("its results differ from theirs".into()));
        }
    }
    Ok(())
}

/// Updates the operands that are dense `f32` tensors of one layout, and returns the others.
fn launch<'a>(
    kernel: &dyn Kernel,
    constants: &[f32],
    operands: &[Operands<'a>],
    skip: Option<&Tensor>,
) -> Result<Vec<Operands<'a>>> {
    gpu::stop_tracing(c"`step` runs an optimizer")?;
    let skip = match skip.map(|skip| shim::device_floats(skip, skip)).transpose()? {
        None => ptr::null(),
        Some(Some(address)) => address.cast_const(),
        Some(None) => return Ok(operands.to_vec()),
    };
    let (mut rows, mut others) = (Vec::with_capacity(operands.len()), Vec::new());
    for &each in operands {
        match Row::of(each)? {
            Some(row) => rows.push(row),
            None => others.push(each),
        }
    }

    for rows in rows.chunks(MAX_TENSORS) {
        let mut arguments = Arguments {
            columns: [[ptr::null_mut(); MAX_COLUMNS]; MAX_TENSORS],
            lengths: [0; MAX_TENSORS],
            skip,
            block_ends: [0; MAX_TENSORS],
            constants: [0.0; MAX_CONSTANTS],
        };
        arguments.constants[..constants.len()].copy_from_slice(constants);
        // A grid's 2^31 blocks would be 8 TiB of weights.
        let mut blocks = 0;
        for (index, row) in rows.iter().enumerate() {
            blocks += row.len.div_ceil(BLOCK_ELEMENTS) as u32;
            arguments.columns[index] = row.columns;
            arguments.lengths[index] = row.len as i64;
            arguments.block_ends[index] = blocks;
        }
        // SAFETY: the kernel takes these arguments, and stays within `lengths`. libtorch reuses
        // freed memory in the order of the stream that the kernel is queued on.
        unsafe { kernel.launch(blocks, ptr::from_ref(&arguments).cast())? };
    }
    Ok(others)
}

impl Row {
    /// An empty tensor has no address, so it has no row.
    fn of(operands: Operands) -> Result<Option<Self>> {
        let mut columns = [ptr::null_mut(); MAX_COLUMNS];
        for (column, tensor) in columns.iter_mut().zip(operands.tensors()) {
            let Some(address) = shim::device_floats(tensor, operands.weight)? else {
                return Ok(None);
            };
            *column = address;
        }
        shim::mark_written(operands.weight)?;
        let len = operands.weight.numel();
        Ok((len > 0).then_some(Self { columns, len }))
    }
}
