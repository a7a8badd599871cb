use super::memory::Layout;
use super::threads::{share, task_rows};
use crate::{Result, Tensor, catch_panic};

/// Makes an `f32` CPU tensor by writing each example's zeroed, row-major memory in place.
///
/// `fill` gets the example's place along the first axis. It runs on the threads that will read
/// that part of the batch.
pub fn gather_batch(shape: &[i64], fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Tensor> {
    catch_panic(|| {
        let mut batch = Layout::RowMajor.fresh(shape);
        let width = shape.iter().skip(1).product::<i64>().max(1) as usize;
        let examples = task_rows(width).next_power_of_two();
        let tasks = batch.chunks_mut(examples * width).enumerate().collect();
        share(tasks, &|(task, memory): (usize, &mut [f32])| {
            for (index, example) in (task * examples..).zip(memory.chunks_exact_mut(width)) {
                example.fill(0.0);
                fill(index, example);
            }
        });
        batch.into_tensor()
    })
}
