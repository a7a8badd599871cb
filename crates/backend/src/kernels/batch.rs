use super::memory::Layout;
use super::threads::{run_tasks, task_rows};
use crate::error::catch_panic;
use crate::{Result, Tensor};

/// Makes channels-last `f32` CPU images `[N, C, H, W]` by writing their memory in place.
///
/// `fill` gets an image's index in the batch, and its rows of pixels with adjacent channels, all of
/// which it has to write. It runs on the threads that will read that part of the batch.
pub fn gather_images(shape: [i64; 4], fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Tensor> {
    catch_panic(|| {
        let mut batch = Layout::ChannelsLast.empty(&shape);
        let size = shape[1..].iter().product::<i64>().max(1) as usize;
        let images = task_rows(size).next_power_of_two();
        let tasks = batch.chunks_mut(images * size).enumerate().collect();
        run_tasks(tasks, &|(task, memory): (usize, &mut [f32])| {
            for (index, image) in (task * images..).zip(memory.chunks_exact_mut(size)) {
                fill(index, image);
            }
        });
        batch.into_tensor()
    })
}
