//! What the launcher needs of Linux, and the standard library lacks.
#![allow(unsafe_code)]

use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

/// A file in memory that children inherit.
pub(super) fn inherited_file() -> io::Result<OwnedFd> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"gradkiln-store".as_ptr(), 0) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
    }
}

/// Has the kernel kill the child when this thread ends, also if it is stopped or stuck.
pub(super) fn kill_on_parent_exit(command: &mut Command) {
    let parent = std::process::id();
    let ask = move || {
        // SAFETY: this option takes one number.
        if unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let is_too_late = std::os::unix::process::parent_id() != parent;
        if is_too_late { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    };
    // SAFETY: it makes two system calls and allocates nothing, which is safe after a fork.
    unsafe { command.pre_exec(ask) };
}

/// `child` must not have been waited for, or its number may be another's.
pub(super) fn send(child: &Child, signal: i32) {
    // SAFETY: it touches no memory.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

static LAST: AtomicI32 = AtomicI32::new(0);
static IS_NEW: AtomicBool = AtomicBool::new(false);

/// Records SIGINT and SIGTERM. Dropping it puts the program's own handlers back.
pub(super) struct Signals([(i32, libc::sigaction); 2]);

impl Signals {
    pub(super) fn catch() -> Self {
        extern "C" fn handler(signal: i32) {
            LAST.store(signal, SeqCst);
            IS_NEW.store(true, SeqCst);
        }
        // SAFETY: zeros are a valid `sigaction`, and the handler only stores to atomics.
        Self([libc::SIGINT, libc::SIGTERM].map(|signal| unsafe {
            let (mut action, mut before): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = handler as extern "C" fn(i32) as libc::sighandler_t;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(signal, &action, &mut before);
            (signal, before)
        }))
    }

    pub(super) fn last(&self) -> Option<i32> {
        Some(LAST.load(SeqCst)).filter(|&signal| signal != 0)
    }

    /// The signal that has come since the last call, if any.
    pub(super) fn take_new(&self) -> Option<i32> {
        IS_NEW.swap(false, SeqCst).then(|| self.last()).flatten()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for (signal, before) in &self.0 {
            // SAFETY: this action was in force before.
            unsafe { libc::sigaction(*signal, before, ptr::null_mut()) };
        }
    }
}
