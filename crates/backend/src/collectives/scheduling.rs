//! Keeping Gloo's threads from pushing each other off a core.
//!
//! Its socket thread spins on a lock that the thread which woke it may still hold. With no core to
//! spare, it takes that thread's place and spins until the scheduler steps in.

/// Runs `start`. The threads that it makes will not preempt another when they wake.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn with_batch_scheduling<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are the valid parameters of both policies, and 0 means this thread.
    let set = |policy| unsafe { libc::sched_setscheduler(0, policy, &std::mem::zeroed()) } == 0;
    // SAFETY: it touches no memory.
    let is_ordinary = unsafe { libc::sched_getscheduler(0) } == libc::SCHED_OTHER;

    // A new thread inherits the policy.
    let is_changed = is_ordinary && set(libc::SCHED_BATCH);
    let started = start();
    if is_changed {
        set(libc::SCHED_OTHER);
    }
    started
}

#[cfg(not(target_os = "linux"))]
pub(super) fn with_batch_scheduling<T>(start: impl FnOnce() -> T) -> T {
    start()
}
