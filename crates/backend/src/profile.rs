//! The time that this thread spends in each operation.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::time::{Duration, Instant};

use crate::Result;
use crate::shim::{Failure, check};

unsafe extern "C" {
    safe fn gradkiln_time_operations(
        start: unsafe extern "C" fn(*const c_char),
        end: extern "C" fn(),
        handle: &mut u64,
    ) -> Failure;
    safe fn gradkiln_stop_timing(handle: u64);
}

/// The calls and the time of each operation, with those of its parts.
pub type Times = BTreeMap<String, (u64, Duration)>;

#[derive(Default)]
struct Timer {
    depth: usize,
    outermost: Option<(String, Instant)>,
    times: Times,
}

thread_local!(static TIMER: RefCell<Option<Timer>> = const { RefCell::new(None) });

/// Runs `body`, and returns the times of its operations.
pub fn time_operations<T>(body: impl FnOnce() -> T) -> Result<(T, Times)> {
    struct Stop(u64, Option<Timer>);

    impl Drop for Stop {
        fn drop(&mut self) {
            gradkiln_stop_timing(self.0);
            TIMER.set(self.1.take());
        }
    }

    unsafe extern "C" fn start_named(name: *const c_char) {
        // SAFETY: libtorch's name lasts through the call.
        let name = unsafe { CStr::from_ptr(name) };
        start(|| name.to_string_lossy().rsplit([':', ' ']).next().unwrap_or_default().into());
    }

    let mut handle = 0;
    check(gradkiln_time_operations(start_named, end, &mut handle))?;
    let _stop = Stop(handle, TIMER.replace(Some(Timer::default())));
    Ok((body(), TIMER.take().unwrap_or_default().times))
}

fn start(name: impl FnOnce() -> String) {
    TIMER.with_borrow_mut(|timer| {
        if let Some(timer) = timer {
            timer.depth += 1;
            timer.outermost.get_or_insert_with(|| (name(), Instant::now()));
        }
    });
}

extern "C" fn end() {
    TIMER.with_borrow_mut(|timer| {
        let Some(Timer { depth, outermost, times }) = timer else { return };
        *depth = depth.saturating_sub(1);
        if let Some((name, started)) = outermost.take_if(|_| *depth == 0) {
            let (calls, time) = times.entry(name).or_default();
            (*calls, *time) = (*calls + 1, *time + started.elapsed());
        }
    });
}

/// Times one of our kernels, which libtorch does not see, until it is dropped.
pub(crate) struct Kernel;

pub(crate) fn kernel(node: &CStr) -> Kernel {
    start(|| node.to_string_lossy().trim_end_matches("Backward").into());
    Kernel
}

impl Drop for Kernel {
    fn drop(&mut self) {
        end();
    }
}
