//! Shares work among libtorch's threads. A pool of our own would compete with them.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::memory::or_panic;
use super::simd::Vector;
use crate::shim;

/// Below about this many elements, handing a task to another thread costs more than it saves.
pub(super) const TASK_ELEMENTS: usize = 16_384;

pub(super) fn count() -> usize {
    tch::get_num_threads().max(1) as usize
}

/// How many rows of `width` elements make one task.
pub(super) fn task_rows(width: usize) -> usize {
    TASK_ELEMENTS.div_ceil(width)
}

/// `0..len` in pieces of `size`, of which the last may be shorter.
pub(super) fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

/// The least multiple of `unit` that covers `len` in as few pieces as `most` does.
pub(super) fn even_size(len: usize, most: usize, unit: usize) -> usize {
    len.div_ceil(len.div_ceil(most)).next_multiple_of(unit)
}

/// Does `work`, which has to be `#[inline(always)]`, on each task with the instructions of `V`.
///
/// A thread that is free takes the next task, so a slow core holds up no other. Each task owns its
/// results, so they do not depend on who took it.
pub(super) fn for_each<V: Vector, T: Send>(
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) + Sync,
) {
    let tasks: Vec<_> = tasks.into_iter().map(|task| Mutex::new(Some(task))).collect();
    share(tasks.len(), &|index| {
        if let Some(task) = tasks[index].lock().ok().and_then(|mut task| task.take()) {
            V::run(
                #[inline(always)]
                || work(task),
            );
        }
    });
}

fn share(tasks: usize, work: &(dyn Fn(usize) + Sync)) {
    let threads = if tasks > 1 { count().min(tasks) } else { 1 };
    if threads == 1 {
        return (0..tasks).for_each(work);
    }
    // Each thread starts on the same task in every step, whose data is then in its cache.
    let next = AtomicUsize::new(threads);
    or_panic(shim::parallel_for(threads, 1, &|first| {
        let further = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        first.chain(further).take_while(|&index| index < tasks).for_each(work);
    }));
}
