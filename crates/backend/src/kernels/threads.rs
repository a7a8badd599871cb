//! Shares work among libtorch's threads. A pool of our own would compete with them.

use std::cell::Cell;
use std::collections::VecDeque;
use std::iter::from_fn;
use std::ops::Range;
use std::sync::Mutex;

use super::memory::or_panic;
use super::simd::Vector;
use crate::shim;

/// Below about this many elements, handing a task to another thread costs more than it saves.
pub(super) const TASK_ELEMENTS: usize = 16_384;

/// The threads that work can be shared among from here.
pub(super) fn count() -> usize {
    if IS_INSIDE.get() { 1 } else { tch::get_num_threads().max(1) as usize }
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
/// Each thread has a run of the tasks, so from one kernel to the next it works on the same part of
/// a batch, which is in its own cache. One that is done takes from the end of another's run. Each
/// task owns its results, so they do not depend on who took it.
pub(super) fn for_each<V: Vector, T: Send>(
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) + Sync,
) {
    let work = |task| {
        V::run(
            #[inline(always)]
            || work(task),
        );
    };
    let mut tasks = tasks.into_iter().peekable();
    match tasks.next() {
        Some(only) if tasks.peek().is_none() => work(only),
        first => run_tasks(first.into_iter().chain(tasks).collect(), &work),
    }
}

/// Calls `write`, which has to be `#[inline(always)]`, with the number and memory of each row.
pub(super) fn for_each_row<V: Vector>(
    out: &mut [f32],
    width: usize,
    write: impl Fn(usize, &mut [f32]) + Sync,
) {
    let rows = task_rows(width);
    for_each::<V, _>(
        out.chunks_mut(rows * width).enumerate(),
        #[inline(always)]
        |(task, out)| {
            for (row, out) in (task * rows..).zip(out.chunks_exact_mut(width)) {
                write(row, out);
            }
        },
    );
}

/// On a cache line of its own.
#[repr(align(128))]
struct Run<T>(Mutex<VecDeque<T>>);

impl<T> Run<T> {
    fn take(&self, end: fn(&mut VecDeque<T>) -> Option<T>) -> Option<T> {
        end(&mut *self.0.lock().ok()?)
    }
}

pub(super) fn run_tasks<T: Send>(tasks: Vec<T>, work: &(dyn Fn(T) + Sync)) {
    run_jobs([tasks], work);
}

/// Each thread's run has its part of every job's tasks, in the order of the jobs.
pub(super) fn run_jobs<T: Send>(mut jobs: impl AsMut<[Vec<T>]>, work: &(dyn Fn(T) + Sync)) {
    let jobs = jobs.as_mut();
    let total = jobs.iter().map(Vec::len).sum();
    let threads = if total > 1 { count().min(total) } else { 1 };
    if threads == 1 {
        return jobs.iter_mut().flat_map(|tasks| tasks.drain(..)).for_each(work);
    }
    let mut runs =
        Vec::from_iter((0..threads).map(|_| VecDeque::with_capacity(total / threads + 1)));
    // What a job has left over goes to the threads after those that took the last job's.
    let mut first = 0;
    for tasks in jobs {
        let (each, over, mut tasks) =
            (tasks.len() / threads, tasks.len() % threads, tasks.drain(..));
        for (thread, run) in runs.iter_mut().enumerate() {
            let has_more = (thread + threads - first) % threads < over;
            run.extend(tasks.by_ref().take(each + usize::from(has_more)));
        }
        first = (first + over) % threads;
    }
    let runs = Vec::from_iter(runs.into_iter().map(|run| Run(Mutex::new(run))));
    or_panic(shim::parallel_for(threads, 1, &|own| {
        let _inside = Inside::enter();
        for run in &runs[own.clone()] {
            from_fn(|| run.take(VecDeque::pop_front)).for_each(work);
        }
        // A thread's only task is about to be started, and its data is in that thread's cache.
        for run in runs[own.end..].iter().chain(&runs[..own.start]).filter(|_| total > threads) {
            from_fn(|| run.take(VecDeque::pop_back)).for_each(work);
        }
    }));
}

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as doing a task, whose own parts then all run on it.
struct Inside;

impl Inside {
    fn enter() -> Self {
        IS_INSIDE.set(true);
        Self
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
    }
}
